package tunnel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/sshconfig"
)

// A Target is what one would give to ssh. Empty fields defer to ssh_config.
type Target struct {
	Host, User string
	Port       int
	// Identity is a key file, as for ssh -i.
	Identity string
	// Jump is a list of hops, as for ssh -J.
	Jump string
	// HostKey is a pinned fingerprint, "SHA256:…".
	HostKey string
}

// A Node is a compute node behind the login node.
type Node struct {
	Host string
	// HostKeys are lines of the node's ssh_host_*_key.pub files.
	HostKeys []string
}

const (
	loopback = "127.0.0.1"
	// Nothing listens on closedPort.
	closedPort = 1
)

// Check refuses a target that ssh or a shell could take for something else.
func (t Target) Check() error {
	err := cmp.Or(t.query().Check(), checkFingerprint(t.HostKey))
	if err != nil {
		return &Error{Kind: BadTarget, Err: err}
	}
	return nil
}

// HasPuTTYKey goes by the name of the key file. Such a key works only while an agent holds it.
func (t Target) HasPuTTYKey() bool { return strings.HasSuffix(strings.ToLower(t.Identity), ".ppk") }

func (t Target) query() sshconfig.Query {
	return sshconfig.Query{Host: t.Host, User: t.User, Port: t.Port, Identity: t.Identity, Jump: t.Jump}
}

func checkFingerprint(pin string) error {
	if pin == "" {
		return nil
	}
	text, ok := strings.CutPrefix(pin, "SHA256:")
	sum, err := base64.RawStdEncoding.DecodeString(strings.TrimSuffix(text, "="))
	if !ok || err != nil || len(sum) != sha256.Size || strings.ContainsFunc(pin, unicode.IsControl) {
		return fmt.Errorf("the host key %.80q is not a fingerprint: SHA256: and 43 characters", pin)
	}
	return nil
}

func (t Target) route(ctx context.Context, env Env) ([]sshconfig.Host, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	route, err := sshconfig.Route(ctx, env.filled(), t.query())
	switch {
	case ctx.Err() != nil:
		return nil, &Error{Kind: Cancelled, Err: ctx.Err()}
	case err != nil:
		return nil, &Error{Kind: BadConfig, Err: err}
	}
	return route, nil
}

func (n Node) check(port int) error {
	if err := (Target{Host: n.Host, Port: port}).Check(); err != nil || port != 0 {
		return err
	}
	return &Error{Kind: BadTarget, Err: errors.New("the port is missing")}
}

// A Description is what this computer's SSH settings make of a Target.
type Description struct {
	// Hops are the jump hosts and then the target, each with a Host, User and Port.
	Hops []Target
	// ProxyCommand is set where a program on this computer makes the first connection.
	ProxyCommand bool
	// Known is set if known_hosts has a key or an authority for the target.
	Known bool
	// Fingerprints are those of the keys that it lists. SeveralHosts means that two are of one type.
	Fingerprints []string
	SeveralHosts bool
}

// Target is the last hop.
func (d Description) Target() Target { return d.Hops[len(d.Hops)-1] }

// Passes reports whether one of the hops is the one that a Prompt or an Error names.
func (d Description) Passes(hop string) bool {
	return slices.ContainsFunc(d.Hops, func(t Target) bool { return sshconfig.Host{Name: t.Host, User: t.User, Port: t.Port}.String() == hop })
}

// Describe opens no connection.
func Describe(ctx context.Context, t Target, env Env) (Description, error) {
	route, err := t.route(ctx, env)
	if err != nil {
		return Description{}, err
	}
	trust, err := loadHostKeyCheck(route[len(route)-1], "")
	if err != nil {
		return Description{}, err
	}
	d := Description{ProxyCommand: route[0].ProxyCommand != "", Known: !trust.known.Empty()}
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

// Env is the part of the user's environment that a sign-in depends on. The
// front end sends it, because the broker may have been started elsewhere.
type Env struct {
	// Home holds .ssh.
	Home string `json:"home,omitempty"`
	// AuthSock is SSH_AUTH_SOCK.
	AuthSock string `json:"auth_sock,omitempty"`
	// Path is where ssh and a ProxyCommand's programs are found.
	Path string `json:"path,omitempty"`
}

// filled takes a missing Home or Path from this process. An empty AuthSock means no agent.
func (e Env) filled() sshconfig.Env {
	home, _ := os.UserHomeDir() // without one there is no .ssh to read
	return sshconfig.Env{Home: cmp.Or(e.Home, home), AuthSock: e.AuthSock, Path: cmp.Or(e.Path, os.Getenv("PATH"))}
}

// Aliases lists the names on the Host lines of the user's ssh_config that can be a Target's Host.
func Aliases(env Env) []string {
	return slices.DeleteFunc(sshconfig.Aliases(env.filled()), func(name string) bool { return Target{Host: name}.Check() != nil })
}
