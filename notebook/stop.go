package notebook

import (
	"cmp"
	"context"
)

// Stop forbids a job to start, tells it to end and asks the scheduler to cancel
// it. The cause is left in its folder. launched is false for a job that was never
// submitted and now never will be; otherwise only a Query confirms the stop.
func (s Site) Stop(ctx context.Context, j Job, cause string) (launched bool, err error) {
	parts, err := s.call(ctx, "forbid", j.args(cause)...)
	// The job is cancelled in any case: its folder may have been deleted, or its file system may hang.
	return len(parts) > 0 || err != nil, cmp.Or(err, s.Scheduler.Cancel(ctx, s.Shell, j.Name()))
}
