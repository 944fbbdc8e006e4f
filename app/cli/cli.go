// Package cli is the command line. It sees only session.Service and the
// settings, and knows nothing of SSH, the scheduler or where the broker runs.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// Local is this computer, as the commands need it.
type Local interface {
	Settings() *settings.File
	Env() tunnel.Env
	OpenBrowser(url string) error
	// Attach starts a broker if none is running, and Running does not.
	Attach(ctx context.Context) (*session.Service, error)
	Running(ctx context.Context) (*session.Service, bool)
	// BrokerRelease is empty where none is running. StoredSessions needs none.
	BrokerRelease(ctx context.Context) string
	StoredSessions() []session.Session
	// Quit reports whether there was a broker to end.
	Quit(ctx context.Context) (bool, error)
	RunBroker(ctx context.Context, linger time.Duration) error
}

// A Process is one run of the program.
type Process struct {
	// Args leave out the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals end the command. Only os.Interrupt also cancels a start.
	Signals <-chan os.Signal
}

const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

var (
	errInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
	// errReported fails a command that has already said why.
	errReported = errors.New("reported")
)

// A usageError is a mistake in the command line itself.
type usageError struct{ error }

// An exitCode is that of a program on the cluster, which the command passes on without a word.
type exitCode int

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// An invocation is what the commands share during one run.
type invocation struct {
	Process
	local    Local
	out      *output
	terminal *terminal
	prompter *prompter
	// ctrlC is Ctrl-C typed at a prompt, where the terminal sends no signal for it.
	ctrlC chan struct{}
	// begun is set once the command line has been understood.
	begun          bool
	releaseChecked sync.Once
}

// Run carries out a command, and returns the exit code.
func Run(ctx context.Context, p Process, local Local) int {
	in := &invocation{Process: p, local: local, out: &output{stdout: p.Stdout, stderr: p.Stderr}, ctrlC: make(chan struct{}, 1)}
	in.terminal = &terminal{ctrlC: in.ctrlC, hold: in.out.hold}
	in.prompter = newPrompter(in.terminal, in.out)
	defer in.terminal.close()

	ctx, release := in.untilSignal(ctx)
	defer release()
	cmd, err := in.root().ExecuteContextC(ctx)

	_, misused := errors.AsType[usageError](err)
	code, passedOn := errors.AsType[exitCode](err)
	switch {
	case err == nil:
		return exitDone
	case passedOn:
		return int(code)
	case misused || !in.begun:
		// Flags are read only as far as the first mistake.
		in.out.json = in.out.json || slices.Contains(p.Args, "--json")
		in.out.fail(&session.Problem{Code: "usage", Message: err.Error(), Hint: say("usage.see-help", "Command", cmd.CommandPath())})
		return exitUsage
	case ctx.Err() != nil:
		return exitInterrupted
	case !errors.Is(err, errReported):
		in.out.fail(problemOf(err))
	}
	return exitFailed
}

// caller reads the settings each time. The broker goes by them where a session is not connected,
// so a command that follows a job for hours would otherwise keep undoing the user's edits.
func (in *invocation) caller(progress func(session.Session)) session.Caller {
	// Settings that cannot be read must not keep a session from being stopped.
	s, _ := in.local.Settings().Load()
	return session.Caller{Env: in.local.Env(), Clusters: s.Clusters, Prompter: in.prompter, Progress: progress}
}
