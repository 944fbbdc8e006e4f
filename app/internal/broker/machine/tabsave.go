package machine

import (
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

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
