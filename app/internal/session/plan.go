package session

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// plan returns the effects that are due, and marks them as under way.
func (k *known) plan(now time.Time, t *Timing) []effect {
	if k.link.phase != linkUp || !k.Cleared {
		return nil
	}
	if k.ended() && !k.Closed && k.closing.begin(now) {
		return []effect{{op: opClose}}
	}
	if k.Attached != nil && !k.ended() {
		if k.token != "" && !k.lookedAt.IsZero() && k.guest.probing.begin(now) {
			return []effect{{op: opProbe}}
		}
		return nil
	}
	var effects []effect
	for i := range k.Jobs {
		if op := k.next(&k.Jobs[i], now, t); op != "" {
			effects = append(effects, effect{op, k.Jobs[i].Number})
		}
	}
	return effects
}

func (k *known) next(j *job, now time.Time, t *Timing) op {
	switch {
	case j.MayAppear && j.cancelling.begin(now):
		return opCancel
	case k.lacksExitCode(j) && j.readingOutcome.begin(now):
		return opOutcome
	case j.gone() || j.launching.busy:
	case j.needsAbort(now, t) && j.cancelling.begin(now):
		j.aborted = true
		return opAbort
	case j.needsCancel(now, t):
		if j.cancelling.begin(now) {
			return opCancel
		}
	case j.leaving():
	case !j.Launched && j.Preflight != "":
		if j.preparing.begin(now) {
			return opPreflight
		}
	case !j.Launched:
		if k.unsent(j) && j.launching.begin(now) {
			j.Tried = true
			return opLaunch
		}
	case k.beginSave(j, now, t):
		return opSave
	case k.canProbe(j, t) && j.reach.probing.begin(now):
		return opProbe
	case j.looksEmpty(now, t) && j.inspecting.begin(now):
		if j.vacant {
			return opAdopt
		}
		return opInspect
	case j.needsWindow(now, t) && j.readingWindow.begin(now):
		return opWindow
	}
	return ""
}

// unsent holds for a job that is known not to be launched. After a launch whose reply was lost, only the folder can say.
func (k *known) unsent(j *job) bool {
	return !j.Launched && !j.launching.busy && (!j.Tried || j.readAt.After(later(j.launching.notBefore, k.link.since)))
}

// needsCancel holds for a job that is to go, until the scheduler has taken a
// cancel, and again each time that it then lists the job as live.
func (j *job) needsCancel(now time.Time, t *Timing) bool {
	// A job releases itself, unless the scheduler was down just then.
	lingering := j.exit() != "" && j.listed && j.statusAt.Sub(j.exitAt) > t.LastWords && now.After(j.exitAt)
	if j.Phase == scheduler.Finishing {
		return j.slowToFinish(now, t) && j.cancelledAt.IsZero()
	}
	if j.Release == nil && j.report.StopCause == "" && !lingering {
		return false
	}
	return j.cancelledAt.IsZero() || j.listed && j.statusAt.After(j.cancelledAt)
}

// awaitsFirstCancel holds for a job that is to go, until a cancel has been taken or has failed.
func (j *job) awaitsFirstCancel() bool {
	return j.Release != nil && !j.gone() && j.Phase != scheduler.Finishing && j.cancelledAt.IsZero() && j.cancelling.failures == 0
}

// needsAbort holds for a job that is to go, while its submit command has yet to answer and so could still make it.
func (j *job) needsAbort(now time.Time, t *Timing) bool {
	waiting := j.report.Launched && !j.report.SubmitDone && j.Phase == ""
	return j.Release != nil && waiting && !j.aborted && now.Sub(j.launchedAt()) >= t.SubmitAbort
}

// canProbe holds only while the job is known to be alive, as its port may be someone else's afterwards.
// A job that cannot write its status cannot say that Jupyter has frozen, so that one is probed again and again.
func (k *known) canProbe(j *job, t *Timing) bool {
	if j.reach.server == nil || j.reach.verified() && !j.stale || j.frozen || k.token == "" || j.readAt.Before(k.link.since) || j.Phase == scheduler.Suspended {
		return false
	}
	return j.beating(t.Stale) || j.listed && j.Phase == scheduler.Running && j.statusAt.After(j.reach.lostAt)
}

// looksEmpty holds for an interactive job that has its nodes and gives no sign of using them.
func (j *job) looksEmpty(now time.Time, t *Timing) bool {
	if !j.report.Interactive || !j.listed || j.Phase != scheduler.Running || j.reach.verified() || !j.readAt.After(j.runningAt) {
		return false
	}
	if j.report.Status != nil {
		return j.stale
	}
	// The scheduler gets the time to end an allocation that nobody took, rather than a notebook in it.
	return j.report.SubmitDone && !j.adopted && now.Sub(j.StartedAt) >= t.EmptyWait || now.Sub(j.runningAt) >= t.EmptyWait
}

// A wish is what a session wants of its cluster's shared poll. A zero time means never.
type wish struct {
	lookAt time.Time
	// full asks for the jobs' output as well.
	full bool
	// starting are the jobs whose Jupyter is about to answer, which the look waits for on the cluster.
	starting []notebook.Job
	queryAt  time.Time
	// jobs are those to ask the scheduler about, and names their names.
	jobs      []notebook.Tracked
	names     []string
	scheduler settings.Scheduler
}

func (k *known) wish(t *Timing) wish {
	if k.ended() || !k.Cleared || k.link.phase != linkUp {
		return wish{}
	}
	w := wish{scheduler: settings.Scheduler(k.Scheduler.Kind().Name)}
	calm, tried := true, k.Attached != nil
	for i := range k.Jobs {
		j := &k.Jobs[i]
		if j.Ending != nil || !j.Tried || j.launching.busy {
			continue
		}
		tried = true
		steady := j.reach.verified() || j.works()
		calm = calm && steady
		submitUnread := !j.report.SubmitDone && j.report.Submission.ID == ""
		w.full = w.full || submitUnread || j.leaving() || j.Phase != scheduler.Pending && !steady || j.works() && j.hostKeys == nil
		w.full = w.full || j.Found && !j.readInFull
		if s := j.report.Status; s != nil && s.Step == notebook.StepJupyter && !j.leaving() && k.unreadable == nil {
			w.starting = append(w.starting, k.ref(j))
		}
		if !j.gone() && j.Launched {
			w.jobs, w.names = append(w.jobs, k.tracked(j)), append(w.names, k.ref(j).Name())
			w.queryAt = sooner(w.queryAt, j.queryAt(k.link.since, t))
		}
	}
	switch {
	case !tried:
	case k.lookedAt.IsZero():
		w.lookAt = k.link.since
	case calm:
		w.lookAt = k.lookedAt.Add(t.SteadyLook)
	default:
		w.lookAt = k.lookedAt.Add(clamp(k.lookedAt.Sub(k.newsAt)/16, t.QuickLook, t.SteadyLook))
		if len(w.starting) > 0 {
			w.lookAt = w.lookAt.Add(-t.QuickLook)
		}
	}
	return w
}

// queryAt asks soon after news, and then ever less often until the job has settled.
func (j *job) queryAt(connected time.Time, t *Timing) time.Time {
	routine := t.QueuedQuery
	if j.Phase == scheduler.Running {
		routine = t.RunningQuery
	}
	wait := routine
	switch since := j.askedAt.Sub(j.doubtAt); {
	case j.askedAt.IsZero():
		return connected
	case since <= 0:
		return j.doubtAt.Add(t.Recheck)
	case j.leaving() || !j.listed && !j.doubtAt.IsZero():
		wait = clamp(since, t.Recheck, t.QueuedQuery)
	case j.status.Wait == scheduler.WaitUndecided || j.statusAt.Before(j.doubtAt) || j.Phase == scheduler.Running && !j.reach.verified() && !j.works() && j.WasReady:
		wait = clamp(3*min(since, routine), t.Recheck, routine)
	}
	return j.askedAt.Add(wait)
}
