package notebook

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/scheduler"
)

// relayProgram runs on the node, and relayScript on the login node.
var (
	//go:embed internal/relay/port_relay.py
	relayProgram string
	//go:embed internal/relay/relay.sh
	relayScript string
)

// A Relay is a small step in a job. It forwards from the node's network to one port on its loopback,
// for sites that let nobody sign in to a node. Like Jupyter, it serves only those who have its secret.
type Relay struct {
	// Port is where it listens, on the node's name.
	Port           int
	shell          scheduler.Shell
	folder, secret string
}

// ErrNoListener means that a Relay works, and that nothing listens on the port that it forwards to.
var ErrNoListener = errors.New("nothing listens behind the relay")

// OpenRelay starts a Relay to port in the job with that id. It lasts until Close, the job's end or the
// shell's. The error is errors.ErrUnsupported where the scheduler cannot run one.
func (s Site) OpenRelay(ctx context.Context, id, node string, port int) (*Relay, error) {
	runner, ok := s.Scheduler.(scheduler.StepRunner)
	if !ok || id == "" {
		return nil, errors.ErrUnsupported
	}
	r := &Relay{shell: s.Shell, secret: newToken()}
	out, err := r.run(ctx, fmt.Sprintf("relay_step() { %s python3 -S -c %s %d; }\nrelay_open %s", runner.StepCommand(id, node), shellescape.Quote(relayProgram), port, r.secret))
	if err != nil {
		return nil, err
	}
	r.folder = shellescape.Quote(out.Stdout)
	for r.Port == 0 {
		if out, err = r.run(ctx, "relay_state "+r.folder); err != nil {
			r.Close(ctx)
			return nil, err
		}
		r.Port = number(strings.TrimPrefix(out.Stdout, "nbferry-relay"))
	}
	return r, nil
}

func (r *Relay) run(ctx context.Context, call string) (scheduler.Output, error) {
	const stillStarting = 75 // relay_state's exit status
	out, err := r.shell(ctx, relayScript+"\n"+call)
	if err == nil && out.Exit != 0 && out.Exit != stillStarting {
		err = errors.New(cmp.Or(Redact(strings.TrimSpace(out.Stderr), r.secret), "the step ended"))
	}
	return out, err
}

// Handshake sends the secret on a new connection to Port, which is then forwarded. It closes the connection on failure.
func (r *Relay) Handshake(ctx context.Context, conn net.Conn) error {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	answer := make([]byte, 1)
	_, err := io.WriteString(conn, r.secret)
	if err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	switch {
	case !stop():
		return ctx.Err()
	case err == nil && answer[0] == '+':
		return nil
	}
	_ = conn.Close()
	return cmp.Or(err, ErrNoListener)
}

// Close ends the step, even if ctx has ended. If that fails, the step ends with the shell.
func (r *Relay) Close(ctx context.Context) {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_, _ = r.shell(ctx, "rm -rf -- "+r.folder)
}
