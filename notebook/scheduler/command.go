package scheduler

import (
	"context"
	"strings"
)

// A Shell runs a bash script in the user's login environment on the cluster.
// The error is for a script that could not be run, not for one that failed.
type Shell func(ctx context.Context, script string) (Output, error)

// Output is what a script printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Exit           int
}

// A CommandError is a scheduler command that ran and failed.
type CommandError struct {
	// Missing is set where the command is not installed.
	Missing bool
	// Words is the first 4 KB of what it printed.
	Words string
}

func (e *CommandError) Error() string { return "the scheduler's command failed: " + e.Words }

// patience goes before a command, since one that waits for a dead server would hold up the shared shell.
const patience = "timeout 20 "

// run makes a CommandError of a script that fails.
func run(ctx context.Context, sh Shell, script string) (Output, error) {
	out, err := sh(ctx, script)
	if err == nil && out.Exit != 0 {
		const notFound = 127
		err = &CommandError{Missing: out.Exit == notFound, Words: firstWords(out.Stderr)}
	}
	return out, err
}

func firstWords(text string) string {
	text = strings.TrimSpace(text)
	return strings.ToValidUTF8(text[:min(len(text), 4<<10)], "")
}
