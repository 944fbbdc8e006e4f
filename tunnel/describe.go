package tunnel

import (
	"context"

	"golang.org/x/crypto/ssh"
)

// A Description is what this computer's SSH settings make of a Target.
type Description struct {
	// Hops are the jump hosts and then the target, each with a Host, User and Port.
	Hops []Target
	// ProxyCommand is set where a program on this computer makes the first connection.
	ProxyCommand bool
	// Known is set if known_hosts has a say on the target's key.
	Known bool
	// Fingerprints are those of the keys that it lists. SeveralHosts means that two are of one type.
	Fingerprints []string
	SeveralHosts bool
}

// Target is the last hop.
func (d Description) Target() Target { return d.Hops[len(d.Hops)-1] }

// Describe opens no connection.
func Describe(ctx context.Context, t Target, env Env) (Description, error) {
	route, err := t.route(ctx, env)
	if err != nil {
		return Description{}, err
	}
	trust, err := loadTrust(route[len(route)-1], "")
	if err != nil {
		return Description{}, err
	}
	d := Description{ProxyCommand: route[0].ProxyCommand != "", Known: !trust.known.Silent()}
	for _, host := range route {
		d.Hops = append(d.Hops, Target{Host: host.Name, User: host.User, Port: host.Port})
	}
	byType := map[string]string{}
	for _, entry := range trust.known.Keys() {
		fingerprint := ssh.FingerprintSHA256(entry.Key)
		if other := byType[entry.Key.Type()]; other != fingerprint {
			d.Fingerprints, d.SeveralHosts = append(d.Fingerprints, fingerprint), d.SeveralHosts || other != ""
		}
		byType[entry.Key.Type()] = fingerprint
	}
	return d, nil
}
