package tunnel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"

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
