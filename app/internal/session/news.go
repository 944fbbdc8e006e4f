package session

import (
	"cmp"
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// looked is a read of the session's folder that began at began, or its failure.
type looked struct {
	began   time.Time
	folder  notebook.Folder
	failure *Problem
}

func (e looked) apply(k *known, now time.Time, t *Timing) {
	k.lookedAt, k.unreadable = now, e.failure
	if e.failure != nil || k.ended() {
		return
	}
	k.takeToken(e.folder.Token)
	if k.Attached != nil {
		k.Stop = k.Stop || e.folder.Closed || k.token == ""
		return
	}
	for number, report := range e.folder.Jobs {
		switch j := k.job(number); {
		case !report.Launched:
		case j == nil:
			k.Jobs = append(k.Jobs, foundJob(number, now))
		case !j.Tried && number > 1:
			// Another computer has used a number that never left this one.
			*j = foundJob(number, now)
		}
	}
	slices.SortFunc(k.Jobs, func(a, b job) int { return a.Number - b.Number })
	for i := range k.Jobs {
		j := &k.Jobs[i]
		report := e.folder.Jobs[j.Number]
		// Of two computers that renew at once, only one gets its request submitted.
		if report.Request != nil && !sameRequest(*report.Request, k.submitted(j)) {
			j.Request, j.Batch, j.Unreserved = report.Request, false, false
		}
		if j.Ending == nil && j.read(report, e.began, now, t) {
			k.newsAt = now
		}
	}
}

func foundJob(number int, now time.Time) job {
	return job{Number: number, PlannedAt: now, Found: true, Tried: true, Launched: true}
}

// read takes in the job's folder, and reports whether it held news.
func (j *job) read(r notebook.Report, began, now time.Time, t *Timing) bool {
	before := j.report
	if r.Status != nil {
		j.beatAt = began.Add(-r.Status.Silence)
		j.LastingNotes = slices.DeleteFunc(slices.Clone(r.Notes), func(n notebook.Note) bool { return !n.Kind.OutlastsJob() })
	} else {
		// The user may have deleted the folder under a running job.
		r.Status = before.Status
	}
	if !r.Full {
		r.Submission = before.Submission
	}
	j.report, j.readAt, j.readInFull = r, began, j.readInFull || r.Full
	if r.Launched {
		j.Tried, j.Launched = true, true
	}
	if r.Full && r.Status != nil {
		j.hostKeys = append([]string{}, r.HostKeys...)
	}
	if r.Server != nil {
		j.reach.server = r.Server
	}

	doubt := r.SubmitDone && mark(&j.submitDoneAt, now) || r.StopCause != before.StopCause
	if r.Submission.ID != "" && j.Phase == "" {
		j.ID, j.Phase, doubt = r.Submission.ID, scheduler.Pending, true
	}
	if sentTo := r.Submission.Cluster; sentTo != "" && sentTo != j.SentTo {
		j.SentTo, doubt = sentTo, true
	}
	if r.Status != nil && j.readStatus(now, t) {
		doubt = true
	}
	j.readUsage()
	if doubt {
		j.doubtAt = now
	}
	return doubt || r.Status != nil && (before.Status == nil || before.Status.Step != r.Status.Step)
}

// readStatus reports whether the job's own account calls for the scheduler's.
func (j *job) readStatus(now time.Time, t *Timing) (doubt bool) {
	status := j.report.Status
	j.ID, j.Node, j.Dir = cmp.Or(j.ID, status.JobID), cmp.Or(status.Node, j.Node), cmp.Or(status.Dir, j.Dir)
	if j.Phase == "" || j.Phase == scheduler.Pending && j.runningAt.IsZero() {
		j.Phase, j.runningAt, doubt = scheduler.Running, now, true
	}
	if status.Exit != "" && mark(&j.exitAt, now) {
		doubt = true
	}
	j.readWork(*status)
	stale := status.Exit == "" && !j.beating(t.Stale)
	if stale != j.stale && (status.Step == notebook.StepServing || status.Step == notebook.StepRunning) {
		doubt = true
		if stale {
			j.reach.lose(now)
		}
	}
	j.stale, j.frozen = stale, !stale && status.Exit == "" && status.Unanswered >= t.Frozen
	if j.Found && status.Step == notebook.StepServing {
		j.WasReady = true
	}
	return doubt
}

// queried is the scheduler's answer, or its failure, for the named jobs.
type queried struct {
	began   time.Time
	names   []string
	jobs    map[string]scheduler.Status
	failure *Problem
}

func (e queried) apply(k *known, now time.Time, _ *Timing) {
	k.trouble = nil
	if e.failure != nil {
		k.noteTrouble(e.failure)
	}
	for i := range k.Jobs {
		j := &k.Jobs[i]
		name := k.ref(j).Name()
		if j.gone() || !slices.Contains(e.names, name) {
			continue
		}
		j.askedAt = now
		if e.failure != nil {
			continue
		}
		before, movedBefore := j.Phase, j.status.Moved
		j.status, j.listed = e.jobs[name]
		j.statusAt = e.began
		if j.listed {
			j.takeStatus(now)
		}
		if j.status.Moved.ID != "" && j.status.Moved != movedBefore {
			// A cancel that went to its old name did nothing.
			j.cancelledAt = time.Time{}
		}
		if j.Phase != before {
			k.newsAt = now
		}
	}
}

// clockSlack is there because times come in whole seconds and a little late, which must not look like a change.
const clockSlack = 10 * time.Second

func (j *job) takeStatus(now time.Time) {
	s := j.status
	j.ID, j.Verdict, j.everListed = s.ID, cmp.Or(s.Ending, j.Verdict), true
	if s.Phase != scheduler.Finishing {
		j.finishingAt = time.Time{}
	}
	// The job may have begun while the answer was on its way.
	if s.Phase != scheduler.Pending || j.statusAt.After(j.runningAt) {
		j.Phase = s.Phase
	}
	switch s.Phase {
	case scheduler.Running:
		mark(&j.runningAt, now)
		j.Node = cmp.Or(j.Node, s.Node)
		if s.Reservation == "" {
			j.ReservationEndsAt = time.Time{}
		}
		if ends := now.Add(s.Left).Truncate(time.Second); s.Limit > 0 && ends.Sub(j.EndsAt).Abs() > clockSlack {
			j.StartedAt, j.EndsAt = ends.Add(-s.Limit), ends
		}
	case scheduler.Finishing:
		if mark(&j.finishingAt, now) {
			j.doubtAt = later(j.doubtAt, j.statusAt.Add(-time.Nanosecond))
		}
	default:
	}
}
