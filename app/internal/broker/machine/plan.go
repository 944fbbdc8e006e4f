package machine

import (
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// plan returns the effects that are due, and marks them as under way.
func (st *State) plan(now time.Time, t *timing.Timing) []Effect {
	if st.Connection.Phase != Connected || !st.PreflightDone {
		return nil
	}
	if st.Ended() && !st.Closed && st.closing.begin(now) {
		return []Effect{st.effect(OpClose, nil)}
	}
	if st.Kind() == KindAttached && !st.Ended() {
		if st.Token != "" && !st.folderReadAt.IsZero() && st.attachedServer.probing.begin(now) {
			return []Effect{st.effect(OpProbe, nil)}
		}
		return nil
	}
	var effects []Effect
	for i := range st.Jobs {
		if op := st.nextOp(&st.Jobs[i], now, t); op != "" {
			effects = append(effects, st.effect(op, &st.Jobs[i]))
		}
	}
	return effects
}

func (st *State) nextOp(j *Job, now time.Time, t *timing.Timing) Op {
	switch {
	case j.MayAppear && j.cancelling.begin(now):
		return OpCancel
	case st.lacksExitCode(j) && j.readingOutcome.begin(now):
		return OpReadOutcome
	case j.Gone() || j.launching.busy:
	case j.needsAbort(now, t) && j.cancelling.begin(now):
		j.aborted = true
		return OpAbort
	case j.needsCancel(now, t):
		if j.cancelling.begin(now) {
			return OpCancel
		}
	case j.Leaving():
	case !j.Launched && j.Preflight != "":
		if j.preparing.begin(now) {
			return map[preflight]Op{preflightCheck: OpPreflight, preflightDownload: OpDownload}[j.Preflight]
		}
	case !j.Launched:
		if st.notLaunched(j) && j.launching.begin(now) {
			j.LaunchAttempted = true
			return OpLaunch
		}
	case st.beginSave(j, now, t):
		return OpSave
	case st.canProbe(j, t) && j.reachability.probing.begin(now):
		return OpProbe
	case j.looksEmpty(now, t) && j.inspecting.begin(now):
		if j.allocationEmpty {
			return OpAdopt
		}
		return OpInspect
	case j.needsReservationEnd(now, t) && j.readingReservation.begin(now):
		return OpReadReservation
	}
	return ""
}

// notLaunched holds for a job that is known not to be launched. After a launch whose reply was lost, only the folder can say.
func (st *State) notLaunched(j *Job) bool {
	return !j.Launched && !j.launching.busy && (!j.LaunchAttempted || j.readAt.After(timing.Later(j.launching.notBefore, st.Connection.Since)))
}

// needsCancel holds for a job that is to go, until the scheduler has taken a
// cancel, and again each time that it then lists the job as live.
func (j *Job) needsCancel(now time.Time, t *timing.Timing) bool {
	// A job releases itself, unless the scheduler was down just then.
	lingering := j.exit() != "" && j.listed && j.statusAt.Sub(j.exitAt) > t.OutputLag && now.After(j.exitAt)
	if j.Phase == scheduler.Finishing {
		return j.slowToFinish(now, t) && j.cancelledAt.IsZero()
	}
	if j.CancelReason == nil && j.report.StopCause == "" && !lingering {
		return false
	}
	return j.cancelledAt.IsZero() || j.listed && j.statusAt.After(j.cancelledAt)
}

// AwaitsFirstCancel holds for a job that is to go, until a cancel has been taken or has failed.
func (j *Job) AwaitsFirstCancel() bool {
	return j.CancelReason != nil && !j.Gone() && j.Phase != scheduler.Finishing && j.cancelledAt.IsZero() && j.cancelling.failures == 0
}

// needsAbort holds for a job that is to go, while its submit command has yet to answer and so could still make it.
func (j *Job) needsAbort(now time.Time, t *timing.Timing) bool {
	waiting := j.report.Launched && !j.report.SubmitDone && j.Phase == ""
	return j.CancelReason != nil && waiting && !j.aborted && now.Sub(j.launchedAt()) >= t.SubmitAbort
}

// canProbe holds only while the job is known to be alive, as its port may be someone else's afterwards.
// A job that cannot write its status cannot say that Jupyter has frozen, so that one is probed again and again.
func (st *State) canProbe(j *Job, t *timing.Timing) bool {
	if j.reachability.server == nil || j.reachability.verified() && !j.stale || j.frozen || st.Token == "" || j.readAt.Before(st.Connection.Since) || j.Phase == scheduler.Suspended {
		return false
	}
	return j.heartbeatWithin(t.Stale) || j.listed && j.Phase == scheduler.Running && j.statusAt.After(j.reachability.lostAt)
}

// looksEmpty holds for an interactive job that has its nodes and gives no sign of using them.
func (j *Job) looksEmpty(now time.Time, t *timing.Timing) bool {
	if !j.report.Interactive || !j.listed || j.Phase != scheduler.Running || j.reachability.verified() || !j.readAt.After(j.runningAt) {
		return false
	}
	if j.report.Status != nil {
		return j.stale
	}
	// The scheduler gets the time to end an allocation that nobody took, rather than a notebook in it.
	return j.report.SubmitDone && !j.adopted && now.Sub(j.StartedAt) >= t.EmptyWait || now.Sub(j.runningAt) >= t.EmptyWait
}

// maxSaveConnections keeps a connection that drops again and again from putting a stop off for ever.
const maxSaveConnections = 3

// A tabSave is the chance that a job's open tabs get to save before the job is cancelled. It is not stored:
// the request to end the job is, and a broker that starts again with that gives them another chance.
type tabSave struct {
	// connectedAt is when the connection was made over which the cancel has waited since wantedAt.
	connectedAt, wantedAt time.Time
	connections           int
	sentAt                time.Time
	answered              bool
	// stopCause has the job end itself after the save, in case this computer is gone by then. A switch has
	// none, as the old job stays if its renewal is lost meanwhile.
	stopCause session.Code
}

// userCancelReason is why the user wants a job gone, or nil. inUse is set for the job that the session's URL leads to.
func (st *State) userCancelReason(j *Job, inUse bool) *session.Problem {
	switch next := st.Successor(); {
	case j.Gone() || j.CancelReason != nil:
	case st.Stop || j.StopRequested:
		return session.Stopped.Problem()
	case inUse && st.Switch && next != nil && next.reachability.verified():
		return session.Replaced.Problem()
	}
	return nil
}

// mayHaveTabs holds for a Jupyter that could take a save, or might for all that this connection has shown.
func (st *State) mayHaveTabs(j *Job) bool {
	if st.Kind() == KindBatch || !j.Launched || j.Leaving() || j.frozen || j.Phase == scheduler.Suspended {
		return false
	}
	// A job that was never ready here may have been opened from another computer.
	return j.WasReady || st.folderReadAt.IsZero() || j.report.Status != nil && j.report.Status.Step == notebook.StepServing
}

// waitsForTabs begins or goes on with the wait before the current job's cancel, and reports whether that lasts.
func (st *State) waitsForTabs(j *Job, now time.Time, t *timing.Timing) bool {
	s := &j.tabSave
	switch {
	case s.answered || !st.mayHaveTabs(j):
		return false
	case st.Connection.Phase != Connected:
		// Nor could the job be cancelled.
		return true
	case !s.connectedAt.Equal(st.Connection.Since):
		*s = tabSave{connectedAt: st.Connection.Since, wantedAt: now, connections: s.connections + 1}
	}
	switch failure := j.reachability.failure; {
	case s.connections > maxSaveConnections:
		return false
	case !s.sentAt.IsZero():
		return now.Sub(s.sentAt) < t.Save
	case j.reachability.verified():
		return now.Sub(s.wantedAt) < t.SaveReach+t.TabReturn+t.Tick
	case failure != nil && failure.Code != session.ConnectionLost:
		return false
	}
	return now.Sub(s.wantedAt) < t.SaveReach
}

// SavingTabs holds while the job's cancel waits for its tabs.
func (j *Job) SavingTabs() bool { return !j.tabSave.wantedAt.IsZero() && !j.Leaving() }

// beginSave reports whether the job's tabs are to be asked now, and then notes that they were.
func (st *State) beginSave(j *Job, now time.Time, t *timing.Timing) bool {
	if j != st.Current() || !st.mayHaveTabs(j) || !j.reachability.verified() || now.Sub(j.reachability.regainedAt) < t.TabReturn {
		return false
	}
	if j.SavingTabs() {
		if (st.Stop || j.StopRequested) && j.tabSave.stopCause == "" {
			// A save that is under way for a switch has told the job nothing.
			j.tabSave.stopCause, j.tabSave.sentAt = session.Stopped, time.Time{}
		}
		return setOnce(&j.tabSave.sentAt, now)
	}
	// A deadline that has moved, as when the site gave the job more time, gets a save of its own.
	deadline := j.deadline()
	due := !deadline.IsZero() && deadline.Sub(now) <= t.SaveAhead && !deadline.Equal(j.savedFor)
	if due {
		j.savedFor = deadline
	}
	return due
}

// TabsSaved answers the OpSave that was sent at SentAt, whatever came of it. That is zero for the one before a deadline.
type TabsSaved struct {
	Job    int
	SentAt time.Time
	// Lost is set if the connection ended under it, so that the next one is to try again.
	Lost bool
}

func (e TabsSaved) apply(st *State, now time.Time, _ *timing.Timing) {
	if s := &st.Job(e.Job).tabSave; !e.Lost && !e.SentAt.IsZero() && e.SentAt.Equal(s.sentAt) {
		s.answered, st.changedAt = true, now
	}
}
