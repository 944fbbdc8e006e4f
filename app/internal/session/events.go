package session

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// ticked is the passing of time.
type ticked struct{}

func (ticked) apply(*known, time.Time, *Timing) {}

// cleared lets the first job be submitted.
type cleared struct{}

func (cleared) apply(k *known, now time.Time, _ *Timing) {
	k.Cleared, k.downloading, k.Jobs[0].PlannedAt = true, false, now
}

// estimated is the scheduler's word on a request, which may have been given a partition.
type estimated struct {
	request     notebook.Request
	preview     Preview
	onLoginNode bool
}

func (e estimated) apply(k *known, _ time.Time, _ *Timing) {
	k.Request, k.estimate, k.downloading = e.request, e.preview, e.request.Download
	k.Scheduler, k.OnLoginNode = e.preview.Scheduler, e.onLoginNode
}

// explained puts the limit and the nearest request in the place of a bare refusal.
type explained struct{ ending *Problem }

func (e explained) apply(k *known, _ time.Time, _ *Timing) {
	if k.ended() {
		k.Ending = e.ending
	}
}

// abandoned ends a start that never got as far as a submit.
type abandoned struct{ why *Problem }

func (e abandoned) apply(k *known, _ time.Time, _ *Timing) {
	if !k.Cleared {
		k.Jobs[0].release(e.why)
	}
}

// overLimitAlone ends a job that would wait for ever.
type overLimitAlone struct {
	job int
	why *Problem
}

func (e overLimitAlone) apply(k *known, _ time.Time, _ *Timing) {
	if j := k.job(e.job); j.Phase == scheduler.Pending {
		j.release(e.why)
	}
}

type clusterEdited struct{ to settings.Cluster }

func (e clusterEdited) apply(k *known, _ time.Time, _ *Timing) { k.Cluster = e.to }

type stopWished struct{}

func (stopWished) apply(k *known, now time.Time, _ *Timing) {
	if !k.ended() {
		k.Stop, k.newsAt = true, now
	}
}

// opened means that the user has been given the session's link.
type opened struct{}

func (opened) apply(k *known, _ time.Time, _ *Timing) { k.LostPort = 0 }

type dismissed struct{}

// A stop that cannot be delivered may never be, as when the account has expired. It is still sent at the next sign-in.
func (dismissed) apply(k *known, _ time.Time, _ *Timing) {
	k.Dismissed = k.Dismissed || k.ended() || k.Stop && k.link.phase != linkUp
}

// linkChanged voids all that was vouched for over the connection before.
type linkChanged struct{ to linkState }

func (e linkChanged) apply(k *known, now time.Time, _ *Timing) {
	same := k.link.phase == e.to.phase && k.link.since.Equal(e.to.since)
	k.link = e.to
	if same {
		return
	}
	k.lookedAt, k.trouble, k.unreadable = time.Time{}, nil, nil
	k.closing.hurry()
	k.guest.reset(now)
	for i := range k.Jobs {
		j := &k.Jobs[i]
		j.reach.reset(now)
		j.preparing.hurry()
		j.launching.hurry()
		j.cancelling.hurry()
		// By now the id may be another job's, and a submit command may be on this login node.
		j.status.Moved, j.aborted = scheduler.Address{}, false
		if j.stale || j.leaving() {
			j.doubtAt = now
		}
	}
}

// dialFailed means that a browser's connection did not reach the server that was vouched for.
type dialFailed struct{ job int }

func (e dialFailed) apply(k *known, now time.Time, _ *Timing) {
	if r := k.reachOf(e.job); r.verified() {
		r.lose(now)
		k.newsAt = now
		if j := k.job(e.job); j != nil {
			j.doubtAt = now
		}
	}
}

// launched answers opLaunch. With neither field set, it is not known what happened.
type launched struct {
	job     int
	done    bool
	refused *Problem
}

func (e launched) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	k.newsAt = now
	if e.done {
		j.Launched, j.launching, j.askedAt = true, task{}, now
		return
	}
	j.launching.fail(now, t.Retry, t.RetryMax)
	if e.refused != nil && !j.Launched {
		j.release(e.refused)
	}
}

// cancelled answers opCancel.
type cancelled struct {
	job int
	// unlaunched means that the job was never submitted, and now cannot be.
	unlaunched bool
	failure    *Problem
}

func (e cancelled) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	if j.gone() {
		j.MayAppear = j.MayAppear && (e.failure != nil || now.Sub(j.GoneAt) < t.SubmitLate)
		j.cancelling = task{notBefore: now.Add(t.RunningQuery)}
		return
	}
	k.newsAt = now
	switch {
	case e.unlaunched && !j.Launched:
		mark(&j.GoneAt, now)
		j.cancelling = task{}
	case e.failure != nil:
		j.cancelling.fail(now, t.Retry, t.QueuedQuery)
		k.noteTrouble(e.failure)
	default:
		if j.cancelledAt.IsZero() {
			j.doubtAt = now
		}
		j.Launched, j.cancelledAt, j.cancelling = true, now, task{}
	}
}

// noteTrouble keeps what is the scheduler's fault. The connection reports its own.
func (k *known) noteTrouble(p *Problem) {
	if p.Code == schedulerDown || p.Code == schedulerMissing {
		k.trouble = p
	}
}

// probed answers opProbe, which ran over the connection made at since.
type probed struct {
	job     int
	since   time.Time
	way     way
	failure *Problem
}

func (e probed) apply(k *known, now time.Time, t *Timing) {
	r, j := k.reachOf(e.job), k.job(e.job)
	switch {
	case k.link.phase != linkUp || !k.link.since.Equal(e.since) || k.ended():
		r.probing.busy = false
	case e.failure == nil:
		if j != nil && j.WasReady && !r.verified() {
			r.regainedAt = now
		}
		r.way, r.failure, r.probing = e.way, nil, task{notBefore: now.Add(t.AttachedProbe)}
		if j != nil {
			j.WasReady = true
		}
		if j != nil && !j.stale {
			r.probing = task{}
		}
	default:
		if r.failure == nil {
			r.failingAt = now
		}
		r.way, r.failure = way{}, e.failure
		r.probing.fail(now, t.Retry, t.Reach/2)
		if j != nil && e.failure.Code == unguarded && !j.WasReady && !j.Found {
			j.release(e.failure)
		}
	}
}

// inspected answers opInspect.
type inspected struct {
	job   int
	empty bool
}

func (e inspected) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	switch {
	case !e.empty || !j.looksEmpty(now, t):
		j.inspecting.fail(now, t.RunningQuery, 5*t.RunningQuery)
	case j.report.Status == nil && !j.adopted && !j.WasReady:
		j.inspecting, j.vacant = task{}, true
	case j.report.Status == nil && !j.report.SubmitDone && j.Phase == scheduler.Running:
		// The command that is to run the job still waits, as it does while a node boots.
		j.inspecting.fail(now, t.RunningQuery, 5*t.RunningQuery)
	default:
		j.inspecting = task{}
		j.release(NewProblem(emptyAllocation, nil, j.report.SubmitLog))
	}
}

// adopted answers opAdopt.
type adopted struct {
	job  int
	done bool
}

func (e adopted) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	j.adopted, j.vacant = e.done, false
	j.inspecting = task{notBefore: now.Add(t.EmptyWait)}
	k.newsAt = now
}

// closed answers opClose.
type closed struct{ done bool }

func (e closed) apply(k *known, now time.Time, t *Timing) {
	k.Closed = e.done
	k.closing.fail(now, t.RetryMax, 60*t.RetryMax)
}
