package machine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// alerts keep their words for as long as they hold, so that each is announced once.
func (st *State) alerts(s session.Session, now time.Time, t *timing.Timing) []session.Alert {
	var alerts []session.Alert
	add := func(kind session.AlertKind, subject string) {
		alerts = append(alerts, newAlert(kind, subject))
	}
	if s.State == session.NeedsSignIn {
		alerts = append(alerts, session.Alert{Kind: session.AlertSignIn, Message: s.Status})
	}
	if st.Stop {
		return alerts
	}
	if st.OnLoginNode {
		add(session.AlertLoginNode, "")
	}
	if st.LostPort != 0 {
		add(session.AlertPortChanged, strconv.Itoa(st.LostPort))
	}
	j := st.Current()
	if j == nil || j.Leaving() {
		return alerts
	}
	if s.State == session.Unresponsive {
		add(session.AlertUnresponsive, "")
	}
	switch left := j.deadline().Sub(now); {
	case j.deadline().IsZero() || left <= 0 || j.Phase != scheduler.Running || !j.WasReady || st.Kind() == KindBatch:
	case left <= t.TimeCritical:
		add(session.AlertTimeCritical, i18n.Duration(t.TimeCritical))
	case left <= t.TimeLow && j.cutShort():
		alerts = append(alerts, session.Alert{Kind: session.AlertTimeLow, Message: i18n.With("alert.reservation-low", i18n.Args{"Subject": i18n.Duration(t.TimeLow)})})
	case left <= t.TimeLow && j.EndsAt.Sub(j.StartedAt) > t.TimeLow:
		add(session.AlertTimeLow, i18n.Duration(t.TimeLow))
	}
	if status := j.report.Status; status != nil && s.State == session.Ready {
		switch limit := time.Duration(s.Request.IdleStop); {
		case limit > 0 && status.Idle >= limit-min(t.IdleWarning, limit/2):
			add(session.AlertIdleStopSoon, i18n.Duration(limit))
		case status.Idle >= t.Idle:
			add(session.AlertIdle, i18n.Duration(t.Idle))
		}
	}
	alerts = append(alerts, st.usageAlerts(t)...)
	if j.report.Disk != "" && j.report.Status != nil {
		add(session.AlertKind(j.report.Disk), j.report.Status.Dir)
	}
	switch last := st.LastJob(); {
	case s.Renewal != nil && s.Renewal.State == session.Ready && !st.Switch:
		add(session.AlertRenewalReady, "")
	case last.Number > j.Number && last.Ending != nil && !last.renewalCancelled():
		add(session.AlertRenewalFailed, last.Ending.Message)
	}
	for _, note := range j.report.Notes {
		if !note.Kind.OutlastsJob() {
			alerts = append(alerts, alertOf(note))
		}
	}
	return alerts
}

// lastingAlerts has one for each kind of note that any of the session's jobs has left.
func (st *State) lastingAlerts() (alerts []session.Alert) {
	for _, kind := range notebook.NoteKinds {
		all := notebook.Note{Kind: kind}
		for _, j := range st.Jobs {
			if i := slices.IndexFunc(j.LastingNotes, func(n notebook.Note) bool { return n.Kind == kind }); i >= 0 {
				all.Subjects = append(all.Subjects, j.LastingNotes[i].Subjects...)
			}
		}
		if len(all.Subjects) > 0 {
			alerts = append(alerts, alertOf(all))
		}
	}
	return alerts
}

func alertOf(note notebook.Note) session.Alert {
	return newAlert(session.AlertKind(note.Kind), session.CleanDetail(strings.Join(note.Subjects, ", ")))
}

func newAlert(kind session.AlertKind, subject string) session.Alert {
	return session.Alert{Kind: kind, Message: i18n.With(i18n.ID("alert."+kind), i18n.Args{"Subject": subject})}
}
