package machine

import (
	"cmp"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/notebook/scheduler"
)

// lacksExitCode holds for batch work that has ended and could not record how, as when home is full.
// The scheduler is then asked, a few times, since its accounting lags.
func (st *State) lacksExitCode(j *Job) bool {
	const tries = 3
	unrecorded := j.WasReady && j.exit() == "" && j.ExitCode == nil
	return st.Kind() == KindBatch && j.Gone() && j.Ending == nil && unrecorded && j.CancelReason == nil && j.SchedulerEnding == "" &&
		!j.outcomeRead && j.readingOutcome.failures < tries
}

// OutcomeRead answers OpReadOutcome. With neither field set, there may be a record later.
type OutcomeRead struct {
	Job     int
	Outcome *scheduler.Outcome
	// Unsupported means that the scheduler keeps no such records.
	Unsupported bool
}

func (e OutcomeRead) apply(st *State, now time.Time, t *timing.Timing) {
	j := st.Job(e.Job)
	if j.outcomeRead = e.Outcome != nil || e.Unsupported; !j.outcomeRead {
		j.readingOutcome.fail(now, t.Retry, t.RetryMax)
	}
	if e.Outcome != nil {
		j.SchedulerEnding, j.ExitCode = cmp.Or(j.SchedulerEnding, e.Outcome.Ending), cmp.Or(j.ExitCode, e.Outcome.ExitCode)
	}
}
