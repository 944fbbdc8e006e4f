package session

import (
	"cmp"
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// An event is something that happened to a session. Applying it only records it;
// what follows is worked out afresh from all that is known, so no event can be missed.
type event interface {
	apply(k *known, now time.Time, t *Timing)
}

// An effect is something for the runner to do on the cluster. It answers with one event.
type effect struct {
	op op
	// job is the job's number, or 0 for the session as a whole.
	job int
}

type op string

const (
	opPreflight op = "preflight" // check a renewal's request, or download its packages
	opLaunch    op = "launch"
	opCancel    op = "cancel"
	opAbort     op = "abort" // end the submit command, and cancel
	opProbe     op = "probe"
	opSave      op = "save"    // have the open tabs save
	opInspect   op = "inspect" // is the allocation empty?
	opAdopt     op = "adopt"   // run the job in its empty allocation
	opWindow    op = "window"  // when does its reservation end?
	opOutcome   op = "outcome" // how did it exit?
	opClose     op = "close"
)

// step is the state machine. It reads no clock and does no I/O.
func step(k known, e event, now time.Time, t *Timing) (known, []effect) {
	k.Jobs = slices.Clone(k.Jobs)
	e.apply(&k, now, t)
	if !k.ended() {
		k.conclude(now, t)
	}
	k.forgetText()
	effects := k.plan(now, t)
	return k, effects
}

// conclude draws what follows from what is known.
func (k *known) conclude(now time.Time, t *Timing) {
	if k.Attached != nil {
		switch {
		case k.Stop:
			k.end(problem(detached), now, now)
		case k.guest.hopeless(now, t):
			k.end(NewProblem(attachedGone, nil, k.guest.failure.Detail), now, now)
		}
		return
	}
	inUse := k.current().Number
	for i := range k.Jobs {
		j := &k.Jobs[i]
		unwanted := k.unwanted(j, j.Number == inUse)
		if unwanted == nil {
			j.tabs = tabSave{}
		} else if j.Number != inUse || !k.waitsForTabs(j, now, t) {
			j.release(unwanted)
		}
		if k.unsent(j) && !k.downloading && !j.preparing.busy && now.Sub(j.PlannedAt) > t.StartStale {
			j.release(problem(interrupted))
		}
		if !j.gone() {
			j.judge(now, t)
		}
		if j.leaving() {
			// It has gone by itself while it waited.
			j.Release = cmp.Or(j.Release, unwanted)
		}
		if j.gone() && j.Ending == nil && k.heardLastWords(j, now, t) && !k.lacksExitCode(j) {
			j.Ending = k.inBatchWords(k.nameEnding(j))
			k.fallBack(j, now)
			k.moveToScratch(&k.Jobs[i], now)
		}
	}
	k.Switch = k.Switch && k.successor() != nil && k.current().Number == inUse
	k.markSpares()
	if !slices.ContainsFunc(k.Jobs, func(j job) bool { return j.Ending == nil }) {
		last := k.current()
		k.end(last.Ending, last.endTime(), now)
	}
}

func (k *known) end(why *Problem, at, now time.Time) {
	k.Ending, k.EndedAt, k.NoticedAt = why, at, now
	k.guest.lose(now)
	k.Closed = k.Attached == nil && !k.Jobs[0].Tried
}

// markSpares notes the renewals that were cancelled, or failed while the job before them lives on.
func (k *known) markSpares() {
	current := k.current()
	for i := range k.Jobs {
		if j := &k.Jobs[i]; j.takenBack() || j.Number > current.Number && j.leaving() && !current.leaving() {
			j.Spare = true
		}
	}
}

// judge decides whether the job is over, or has to be made so.
func (j *job) judge(now time.Time, t *Timing) {
	switch {
	case j.submitLost(t):
		j.release(NewProblem(submitLost, nil, j.report.SubmitLog))
	case j.Phase == scheduler.Pending && j.status.Hopeless != "":
		j.release(refusal(j.status.Hopeless, j.status.Reason))
	case !j.WasReady && !j.Found && j.reach.hopeless(now, t):
		// Nobody has used it, and nobody can.
		j.release(j.reach.failure)
	}
	if j.over(now, t) {
		j.GoneAt, j.MayAppear = now, j.Launched && j.Phase == "" && j.report.Submission.Refusal == ""
	}
	if j.leaving() || j.Phase == scheduler.Suspended {
		j.reach.way = way{}
	}
}

// submitLost reports whether the submit command has neither answered nor made a job, as when its login node died.
func (j *job) submitLost(t *Timing) bool {
	return j.report.Launched && j.Phase == "" && !j.report.SubmitDone && !j.listed && j.statusAt.Sub(j.launchedAt()) > t.SubmitLost
}

// over is true only on the scheduler's word, or for a job that it never had.
func (j *job) over(now time.Time, t *Timing) bool {
	switch {
	case !j.Tried:
		return j.Release != nil
	case j.listed:
		return j.Phase == scheduler.Finished || j.slowToFinish(now, t) && !j.cancelledAt.IsZero()
	case j.readAt.IsZero():
		return false
	case j.Phase == scheduler.Pending && !j.everListed && j.statusAt.Sub(j.launchedAt()) < t.ListLag:
		return false
	case j.Phase != "":
		// A job whose heart still beats is alive, whatever hides it from the scheduler's answers.
		return j.statusAt.After(j.doubtAt) && !j.beating(t.Alive)
	case !j.report.SubmitDone:
		return j.submitLost(t) && !j.cancelledAt.IsZero()
	case j.report.Submission.Refusal != "":
		// A plain refusal stands even if the look-up fails, as it must where there is no scheduler.
		return j.report.Submission.Refusal == scheduler.RefusedDown || j.askedAt.After(j.submitDoneAt)
	}
	return j.report.Full && j.statusAt.Sub(j.submitDoneAt) >= t.SubmitGrace
}

// slowToFinish holds for a job that has been winding up for too long to wait for. It may be on its way back
// into the queue, as a requeued job looks the same, so it is cancelled before it counts as over.
func (j *job) slowToFinish(now time.Time, t *Timing) bool {
	return j.Phase == scheduler.Finishing && now.Sub(j.finishingAt) >= t.Cleanup
}

// heardLastWords reports whether the folder has been read late enough to say why the job ended.
func (k *known) heardLastWords(j *job, now time.Time, t *Timing) bool {
	if !j.Launched {
		return true
	}
	complete := j.report.SubmitDone && j.report.Interactive || j.Release != nil || j.Phase == "" || j.report.Ending != "" ||
		j.exit() == notebook.ExitDone && j.listed
	if j.report.Full && (complete && !j.readAt.Before(j.GoneAt) || j.readAt.Sub(j.GoneAt) >= t.LastWords) {
		return true
	}
	// The folder cannot be read.
	return k.lookedAt.Sub(later(j.GoneAt, k.link.since)) > t.Cleanup && now.After(j.readAt)
}

// fallBack submits a batch job where the site may have refused j only for being interactive.
func (k *known) fallBack(j *job, now time.Time) {
	submit := k.requestOf(j).Submit
	automatic := submit == "" || submit == scheduler.SubmitAuto
	last := j.Number == k.Jobs[len(k.Jobs)-1].Number
	if !automatic || !last || !j.report.Interactive || j.Found || j.Release != nil || k.Stop {
		return
	}
	switch j.report.Submission.Refusal {
	case scheduler.RefusedOther, scheduler.RefusedMissing, scheduler.RefusedPolicy:
		next := j.repeated()
		j.Spare, next.Batch = true, true
		k.addJob(next, now)
	default:
	}
}

// moveToScratch tries once more where the session's only job to have run could not write to home.
func (k *known) moveToScratch(j *job, now time.Time) {
	last := j.Number == k.Jobs[len(k.Jobs)-1].Number
	ranOrMoved := slices.ContainsFunc(k.Jobs, func(j job) bool { return j.WasReady || j.OnScratch || j.Found })
	if j.Ending.Code != homeReadOnly || !last || ranOrMoved || k.Stop || k.Cluster.Habits().StateDir != "" {
		return
	}
	next := j.repeated()
	j.Spare, next.OnScratch = true, true
	k.addJob(next, now)
}

func (k *known) addJob(next job, now time.Time) {
	next.Number, next.PlannedAt = k.Jobs[len(k.Jobs)-1].Number+1, now
	k.Jobs = append(k.Jobs, next)
	k.newsAt = now
}

// endTime is when the job last gave a sign of life, which may be hours before its end was noticed.
func (j *job) endTime() time.Time {
	if j.exit() != "" && j.beatAt.Before(j.GoneAt) {
		return j.beatAt
	}
	return j.GoneAt
}
