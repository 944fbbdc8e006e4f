package notebook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/internal/door"
	"nbferry/notebook/scheduler"
)

// A Door is a small step in a job. It leads from the node's network to one port on its loopback,
// for sites that let nobody sign in to a node. Like Jupyter, it serves only those who have its secret.
type Door struct {
	// Port is where the door is, on the node's name.
	Port           int
	shell          scheduler.Shell
	folder, secret string
}

// ErrNothingBehind means that a Door works, and that nothing listens on the port that it leads to.
var ErrNothingBehind = errors.New("nothing listens behind the door")

// OpenDoor starts a Door to port in the job with that id. It lasts until Close, the job's end or the
// shell's. The error is errors.ErrUnsupported where the scheduler cannot run one.
func (s Site) OpenDoor(ctx context.Context, id, node string, port int) (*Door, error) {
	runner, ok := s.Scheduler.(scheduler.StepRunner)
	if !ok || id == "" {
		return nil, errors.ErrUnsupported
	}
	d := &Door{shell: s.Shell, secret: newToken()}
	out, err := d.run(ctx, fmt.Sprintf("door_step() { %s python3 -S -c %s %d; }\ndoor_open %s", runner.StepCommand(id, node), shellescape.Quote(door.Program), port, d.secret))
	if err != nil {
		return nil, err
	}
	d.folder = shellescape.Quote(out.Stdout)
	for d.Port == 0 {
		if out, err = d.run(ctx, "door_state "+d.folder); err != nil {
			d.Close(ctx)
			return nil, err
		}
		d.Port = number(strings.TrimPrefix(out.Stdout, "nbferry-door"))
	}
	return d, nil
}

func (d *Door) run(ctx context.Context, call string) (scheduler.Output, error) {
	out, err := d.shell(ctx, door.Keeper+"\n"+call)
	if err == nil && out.Exit != 0 && out.Exit != door.Pending {
		err = errors.New(cmp.Or(Redact(strings.TrimSpace(out.Stderr), d.secret), "the step ended"))
	}
	return out, err
}

// Enter takes a new connection to the door's Port through to the other side. It closes one that does not get there.
func (d *Door) Enter(ctx context.Context, conn net.Conn) error {
	unhook := context.AfterFunc(ctx, func() { _ = conn.Close() })
	answer := make([]byte, 1)
	_, err := io.WriteString(conn, d.secret)
	if err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	switch {
	case !unhook():
		return ctx.Err()
	case err == nil && answer[0] == '+':
		return nil
	}
	_ = conn.Close()
	return cmp.Or(err, ErrNothingBehind)
}

// Close ends the step, even if ctx has ended. If that fails, the step ends with the shell.
func (d *Door) Close(ctx context.Context) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_, _ = d.shell(ctx, "rm -rf -- "+d.folder)
}
