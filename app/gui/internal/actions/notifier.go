package actions

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/native"
	"nbferry/app/gui/internal/status"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// Desktop shows notifications. Notify blocks.
type Desktop interface {
	Notify(ctx context.Context, note native.Notification) error
}

// A Notifier turns the differences between the broker's snapshots into the desktop's notifications.
type Notifier struct {
	frame.Frame
	actions *Actions
	desktop Desktop
	since   time.Time
	known   map[session.ID]*history
	copies  map[session.TransferID]copyHistory
	// reminded holds the reminders that have been sent since the app began.
	reminded map[string]bool
}

// history is what the user has been told of one session.
type history struct {
	alerts map[session.AlertKind]bool
	// starting is set until the session is ready for the first time.
	starting bool
	// awaited is set where a call from this window will choose between browser and notification.
	awaited     bool
	seen, ended bool
}

func newNotifier(a *Actions, desktop Desktop) *Notifier {
	return &Notifier{
		Frame: a.Frame, actions: a, desktop: desktop, since: time.Now(),
		known: map[session.ID]*history{}, copies: map[session.TransferID]copyHistory{}, reminded: map[string]bool{},
	}
}

func (n *Notifier) of(id session.ID) *history {
	if n.known[id] == nil {
		n.known[id] = &history{alerts: map[session.AlertKind]bool{}}
	}
	return n.known[id]
}

// Observe sends one notification for each thing that is new since the last snapshot.
func (n *Notifier) Observe(sessions []session.Session) {
	listed := make(map[session.ID]bool, len(sessions))
	for _, s := range sessions {
		told := n.of(s.ID)
		n.alerts(told, s, sessions)
		n.progress(told, s)
		told.seen, listed[s.ID] = true, true
	}
	maps.DeleteFunc(n.known, func(id session.ID, told *history) bool { return told.seen && !listed[id] })
}

func (n *Notifier) progress(told *history, s session.Session) {
	switch {
	case s.State == session.Ended:
		// A start that was refused before the queue is the answer to a click in the window, which shows it.
		watched := n.Win.InFront && s.JobID == "" && !s.Attached
		if !told.ended && !watched && (told.seen || s.EndedAt.After(n.since)) && (status.Failed(s) || s.Ending == session.Finished) {
			note := native.Notification{Body: endingNote(s), OnClick: func() { n.actions.links.Show(s) }}
			if s.Work != nil && s.Work.Result != "" {
				note.Action, note.OnAction = msg.Text("row.view-result"), func() { n.actions.ViewResult(s) }
			}
			n.send(s, note)
		}
		told.ended = true
	case s.State == session.Ready:
		// A quick start from the command line opens the browser itself.
		quick := s.CreatedAt.After(n.since) && time.Since(s.CreatedAt) < status.Recent
		if told.starting && !told.awaited && !quick {
			n.ready(s)
		}
		told.starting = false
	case !s.Attached && (s.State == session.Queued || s.State == session.Starting || s.StartedAt.IsZero()):
		told.starting = true
	}
}

func (n *Notifier) alerts(told *history, s session.Session, all []session.Session) {
	// An alert that comes back after a lost connection or a cancelled prompt is not shown again.
	if !status.Offline(s) {
		maps.DeleteFunc(told.alerts, func(kind session.AlertKind, _ bool) bool { return !status.HasAlert(s, kind) })
	}
	for _, alert := range s.Alerts {
		// One sign-in resumes all of a cluster's sessions.
		shared := alert.Kind == session.AlertSignIn && slices.ContainsFunc(all, func(other session.Session) bool {
			return other.Cluster == s.Cluster && status.Offline(other) && n.of(other.ID).alerts[alert.Kind]
		})
		if !told.alerts[alert.Kind] && !shared && !n.toldOfProject(s, alert.Kind, all) {
			n.alert(s, alert)
		}
		told.alerts[alert.Kind] = true
	}
}

// toldOfProject holds for a project's alert that the user has from another of its sessions, or from the start that it holds back.
func (n *Notifier) toldOfProject(s session.Session, kind session.AlertKind, all []session.Session) bool {
	if !status.OfProject(kind) || s.Project == nil {
		return false
	}
	return kind == session.AlertProjectQuestion && status.Held(&s) || slices.ContainsFunc(all, func(other session.Session) bool {
		return other.Project != nil && other.Project.Folder == s.Project.Folder && other.Cluster == s.Cluster && n.of(other.ID).alerts[kind]
	})
}

func (n *Notifier) alert(s session.Session, alert session.Alert) {
	show := func() { n.actions.links.Show(s) }
	note := native.Notification{Body: alert.Message, OnClick: show}
	if label, act := n.actions.ForAlert(s, alert.Kind); act != nil {
		// Desktops keep a notification for hours, and by then an idle notebook may be in use.
		note.Action, note.OnAction = label, func() {
			if now, _ := n.State.Session(s.ID); status.HasAlert(now, alert.Kind) {
				act()
			} else {
				show()
			}
		}
		if label != status.StopLabel(s) { // A stray click must not stop a notebook.
			note.OnClick = note.OnAction
		}
	}
	n.send(s, note)
}

func (n *Notifier) ready(s session.Session) {
	open := func() { n.actions.Open(s.ID) }
	n.send(s, native.Notification{Body: s.Words().Text("gui.notify.ready"), OnClick: open, Action: msg.Text("row.open"), OnAction: open})
}

func (n *Notifier) send(s session.Session, note native.Notification) {
	note.Title = status.Name(s)
	n.show(note)
}

// Remind tells once of each account that is about to expire.
func (n *Notifier) Remind() {
	for _, reminder := range n.State.Reminders() {
		if !n.reminded[reminder.Message] {
			n.reminded[reminder.Message] = true
			n.show(native.Notification{Title: reminder.Message, Body: reminder.Hint, OnClick: n.Win.Raise})
		}
	}
}

func (n *Notifier) show(note native.Notification) {
	note.Title, note.Body = msg.Printable(note.Title), msg.Printable(note.Body)
	for _, act := range []*func(){&note.OnClick, &note.OnAction} {
		if direct := *act; direct != nil {
			*act = func() { n.Win.Post(direct) }
		}
	}
	n.Win.Go(func() {
		// The row and the tray say the same, so a desktop with no notifications loses nothing else.
		if err := n.desktop.Notify(n.Win.Ctx, note); err != nil {
			slog.Warn("cannot show a notification", "error", err)
		}
	})
}

// endingNote is the notification of a session's end. It gives a batch job's exit code wherever there is one.
func endingNote(s session.Session) string {
	switch {
	case s.Problem == nil:
		return s.Status
	case len(s.Problem.Others) > 0:
		return msg.Count("row.findings", len(s.Problem.All()))
	case s.ExitCode != nil && !strings.Contains(s.Problem.Message, strconv.Itoa(*s.ExitCode)):
		return i18n.Join(" ", s.Problem.Message, msg.WithValue("run.exit-code", strconv.Itoa(*s.ExitCode)), s.Problem.Hint)
	}
	return i18n.Join(" ", s.Problem.Message, s.Problem.Hint)
}
