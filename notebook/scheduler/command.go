package scheduler

import (
	"context"
	"errors"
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
	// Message is the first 4 KB of what it printed.
	Message string
}

func (e *CommandError) Error() string { return "the scheduler's command failed: " + e.Message }

// ErrOutputTooLarge is for a script that printed more than nbferry reads.
var ErrOutputTooLarge = errors.New("the command's output is too large")
