package notebook

import (
	"cmp"
	"context"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// Stop forbids a job to start, tells it to end and asks the scheduler to cancel
// it. The cause is left in its folder. launched is false for a job that was never
// submitted and now never will be; otherwise only a Query confirms the stop.
func (s Site) Stop(ctx context.Context, j Tracked, cause string) (launched bool, err error) {
	parts, err := s.call(ctx, "write_stop", j.args(cause)...)
	// The job is cancelled in any case: its folder may have been deleted, or its file system may hang.
	if locator, ok := s.Scheduler.(scheduler.Locator); ok && j.Moved.ID != "" {
		return true, cmp.Or(err, locator.CancelAt(ctx, s.Shell, j.Moved))
	}
	return len(parts) > 0 || err != nil, cmp.Or(err, s.Scheduler.Cancel(ctx, s.Shell, j.Name()))
}

// AbortSubmit ends a job's submit command if that still runs on this login node, so that it cannot make the
// job after a stop. Its request may have reached the scheduler all the same.
func (s Site) AbortSubmit(ctx context.Context, j Job) error {
	_, err := s.callIn(ctx, remote.Submitter, "abort_submit", j.args()...)
	return err
}
