package machine

import (
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// mayAppear holds while a job that was given up may yet turn up in the queue, and need a cancel.
func (st *State) mayAppear() bool {
	return slices.ContainsFunc(st.Jobs, func(j Job) bool { return j.MayAppear })
}

// Expired holds for an ending that has been listed for long enough. A batch job's may come at the start of a weekend.
func (st *State) Expired(now time.Time, t *timing.Timing) bool {
	if st.Kind() == KindBatch {
		return now.Sub(st.NoticedAt) > t.KeepFolder
	}
	return now.Sub(st.NoticedAt) > t.KeepEnded
}

// NeedsConnection holds while the cluster is to be dialled for the session's sake.
func (st *State) NeedsConnection() bool { return st.PreflightDone && !st.Ended() || st.mayAppear() }

// AtRest holds once nothing is left to do on the cluster.
func (st *State) AtRest() bool { return st.Ended() && st.Closed && !st.mayAppear() }

// Finished holds once nothing is left to do or to show.
func (st *State) Finished(now time.Time, t *timing.Timing) bool {
	return st.AtRest() && st.Dismissed || st.Ended() && st.Expired(now, t)
}

// Polled holds once this connection has read the current job's folder and asked the scheduler, or there is no job yet.
func (st *State) Polled() bool {
	return !st.PreflightDone || !st.Current().Launched || !st.folderReadAt.IsZero() && !st.Current().queriedAt.IsZero()
}

// Unreachable is the problem of a server that was ready and now does not answer, if that is so.
func (o *Snapshot) Unreachable() *session.Problem {
	switch p := o.Session.Problem; {
	case o.Session.State == session.Unresponsive && o.Current().WasReady:
		return p
	case o.Session.State == session.Reconnecting && p == o.reachability().failure:
		return p
	}
	return nil
}

// ShellProblem is nil if the current job can take a shell.
func (o *Snapshot) ShellProblem() *session.Problem {
	switch j := o.Current(); {
	case o.Ended() || j.Leaving():
		return o.TooLateForShell()
	case j.Phase == scheduler.Suspended:
		return session.ShellSuspended.About(string(o.ID), "")
	case j.Phase == scheduler.Pending || j.report.Status == nil:
		return session.ShellTooEarly.About(string(o.ID), o.Session.Status)
	}
	return nil
}

// QueueStatus is what the scheduler last said of the job.
func (j *Job) QueueStatus() scheduler.Status { return j.status }

// TooLateForShell is the problem of a shell whose job is ending.
func (st *State) TooLateForShell() *session.Problem {
	var why string
	if st.Ended() {
		why = st.Ending.Message
	}
	return session.ShellTooLate.About(string(st.ID), why)
}

// Settled reports whether what is shown rests on what was read over this connection.
func (st *State) Settled() bool {
	if st.Ended() || !st.PreflightDone || st.Connection.Phase != Connected || st.reachability().verified() || st.Kind() != KindAttached && st.Current().unresponsive() {
		return true
	}
	j := st.Current()
	return j != nil && !st.folderReadAt.IsZero() && !j.queriedAt.IsZero() && !j.Leaving() && (!j.WasReady || j.workRuns()) && (j.listed || st.SchedulerProblem != nil)
}

// Overdue holds for a session that is out of reach, and whose last job's time has run out.
func (st *State) Overdue(now time.Time) bool {
	j := st.Current()
	return st.Connection.Phase != Connected && j != nil && !j.deadline().IsZero() && now.After(j.deadline()) && j == st.LastJob()
}
