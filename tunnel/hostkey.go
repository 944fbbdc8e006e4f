package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/hostkey"
	"nbferry/tunnel/internal/sshconfig"
)

// A hostKeyCheck decides whether a hop's host key is the right one.
type hostKeyCheck struct {
	host  sshconfig.Host
	known *hostkey.Known
	pin   string
	// unpinned are the server's keys that did not match the pin. A fingerprint
	// does not say its key's type, so the server is asked for each in turn.
	unpinned []ssh.PublicKey
}

func loadHostKeyCheck(host sshconfig.Host, pin string) (*hostKeyCheck, error) {
	name, port := host.Name, host.Port
	if host.HostKeyAlias != "" {
		name, port = host.HostKeyAlias, sshconfig.DefaultPort
	}
	known, err := hostkey.Load(name, port, slices.Concat(host.UserKnownHosts, host.GlobalKnownHosts))
	if err != nil {
		return nil, &Error{Kind: BadConfig, Hop: host.String(), Err: err}
	}
	return &hostKeyCheck{host: host, known: known, pin: strings.TrimSuffix(pin, "=")}, nil
}

func (t *hostKeyCheck) algorithms() []string {
	return slices.DeleteFunc(t.known.Algorithms(), func(algorithm string) bool {
		return slices.ContainsFunc(t.unpinned, func(key ssh.PublicKey) bool { return key.Type() == hostkey.TypeOf(algorithm) })
	})
}

func describeKey(key ssh.PublicKey) string {
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

func (t *hostKeyCheck) check(shown ssh.PublicKey, p *person, ask func(Prompt) (Answer, error)) error {
	key, hop := hostkey.Plain(shown), t.host.String()
	verdict, against := t.known.Check(shown)
	detail := "the server showed " + describeKey(key)
	for _, entry := range against {
		detail += fmt.Sprintf("\n%s has %s", entry.Place, describeKey(entry.Key))
	}
	switch {
	case verdict == hostkey.Revoked:
		return &Error{Kind: HostKeyRevoked, Hop: hop, Detail: detail}
	case t.pin == ssh.FingerprintSHA256(key):
		return nil
	case t.pin != "":
		t.unpinned = append(t.unpinned, key)
		if len(t.algorithms()) > 0 {
			return errRedial
		}
		return t.pinError()
	case verdict == hostkey.Trusted:
		return nil
	case verdict == hostkey.Changed:
		return &Error{Kind: HostKeyChanged, Hop: hop, Detail: detail}
	case t.host.Unknown == sshconfig.Refuse:
		return &Error{Kind: HostKeyRejected, Hop: hop, Detail: detail, Err: errors.New("the host is unknown, and StrictHostKeyChecking is on")}
	case t.host.Unknown == sshconfig.Ask:
		answer, err := ask(Prompt{Kind: AskHostKey, KeyType: key.Type(), Fingerprint: ssh.FingerprintSHA256(key)})
		if err != nil || !answer.Accept {
			return cmp.Or[error](err, &Error{Kind: HostKeyRejected, Hop: hop, Detail: detail})
		}
	}
	t.known.Trust(key)
	// Like ssh, go on where the key cannot be recorded. The question will then come again.
	files := t.host.UserKnownHosts
	if len(files) == 0 || t.known.Record(files[0], key, t.host.HashKnownHosts) != nil {
		p.needed = p.needed || t.host.Unknown == sshconfig.Ask
	}
	return nil
}

func (t *hostKeyCheck) pinError() error {
	var lines []string
	for _, key := range t.unpinned {
		lines = append(lines, "the server showed "+describeKey(key))
	}
	return &Error{Kind: HostKeyChanged, Hop: t.host.String(), Detail: strings.Join(append(lines, "the pinned key is "+t.pin), "\n")}
}
