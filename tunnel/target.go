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
	maxField = 1024
	maxPort  = 65535
	loopback = "127.0.0.1"
	// Nothing listens on closedPort.
	closedPort = 1
	// Names reach a ProxyCommand's shell through %h and %r.
	shellSpecial = "'`\"$;&<>|(){}*?!# "
)

// Check refuses a target that ssh or a shell could take for something else.
func (t Target) Check() error {
	var missing error
	if t.Host == "" {
		missing = errors.New("the host is empty")
	}
	err := cmp.Or(
		missing,
		checkField("host", t.Host, shellSpecial+`\,/@`),
		checkField("user name", t.User, shellSpecial),
		checkField("key file", t.Identity, ""),
		checkJump(t.Jump),
		checkPort(t.Port),
		checkFingerprint(t.HostKey),
	)
	if err != nil {
		return &Error{Kind: BadTarget, Err: err}
	}
	return nil
}

func checkField(name, value, forbidden string) error {
	switch {
	case len(value) > maxField:
		return fmt.Errorf("the %s is longer than %d bytes", name, maxField)
	case strings.HasPrefix(value, "-"):
		return fmt.Errorf("the %s %q starts with a dash", name, value)
	case strings.ContainsFunc(value, unicode.IsControl):
		return fmt.Errorf("the %s %q has a control character", name, value)
	}
	if i := strings.IndexAny(value, forbidden); i >= 0 {
		return fmt.Errorf("the %s %q cannot contain %q", name, value, value[i])
	}
	return nil
}

func checkJump(list string) error {
	for hop := range strings.SplitSeq(list, ",") {
		if err := checkField("jump host", strings.TrimSpace(hop), shellSpecial); err != nil {
			return err
		}
	}
	return nil
}

func checkPort(port int) error {
	if port < 0 || port > maxPort {
		return fmt.Errorf("the port %d is not between 1 and 65535", port)
	}
	return nil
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
	query := sshconfig.Query{Host: t.Host, User: t.User, Port: t.Port, Identity: t.Identity, Jump: t.Jump}
	route, err := sshconfig.Route(ctx, env.filled(), query)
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
