package scheduler

import (
	"context"
	"time"
)

// A Locator is a Scheduler on which a live job may no longer be found by its name: someone renames
// it, or the user's shell comes to point at another cluster. It is still found by its id.
type Locator interface {
	// Locate returns those of the user's jobs that have these ids. cluster is their Submission's.
	// An error says nothing about any of them.
	Locate(ctx context.Context, sh Shell, cluster string, ids []string) ([]Located, error)
	// CancelAt is Cancel for a job that Locate has found.
	CancelAt(ctx context.Context, sh Shell, at Address) error
}

// An Address is what a scheduler knows a job by.
type Address struct{ Cluster, ID, Name string }

// Located is a job that has a given id. Ids are reused, so it comes with what identifies the job.
type Located struct {
	Job
	// Age is how long ago it was submitted. It begins anew when the job is requeued.
	Age time.Duration
	// Command holds the path of its script, where the scheduler keeps that.
	Command string
}
