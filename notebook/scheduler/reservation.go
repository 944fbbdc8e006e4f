package scheduler

import (
	"context"
	"time"
)

// A Reserver is a Scheduler that ends a job with its reservation, whatever time the job has left.
type Reserver interface {
	// Window is nil where there is no such reservation, or where it does not bind its jobs. cluster is a Submission's.
	Window(ctx context.Context, sh Shell, cluster, reservation string) (*Window, error)
}

// A Window is when the jobs of a reservation may run, counted from now.
type Window struct {
	// Opens is zero once it has begun. Closes is zero if jobs may outlast it for as long as they like.
	Opens, Closes time.Duration
}
