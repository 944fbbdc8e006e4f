package gui

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"nbferry/app/gui/internal/native"
	"nbferry/app/internal/session"
)

// notifier turns the differences between snapshots into notifications, one for each piece of news.
type notifier struct {
	u     *ui
	since time.Time
	known map[session.ID]*news
	// reminded holds the reminders that have been sent since the app began.
	reminded map[string]bool
}

// news is what the user has been told of one session.
type news struct {
	alerts map[session.AlertKind]bool
	// unready is set while the session is on its way to being ready for the first time.
	unready bool
	// awaited is set where a call from this window will choose between browser and notification.
	awaited bool
	seen    bool
	ended   bool
}

func newNotifier(u *ui) *notifier {
	return &notifier{u: u, since: time.Now(), known: map[session.ID]*news{}, reminded: map[string]bool{}}
}

func (n *notifier) of(id session.ID) *news {
	if n.known[id] == nil {
		n.known[id] = &news{alerts: map[session.AlertKind]bool{}}
	}
	return n.known[id]
}

func (n *notifier) observe(sessions []session.Session) {
	for _, s := range sessions {
		told := n.of(s.ID)
		n.alerts(told, s, sessions)
		n.progress(told, s)
		told.seen = true
	}
	ids := idsOf(sessions)
	maps.DeleteFunc(n.known, func(id session.ID, told *news) bool { return told.seen && !slices.Contains(ids, id) })
}

func (n *notifier) progress(told *news, s session.Session) {
	switch {
	case s.State == session.Ended:
		if !told.ended && (told.seen || s.EndedAt.After(n.since)) && (unexpected(s) || s.Ending == session.Finished) {
			n.send(s, native.Note{Body: endingNote(s), OnClick: n.u.window.raise})
		}
		told.ended = true
	case s.State == session.Ready:
		// A quick start from the command line opens the browser itself.
		quick := s.CreatedAt.After(n.since) && time.Since(s.CreatedAt) < patience
		if told.unready && !told.awaited && !quick {
			n.ready(s)
		}
		told.unready = false
	case !s.Attached && (s.State == session.Queued || s.State == session.Starting || s.StartedAt.IsZero()):
		told.unready = true
	}
}

func (n *notifier) alerts(told *news, s session.Session, all []session.Session) {
	// An alert that comes back after a lost link or a cancelled prompt is not news.
	if !offline(s) {
		maps.DeleteFunc(told.alerts, func(kind session.AlertKind, _ bool) bool { return !hasAlert(s, kind) })
	}
	for _, alert := range s.Alerts {
		// One sign-in resumes all of a cluster's sessions.
		shared := alert.Kind == session.AlertSignIn && slices.ContainsFunc(all, func(other session.Session) bool {
			return other.Cluster == s.Cluster && offline(other) && n.of(other.ID).alerts[alert.Kind]
		})
		if !told.alerts[alert.Kind] && !shared {
			n.alert(s, alert)
		}
		told.alerts[alert.Kind] = true
	}
}

func (n *notifier) alert(s session.Session, alert session.Alert) {
	u := n.u
	note := native.Note{Body: alert.Message, OnClick: u.window.raise}
	if label, act := u.actions.remedy(s, alert.Kind); act != nil {
		// Desktops keep a notification for hours, and by then an idle notebook may be in use.
		note.Action, note.OnAction = label, func() {
			if now, _ := u.session(s.ID); hasAlert(now, alert.Kind) {
				act()
			} else {
				u.window.raise()
			}
		}
		if label != stopLabel(s) { // A stray click must not stop a notebook.
			note.OnClick = note.OnAction
		}
	}
	n.send(s, note)
}

func (n *notifier) ready(s session.Session) {
	open := func() { n.u.actions.open(s.ID) }
	n.send(s, native.Note{Body: say("notify.ready"), OnClick: open, Action: say("card.open"), OnAction: open})
}

func (n *notifier) send(s session.Session, note native.Note) {
	note.Title = nameOf(s)
	n.show(note)
}

// reminders are those of the accounts that expire within a month.
func (u *ui) reminders() (due []session.Problem) {
	for _, cluster := range u.config.Clusters {
		if reminder := session.Reminder(cluster, time.Now()); reminder != nil {
			due = append(due, *reminder)
		}
	}
	return due
}

func (n *notifier) remind() {
	for _, reminder := range n.u.reminders() {
		if !n.reminded[reminder.Message] {
			n.reminded[reminder.Message] = true
			n.show(native.Note{Title: reminder.Message, Body: reminder.Hint, OnClick: n.u.window.raise})
		}
	}
}

func (n *notifier) show(note native.Note) {
	note.Title, note.Body = printable(note.Title), printable(quoteCommands(note.Body))
	for _, act := range []*func(){&note.OnClick, &note.OnAction} {
		if direct := *act; direct != nil {
			*act = func() { n.u.post(direct) }
		}
	}
	n.u.workers.Go(func() {
		// The card and the tray say the same, so a desktop with no notifications loses nothing else.
		if err := n.u.shell.Notify(n.u.ctx, note); err != nil {
			slog.Warn("cannot show a notification", "error", err)
		}
	})
}
