// Package status reads a session in the same way for the main screen, the tray and notifications: its name, its
// state, its alerts and its place in the list. It knows nothing of Fyne.
package status

import (
	"cmp"
	"slices"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// Recent is how long after a click or an ending the user is taken to be still watching.
const Recent = 2 * time.Minute

// Name is what a session is called on its row and in notifications.
func Name(s session.Session) string { return msg.OnCluster(ShortName(s), s.Cluster) }

func ShortName(s session.Session) string {
	switch {
	case s.Attached:
		return msg.Text("row.attached")
	case s.BuildsShared():
		return msg.WithValue("row.shared-build", s.Profile)
	case s.Work != nil:
		return i18n.Clip(s.Work.Title(), 40)
	}
	return cmp.Or(s.Profile, s.Words().Text("gui.row.unnamed"))
}

func Place(s session.Session) string {
	if s.JobID != "" && s.Node != "" {
		return msg.With("row.job-on-node", i18n.Args{"Job": s.JobID, "Node": s.Node})
	}
	return i18n.Join(msg.Dot, msg.IfValue("row.job", s.JobID), s.Node)
}

func TimeLeft(s session.Session) string { return s.TimeLeft(time.Now()) }

// Starting reports whether a session is on its way to being ready for the first time.
func Starting(s session.Session) bool {
	onTheWay := s.State == session.Submitting || s.State == session.Queued || s.State == session.Starting
	return !s.Attached && (onTheWay || s.State == session.Connecting && s.JobID == "")
}

// HasPage is false for a session that is for an editor alone.
func HasPage(s session.Session) bool { return s.Request.App().Traits().Page }

// Enterable reports whether an editor would not have to wait for the session's job.
func Enterable(s session.Session) bool {
	return !s.StopWanted && (s.State == session.Ready || s.State == session.Running || s.State == session.Unresponsive)
}

// Held reports whether a start is kept from the queue by its project's question.
func Held(s *session.Session) bool {
	return s.Project != nil && s.Project.Question.HoldsStart() && s.State == session.Connecting && Starting(*s) && !s.StopWanted
}

// Line is the session's status, unless its state, problem or an alert says the same.
func Line(s session.Session) string {
	repeated := msg.Sentence(s.Status) == msg.Sentence(s.State.Label()) ||
		s.Problem != nil && msg.Sentence(s.Status) == msg.Sentence(s.Problem.Message) ||
		slices.ContainsFunc(s.Alerts, func(a session.Alert) bool { return msg.Sentence(a.Message) == msg.Sentence(s.Status) })
	return i18n.When(!repeated, msg.Printable(s.Status))
}

// StartLabel speaks of a notebook only where there will be one.
func StartLabel(r notebook.Request) string {
	return msg.IfElse(r.App().Traits().Page, msg.Text("launcher.start"), msg.Text("launcher.start-job"))
}

func StopLabel(s session.Session) string {
	switch {
	case s.Attached:
		return msg.Text("row.detach")
	case Starting(s):
		return msg.Text("cancel")
	}
	return msg.Text("row.stop")
}

// Failed reports whether a session has a problem that the user did not cause by stopping it.
func Failed(s session.Session) bool {
	return s.Problem != nil && !s.StopWanted && !msg.Cancelled(s.Problem)
}

// Offline reports whether there is no connection to the session's cluster.
func Offline(s session.Session) bool {
	return s.State == session.Connecting || s.State == session.Reconnecting || s.State == session.NeedsSignIn
}

// Warnings are the alerts that call for the user's attention.
func Warnings(s session.Session) []session.Alert {
	return slices.DeleteFunc(slices.Clone(s.Alerts), func(alert session.Alert) bool { return alert.Kind.IsNote() })
}

// OfProject reports whether an alert is about a session's project, which others may share.
func OfProject(kind session.AlertKind) bool {
	return kind == session.AlertProjectQuestion || kind == session.AlertProjectConflict || kind == session.AlertProjectFailed
}

func HasAlert(s session.Session, kind session.AlertKind) bool {
	return slices.ContainsFunc(s.Alerts, func(alert session.Alert) bool { return alert.Kind == kind })
}

func IDs(sessions []session.Session) []session.ID {
	ids := make([]session.ID, len(sessions))
	for i, s := range sessions {
		ids[i] = s.ID
	}
	return ids
}
