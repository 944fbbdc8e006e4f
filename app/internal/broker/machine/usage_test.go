package machine

import (
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestTheStoreIsNotRewrittenAtEveryLook(t *testing.T) {
	var j Job
	changes := 0
	for seconds := 1.0; seconds < 3600; seconds += 2 {
		before := j.Used.Kept
		j.report.Usage = &notebook.Usage{Seconds: seconds}
		if j.applyUsage(j.report.Usage); j.Used.Kept != before {
			changes++
		}
	}
	// The folder is deleted, and the job ends.
	j.report, j.Phase = notebook.Report{}, scheduler.Finishing
	if j.applyUsage(j.report.Usage); changes != 6 || j.Used.Kept.Seconds != 3599 {
		t.Errorf("after %d changes in an hour, the store has %+v", changes, j.Used.Kept)
	}
}
