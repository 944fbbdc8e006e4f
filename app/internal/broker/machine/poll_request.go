package machine

import (
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A PollRequest is what a session wants of its cluster's shared poll. A zero time means never.
type PollRequest struct {
	ReadAt time.Time
	// Full asks for the jobs' output as well.
	Full bool
	// Starting are the jobs whose Jupyter is about to answer, which the read waits for on the cluster.
	Starting []notebook.Job
	QueryAt  time.Time
	// Jobs are those to ask the scheduler about, and Names their names.
	Jobs      []notebook.Tracked
	Names     []string
	Scheduler settings.Scheduler
}

// PollRequest is empty for a session that has nothing to poll, or no connection.
func (st *State) PollRequest(t *timing.Timing) PollRequest {
	if st.Ended() || !st.PreflightDone || st.Connection.Phase != Connected {
		return PollRequest{}
	}
	p := PollRequest{Scheduler: settings.Scheduler(st.Scheduler.Kind().Name)}
	allSteady, attempted := true, st.Kind() == KindAttached
	for i := range st.Jobs {
		j := &st.Jobs[i]
		if j.Ending != nil || !j.LaunchAttempted || j.launching.busy {
			continue
		}
		attempted = true
		steady := j.reachability.verified() || j.workRuns()
		allSteady = allSteady && steady
		submitUnread := !j.report.SubmitDone && j.report.Submission.ID == ""
		p.Full = p.Full || submitUnread || j.Leaving() || j.Phase != scheduler.Pending && !steady || j.workRuns() && j.hostKeys == nil
		p.Full = p.Full || j.Discovered && !j.readInFull
		if s := j.report.Status; s != nil && s.Step == notebook.StepJupyter && !j.Leaving() && st.folderProblem == nil {
			p.Starting = append(p.Starting, st.Ref(j))
		}
		if !j.Gone() && j.Launched {
			p.Jobs, p.Names = append(p.Jobs, st.tracked(j)), append(p.Names, st.Ref(j).Name())
			p.QueryAt = timing.Sooner(p.QueryAt, j.queryAt(st.Connection.Since, t))
		}
	}
	switch {
	case !attempted:
	case st.folderReadAt.IsZero():
		p.ReadAt = st.Connection.Since
	case allSteady:
		p.ReadAt = st.folderReadAt.Add(t.SlowPoll)
	default:
		p.ReadAt = st.folderReadAt.Add(timing.Clamp(st.folderReadAt.Sub(st.changedAt)/16, t.FastPoll, t.SlowPoll))
		if len(p.Starting) > 0 {
			p.ReadAt = p.ReadAt.Add(-t.FastPoll)
		}
	}
	return p
}

// queryAt asks soon after a change, and then ever less often until the job has settled.
func (j *Job) queryAt(connected time.Time, t *timing.Timing) time.Time {
	routine := t.QueuedQuery
	if j.Phase == scheduler.Running {
		routine = t.RunningQuery
	}
	wait := routine
	switch since := j.queriedAt.Sub(j.recheckRequestedAt); {
	case j.queriedAt.IsZero():
		return connected
	case since <= 0:
		return j.recheckRequestedAt.Add(t.Recheck)
	case j.Leaving() || !j.listed && !j.recheckRequestedAt.IsZero():
		wait = timing.Clamp(since, t.Recheck, t.QueuedQuery)
	case j.status.Wait == scheduler.WaitUndecided || j.statusAt.Before(j.recheckRequestedAt) || j.Phase == scheduler.Running && !j.reachability.verified() && !j.workRuns() && j.WasReady:
		wait = timing.Clamp(3*min(since, routine), t.Recheck, routine)
	}
	return j.queriedAt.Add(wait)
}
