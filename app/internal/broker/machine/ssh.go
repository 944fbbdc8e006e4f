package machine

import (
	"cmp"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// NotOneJob is nil unless the session has no single job of nbferry's to run a command in.
func (st *State) NotOneJob() *session.Problem {
	switch {
	case st.Kind() == KindAttached:
		return session.ShellAttached.Problem()
	case st.Sweep() != nil:
		return session.SweepNotOneJob.Problem()
	}
	return nil
}

// NeverEntered is why ssh will at no time get into this session, or nil.
func (st *State) NeverEntered() *session.Problem {
	return cmp.Or(st.NotOneJob(), session.EditorsForbidden(st.Cluster))
}

// SSHProblem is why ssh does not get into the session's job now, or nil. It waits for the set-up, as an editor
// would keep the unfinished environment for as long as its server runs.
func (o *Snapshot) SSHProblem(t *timing.Timing) *session.Problem {
	if p := o.NeverEntered(); p != nil {
		return p
	}
	j, id := o.Current(), string(o.ID)
	switch p := o.ShellProblem(); {
	case p != nil && p.Code == session.ShellTooLate:
		return p
	case o.Connection.Phase != Connected && o.PreflightDone:
		return session.SSHOffline.About(id, "")
	case p != nil && p.Code == session.ShellSuspended:
		return p
	case p != nil:
		return session.SSHNotReady.About(id, "")
	case o.Node(t).Certainty != Confirmed:
		return session.SSHOffline.About(id, "")
	case !j.WasReady && j.report.Status.Step != notebook.StepRunning && j.report.Status.Step != notebook.StepServing:
		return session.SSHNotReady.About(id, "")
	case j.hostKeys == nil && j.reachability.server == nil: // The way to its node may need them.
		return session.SSHOffline.About(id, "")
	}
	return nil
}
