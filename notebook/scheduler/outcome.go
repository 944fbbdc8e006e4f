package scheduler

import "context"

// An OutcomeReader is a Scheduler that keeps how a job's script ended.
type OutcomeReader interface {
	// Outcome is nil where there is no record of the job's end, or none yet.
	Outcome(ctx context.Context, sh Shell, job Address) (*Outcome, error)
}

// An Outcome is how a job ended.
type Outcome struct {
	Ending Ending
	// ExitCode is nil unless the script exited by itself.
	ExitCode *int
}
