package session

import (
	"cmp"
	"slices"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// view is the one place that decides what people see of a session.
func (k *known) view(now time.Time, t *Timing) Session {
	s := Session{
		ID: k.ID, Cluster: k.Cluster.Name, Profile: k.Profile, Request: k.request(), Overridden: k.Overridden, CreatedAt: k.CreatedAt,
		LocalPort: k.LocalPort, Scheduler: k.Scheduler, Attached: k.Attached != nil, StopWanted: k.Stop && !k.ended(),
		Work: k.work(), Gauges: k.gauges(), Alerts: k.lastingAlerts(),
	}
	if j := k.current(); j != nil {
		s.JobID, s.Node, s.Dir, s.StartedAt, s.EndsAt, s.ExitCode = j.ID, j.Node, j.Dir, j.StartedAt, j.deadline(), j.ExitCode
	} else {
		s.Node = k.Attached.Hosts[0]
	}
	if k.ended() {
		s.State, s.Status, s.Ending, s.EndedAt = Ended, k.Ending.Message, k.Ending.Code, k.EndedAt
		s.WasReady = k.Batch == nil && slices.ContainsFunc(k.Jobs, func(j job) bool { return j.WasReady })
		if s.Ending != Stopped && s.Ending != detached && s.Ending != jupyterShutDown && s.Ending != Finished {
			s.Problem = k.Ending
		}
		return s
	}
	s.State, s.Status, s.Problem = k.standing(now, t)
	s.Forwards = k.Forwards
	if j := k.current(); j != nil {
		s.Busy = !j.leaving() && j.report.Status != nil && j.report.Status.Busy
		s.LeavesReservation = k.renewable() && k.renewalOf(j, nil).Unreserved
		if j.report.Status != nil {
			s.GPUs = j.report.Status.GPUs
		}
		if j.Number == 1 && !j.WasReady {
			s.Estimate = k.estimate.Status
		}
		if s.State == Queued {
			s.Reason, s.ExpectedStart = j.status.Reason, j.status.ExpectedStart
			// The scheduler takes a while to give a queued job a time of its own.
			if s.ExpectedStart.IsZero() && j.Number == 1 && k.estimate.ExpectedStart.After(now) {
				s.ExpectedStart = k.estimate.ExpectedStart
			}
		}
		if next := k.successor(); next != nil {
			s.Renewal = &Renewal{JobID: next.ID, Request: k.requestOf(next)}
			s.Renewal.State, s.Renewal.Status = next.standing()
			if j.saving() && k.Switch {
				s.Renewal.Status = i18n.Text("tabsave.switching")
			}
		}
	}
	s.Alerts = append(k.alerts(s, now, t), s.Alerts...)
	return s
}

// standing weighs the user's wish, the connection and the job, for a session that has not ended.
func (k *known) standing(now time.Time, t *Timing) (State, string, *Problem) {
	switch {
	case k.downloading:
		return Submitting, i18n.Text("session.downloading"), nil
	case !k.Cleared:
		return Connecting, i18n.With("session.signing-in", i18n.Args{"Subject": k.Cluster.Name}), nil
	case k.link.phase != linkUp:
		return k.offline(now)
	case k.Attached == nil && k.current().saving() && (k.Stop || k.current().Dropped):
		return Stopping, i18n.Text("tabsave.stopping"), nil
	case k.Attached == nil && k.current().unresponsive():
		p := problem(jupyterFrozen)
		return Unresponsive, p.Message, p
	case k.target().verified() && k.Attached == nil && k.current().Phase == scheduler.Unknown:
		return Ready, i18n.Text("session.ready") + " " + i18n.Text("session.unknown-phase"), nil
	case k.target().verified():
		return Ready, i18n.Text("session.ready"), nil
	}
	wrong := cmp.Or(k.unreadable, k.trouble)
	if wrong != nil && wrong.Code == connectionLost {
		wrong = nil
	}
	if k.target().hopeless(now, t) {
		wrong = k.target().failure
	}
	j := k.current()
	if j == nil {
		return Reconnecting, i18n.Text("session.reaching"), wrong
	}
	state, status := j.standing()
	if k.Batch != nil && state == Reconnecting {
		status = i18n.Text("batch.finding")
	}
	return state, status, wrong
}

func (k *known) offline(now time.Time) (State, string, *Problem) {
	why := k.link.failure
	switch {
	case k.link.phase == linkDown && k.Stop:
		return Reconnecting, i18n.Text("session.stop-waits"), why
	case k.link.phase == linkDown:
		return Reconnecting, i18n.Text("session.reconnecting"), why
	case k.Stop:
		return NeedsSignIn, problem(stopUndelivered).Message, cmp.Or(why, problemAbout(stopUndelivered, string(k.ID), ""))
	case k.overdue(now):
		return NeedsSignIn, i18n.Text("session.probably-over"), why
	}
	return NeedsSignIn, i18n.Text("session.needs-sign-in"), why
}

// overdue holds for a session that is out of reach, and whose last job's time has run out.
func (k *known) overdue(now time.Time) bool {
	j := k.current()
	return k.link.phase != linkUp && j != nil && !j.deadline().IsZero() && now.After(j.deadline()) && j.Number == k.Jobs[len(k.Jobs)-1].Number
}

// standing is where the job stands, given a working connection.
func (j *job) standing() (State, string) {
	status := j.report.Status
	switch {
	case j.Release != nil && j.Release.Code == Stopped:
		return Stopping, i18n.Text("session.stopping")
	case j.leaving():
		return Stopping, i18n.Text("session.ending")
	case j.unresponsive():
		return Unresponsive, problem(jupyterFrozen).Message
	case j.reach.verified():
		return Ready, i18n.Text("session.ready")
	case j.Phase == scheduler.Suspended:
		return Suspended, i18n.Text("session.suspended")
	case j.Phase == scheduler.Pending:
		return Queued, waitStatus(j.status)
	case j.works():
		return Running, i18n.Text("batch.running")
	case j.WasReady && j.Phase == scheduler.Unknown:
		return Reconnecting, i18n.Text("session.unknown-phase")
	case j.WasReady:
		return Reconnecting, i18n.Text("session.reaching")
	case j.Phase == "" && j.Preflight == preflightDownload:
		return Submitting, i18n.Text("session.downloading")
	case j.Phase == "":
		return Submitting, i18n.Text("session.submitting")
	case j.Phase == scheduler.Unknown && status == nil:
		return Queued, i18n.Text("session.unknown-phase")
	case status == nil:
		return Starting, i18n.Text("step.node")
	}
	id := i18n.ID("step." + status.Step)
	if !i18n.Has(id) {
		id = i18n.ID("step." + notebook.StepSetup)
	}
	return Starting, i18n.With(id, i18n.Args{"Subject": status.Subject})
}

// unresponsive holds for a job that runs, and whose Jupyter does not answer. Nothing is done about it: a cell may be at work.
func (j *job) unresponsive() bool { return j.frozen && !j.leaving() && j.Phase != scheduler.Suspended }

// settled reports whether what is shown rests on this connection's own news.
func (k *known) settled() bool {
	if k.ended() || !k.Cleared || k.link.phase != linkUp || k.target().verified() || k.Attached == nil && k.current().unresponsive() {
		return true
	}
	j := k.current()
	return j != nil && !k.lookedAt.IsZero() && !j.askedAt.IsZero() && !j.leaving() && (!j.WasReady || j.works()) && (j.listed || k.trouble != nil)
}

func waitStatus(s scheduler.Status) string {
	wait := cmp.Or(s.Wait, scheduler.WaitUndecided)
	if wait == scheduler.WaitOther {
		// The catalogue keeps that key for plurals.
		wait = "unexplained"
	}
	return i18n.With(i18n.ID("wait."+wait), i18n.Args{"Subject": printable(s.Reason)})
}
