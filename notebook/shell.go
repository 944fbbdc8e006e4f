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
type ShellError struct{ Words string }

func (e *ShellError) Error() string { return "the shell did not start: " + e.Words }

// A Visit is a shell in a running job.
type Visit struct {
	Job Job
	// ID and Node are the scheduler's. Dir is where the shell begins, if the job has told.
	ID, Node, Dir string
	Terminal      console.Terminal
	// Silence is how long the cluster keeps the shell once it no longer hears from this computer.
	Silence time.Duration
	// Dial connects from the login node.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Visit runs bash beside a job's work, with that work's environment, and returns its exit code.
// The shell ends with ctx or the connection. The job does not.
func (s Site) Visit(ctx context.Context, v Visit, user console.Console) (int, error) {
	if !sessionID.MatchString(v.Job.Session) {
		return 0, fmt.Errorf("%q is not a session id", v.Job.Session)
	}
	number, onTerminal := strconv.Itoa(v.Job.Number), v.Terminal.Type != ""
	inside := assign("session", v.Job.Session) + assign("number", number) + assign("dir", v.Dir) + assign("terminal", flag(onTerminal)) + console.Inside
	out, err := s.Shell(ctx, console.Script(v.Terminal, v.Silence,
		"bash", "-c", s.Scheduler.Join(v.ID, v.Node, onTerminal), "nbferry", inside, ".nbferry/sessions/"+v.Job.Session+"/"+number))
	if err != nil {
		return 0, err
	}
	address, key, started := console.Address(out.Stdout)
	if !started {
		return 0, &ShellError{Words: out.Stderr}
	}
	conn, err := v.Dial(ctx, address)
	if err != nil {
		return 0, err
	}
	return console.Run(ctx, conn, key, v.Silence, user)
}
