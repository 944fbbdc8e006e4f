package notebook

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"nbferry/notebook/console"
)

// A ShellError is a shell that the login node could not start.
type ShellError struct{ Detail string }

func (e *ShellError) Error() string { return "the shell did not start: " + e.Detail }

// A ShellRequest asks for a shell in a running job.
type ShellRequest struct {
	Job Job
	// ID and Node are the scheduler's. Dir is where the shell begins, if the job has reported it.
	ID, Node, Dir string
	Terminal      console.Terminal
	// Silence is how long the cluster keeps the shell once it no longer hears from this computer.
	Silence time.Duration
	// Dial connects from the login node.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// RunShell runs bash beside a job's work, with that work's environment, and returns its exit code.
// The shell ends with ctx or the connection. The job does not.
func (s Site) RunShell(ctx context.Context, r ShellRequest, user console.Console) (int, error) {
	if !sessionID.MatchString(r.Job.Session) {
		return 0, fmt.Errorf("%q is not a session id", r.Job.Session)
	}
	number, onTerminal := strconv.Itoa(r.Job.Number), r.Terminal.Type != ""
	inside := assign("session", r.Job.Session) + assign("number", number) + assign("dir", r.Dir) + assign("terminal", flag(onTerminal)) + console.Inside
	out, err := s.Shell(ctx, console.Script(r.Terminal, r.Silence,
		"bash", "-c", s.Scheduler.Join(r.ID, r.Node, onTerminal), "nbferry", inside, ".nbferry/sessions/"+r.Job.Session+"/"+number))
	if err != nil {
		return 0, err
	}
	address, key, started := console.Address(out.Stdout)
	if !started {
		return 0, &ShellError{Detail: out.Stderr}
	}
	conn, err := r.Dial(ctx, address)
	if err != nil {
		return 0, err
	}
	return console.Run(ctx, conn, key, r.Silence, user)
}
