package session

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// An Alert is shown on the session's card for as long as it holds, and as one
// notification when it first appears.
type Alert struct {
	Kind    AlertKind `json:"kind"`
	Message string    `json:"message"`
}

// AlertKind is the stable name of an Alert.
type AlertKind string

// The alerts, with the action that each offers. Others are made from a notebook.NoteKind.
const (
	AlertSignIn        AlertKind = "sign-in"        // Open, which signs in
	AlertTimeLow       AlertKind = "time-low"       // 15 minutes left: Renew
	AlertTimeCritical  AlertKind = "time-critical"  // 2 minutes left: Renew
	AlertIdle          AlertKind = "idle"           // Stop
	AlertIdleStopSoon  AlertKind = "idle-stop-soon" // Open
	AlertLoginNode     AlertKind = "login-node"     // Stop
	AlertPortChanged   AlertKind = "port-changed"   // Open
	AlertUnresponsive  AlertKind = "unresponsive"   // none: the user waits, or stops it
	AlertRenewalReady  AlertKind = "renewal-ready"  // Renew with Switch
	AlertRenewalFailed AlertKind = "renewal-failed" // Renew
)

// IsNote reports whether the alert only tells what the job did or found, and so needs no answer.
func (kind AlertKind) IsNote() bool {
	return slices.Contains(notebook.NoteKinds, notebook.NoteKind(kind))
}

// alerts keep their words for as long as they hold, so that each is announced once.
func (k *known) alerts(s Session, now time.Time, t *Timing) []Alert {
	var alerts []Alert
	add := func(kind AlertKind, subject string) {
		alerts = append(alerts, Alert{kind, i18n.With(i18n.ID("alert."+kind), i18n.Args{"Subject": subject})})
	}
	if s.State == NeedsSignIn {
		alerts = append(alerts, Alert{AlertSignIn, s.Status})
	}
	if k.Stop {
		return alerts
	}
	if k.OnLoginNode {
		add(AlertLoginNode, "")
	}
	if k.LostPort != 0 {
		add(AlertPortChanged, strconv.Itoa(k.LostPort))
	}
	j := k.current()
	if j == nil || j.leaving() {
		return alerts
	}
	if s.State == Unresponsive {
		add(AlertUnresponsive, "")
	}
	switch left := j.deadline().Sub(now); {
	case j.deadline().IsZero() || left <= 0 || j.Phase != scheduler.Running || !j.WasReady || k.Batch != nil:
	case left <= t.TimeCritical:
		add(AlertTimeCritical, i18n.Duration(t.TimeCritical))
	case left <= t.TimeLow && j.cutShort():
		alerts = append(alerts, Alert{AlertTimeLow, i18n.With("alert.reservation-low", i18n.Args{"Subject": i18n.Duration(t.TimeLow)})})
	case left <= t.TimeLow && j.EndsAt.Sub(j.StartedAt) > t.TimeLow:
		add(AlertTimeLow, i18n.Duration(t.TimeLow))
	}
	if status := j.report.Status; status != nil && s.State == Ready {
		switch limit := time.Duration(s.Request.IdleStop); {
		case limit > 0 && status.Idle >= limit-min(t.IdleWarning, limit/2):
			add(AlertIdleStopSoon, i18n.Duration(limit))
		case status.Idle >= t.Idle:
			add(AlertIdle, i18n.Duration(t.Idle))
		}
	}
	alerts = append(alerts, k.usageAlerts(t)...)
	alerts = append(alerts, j.diskAlerts()...)
	switch last := k.Jobs[len(k.Jobs)-1]; {
	case s.Renewal != nil && s.Renewal.State == Ready && !k.Switch:
		add(AlertRenewalReady, "")
	case last.Number > j.Number && last.Ending != nil && !last.takenBack():
		add(AlertRenewalFailed, last.Ending.Message)
	}
	for _, note := range j.report.Notes {
		if !note.Kind.OutlastsJob() {
			alerts = append(alerts, alertOf(note))
		}
	}
	return alerts
}

// lastingAlerts has one for each kind of note that any of the session's jobs has left.
func (k *known) lastingAlerts() (alerts []Alert) {
	for _, kind := range notebook.NoteKinds {
		all := notebook.Note{Kind: kind}
		for _, j := range k.Jobs {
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

func alertOf(note notebook.Note) Alert {
	return Alert{AlertKind(note.Kind), i18n.With(i18n.ID("alert."+note.Kind), i18n.Args{"Subject": printable(strings.Join(note.Subjects, ", "))})}
}
