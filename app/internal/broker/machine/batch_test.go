package machine

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestAScriptThatOutlivesAKillForMemoryHasNotFinished(t *testing.T) {
	for name, c := range map[string]struct {
		scheduler        settings.Scheduler
		verdict, printed scheduler.Ending
		counted          bool
		want             session.Code
	}{
		"the scheduler says so":           {scheduler: "slurm", verdict: scheduler.OutOfMemory, want: session.OutOfMemory},
		"the job's cgroup counted a kill": {scheduler: "slurm", counted: true, want: session.OutOfMemory},
		"it only printed the words":       {scheduler: "slurm", printed: scheduler.OutOfMemory, want: session.Finished},
		"a plain server counted a kill":   {scheduler: "none", counted: true, want: session.Finished},
	} {
		var st State
		var j Job
		st.Scheduler, st.Batch = c.scheduler, &BatchWork{}
		j.Phase, j.SchedulerEnding, j.ExitCode, j.Used.latest = scheduler.Running, c.verdict, new(0), &notebook.Usage{OutOfMemory: c.counted}
		j.report = notebook.Report{Ending: c.printed, Status: &notebook.Status{Exit: notebook.ExitDone}}
		if got := st.nameEnding(&j).Code; got != c.want {
			t.Errorf("where %s the ending is %s, want %s", name, got, c.want)
		}
	}
}

func TestABatchJobsEndingIsListedOverAWeekend(t *testing.T) {
	var st State
	timing, day := timing.Default(), 24*time.Hour
	outdated := func(after time.Duration) bool { return st.Expired(st.NoticedAt.Add(after), &timing) }
	if outdated(day) || !outdated(2*day) {
		t.Error("a notebook's is not listed for a day")
	}
	if st.Batch = new(BatchWork); outdated(7*day) || !outdated(8*day) {
		t.Error("a batch job's is not listed for a week")
	}
}
