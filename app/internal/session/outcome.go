package session

import (
	"cmp"
	"time"

	"nbferry/notebook/scheduler"
)

// lacksExitCode holds for batch work that has ended and could not record how, as when home is full.
// The scheduler is then asked, a few times, since its accounting lags.
func (k *known) lacksExitCode(j *job) bool {
	const tries = 3
	unrecorded := j.WasReady && j.exit() == "" && j.ExitCode == nil
	return k.Batch != nil && j.gone() && j.Ending == nil && unrecorded && j.Release == nil && j.Verdict == "" &&
		!j.outcomeRead && j.readingOutcome.failures < tries
}

// outcomeRead answers opOutcome. With neither field set, there may be a record later.
type outcomeRead struct {
	job     int
	outcome *scheduler.Outcome
	// unkept means that the scheduler keeps no such records.
	unkept bool
}

func (e outcomeRead) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	if j.outcomeRead = e.outcome != nil || e.unkept; !j.outcomeRead {
		j.readingOutcome.fail(now, t.Retry, t.RetryMax)
	}
	if e.outcome != nil {
		j.Verdict, j.ExitCode = cmp.Or(j.Verdict, e.outcome.Ending), cmp.Or(j.ExitCode, e.outcome.ExitCode)
	}
}
