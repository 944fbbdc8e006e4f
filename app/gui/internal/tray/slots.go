package tray

import (
	"slices"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

const (
	// maxSlots is how many sessions get lines of their own, and maxAlerts how many of each one's alerts.
	maxSlots  = 12
	maxAlerts = 3
	// keepEnded is how long a session that has ended keeps its lines while others are live. Nothing
	// tells whether the menu is open, and another session's Stop must not slide into their place.
	keepEnded = 2 * time.Minute
)

// A sessionSlot is the rows of one session: Open, Stop, and a notice and an action for each alert.
type sessionSlot struct {
	open, stop *menuRow
	alerts     [maxAlerts]struct{ notice, action *menuRow }
	rows       []*menuRow

	// session is as it was last seen live. Its ID is empty in a slot that is free.
	session          session.Session
	endedAt, freedAt time.Time
}

func newSessionSlot(add func() *menuRow) *sessionSlot {
	slot := &sessionSlot{open: add(), stop: add()}
	slot.rows = []*menuRow{slot.open, slot.stop}
	for i := range slot.alerts {
		alert := &slot.alerts[i]
		alert.notice, alert.action = add(), add()
		slot.rows = append(slot.rows, alert.notice, alert.action)
	}
	return slot
}

func (slot *sessionSlot) taken() bool { return slot.session.ID != "" }

// update takes the latest state of the slot's session, and frees the slot some time after its end.
func (slot *sessionSlot) update(live []session.Session) {
	i := slices.IndexFunc(live, func(s session.Session) bool { return s.ID == slot.session.ID })
	switch {
	case i >= 0:
		slot.session, slot.endedAt = live[i], time.Time{}
	case !slot.taken():
	case len(live) == 0 || !slot.endedAt.IsZero() && time.Since(slot.endedAt) >= keepEnded:
		slot.session, slot.endedAt, slot.freedAt = session.Session{}, time.Time{}, time.Now()
		slot.clear()
	case slot.endedAt.IsZero():
		slot.endedAt = time.Now()
	}
}

func (slot *sessionSlot) clear() {
	for _, row := range slot.rows {
		row.line = menuLine{}
	}
}

// assignSlots gives each new session the slot that has been free for longest, and returns how many got none.
// A freed slot is not taken again at once, as a click for its last session may still be on its way.
func assignSlots(slots []*sessionSlot, live []session.Session) (left int) {
	for _, slot := range slots {
		slot.update(live)
	}
	for _, s := range live {
		if slices.ContainsFunc(slots, func(slot *sessionSlot) bool { return slot.session.ID == s.ID }) {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(slots), func(slot *sessionSlot) bool { return slot.taken() || time.Since(slot.freedAt) < stopDelay })
		if len(free) == 0 {
			left++
			continue
		}
		slices.MinFunc(free, func(a, b *sessionSlot) int { return a.freedAt.Compare(b.freedAt) }).session = s
	}
	return left
}

// name is as short as will tell the slot's session from the others in the menu.
func (slot *sessionSlot) name(slots []*sessionSlot) string {
	s := slot.session
	name, onCluster, sameCluster := i18n.Clip(status.ShortName(s), 40), false, false
	for _, other := range slots {
		if other != slot && other.taken() && i18n.Clip(status.ShortName(other.session), 40) == name {
			onCluster = onCluster || other.session.Cluster != s.Cluster
			sameCluster = sameCluster || other.session.Cluster == s.Cluster
		}
	}
	if onCluster {
		name = msg.OnCluster(name, s.Cluster)
	}
	return i18n.Join(", ", name, i18n.When(sameCluster, msg.IfValue("card.job", s.JobID)))
}

// fillSlot sets the lines of a slot that is taken.
func (t *Tray) fillSlot(slot *sessionSlot, name string) {
	if !slot.endedAt.IsZero() {
		for _, row := range slot.rows {
			row.line.action = nil
		}
		slot.open.line.label = msg.WithValue("tray.ended", name)
		return
	}
	s := slot.session
	slot.clear()
	slot.open.line = t.openLine(s, name)
	slot.stop.line = menuLine{label: actionLabel(status.StopLabel(s), s, name), stops: true}
	if !s.StopWanted {
		slot.stop.line.action = func() { t.actions.Stop(s.ID) }
	}

	alerts := status.Warnings(s)
	if s.State == session.NeedsSignIn && !status.HasAlert(s, session.AlertSignIn) {
		alerts = slices.Concat([]session.Alert{{Kind: session.AlertSignIn}}, alerts)
	}
	offered := []string{msg.Text("card.open"), status.StopLabel(s)}
	for i, alert := range alerts[:min(len(alerts), maxAlerts)] {
		if alert.Message != "" {
			slot.alerts[i].notice.line.label = msg.With("tray.news", i18n.Args{"Name": name, "News": i18n.Clip(alert.Message, 90)})
		}
		if label, act := t.actions.ForAlert(s, alert.Kind); act != nil && !slices.Contains(offered, label) {
			slot.alerts[i].action.line, offered = menuLine{label: actionLabel(label, s, name), action: act}, append(offered, label)
		}
	}
}

// openLine gives the state of a notebook that cannot be opened now.
func (t *Tray) openLine(s session.Session, name string) (line menuLine) {
	note := status.TimeLeft(s)
	switch {
	case s.Work != nil:
		if s.State != session.Running {
			note = i18n.Join(msg.Dot, s.State.Label(), note)
		}
		line = menuLine{label: msg.WithValue("tray.output", name), action: func() {
			t.win.Raise()
			t.links.Output(s)
		}}
	case s.State == session.Ready:
		line = menuLine{label: msg.WithValue("tray.open", name), action: func() { t.actions.Open(s.ID) }}
	default:
		line.label = msg.With("tray.news", i18n.Args{"Name": name, "News": s.State.Label()})
	}
	if note != "" {
		line.label += " (" + note + ")"
	}
	return line
}

// actionLabels have the tray's words, which name the session, for those of a card's buttons.
var actionLabels = map[i18n.ID]i18n.ID{
	"card.stop": "tray.stop", "cancel": "tray.cancel", "card.detach": "tray.detach", "card.sign-in": "tray.sign-in",
	"card.renew": "tray.renew", "card.switch": "tray.switch", "usage.open": "tray.usage",
}

func actionLabel(button string, s session.Session, name string) string {
	for onCard, inTray := range actionLabels {
		if msg.Text(onCard) == button {
			return msg.With(inTray, i18n.Args{"Name": name, "Cluster": s.Cluster})
		}
	}
	return msg.With("tray.news", i18n.Args{"Name": name, "News": button})
}
