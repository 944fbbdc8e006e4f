package gui

import (
	"slices"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

const (
	// traySlots is how many sessions get lines of their own, and trayAlerts how many of each one's alerts.
	traySlots  = 12
	trayAlerts = 3
	// endedStays is how long a session that has ended keeps its lines while others are live. Nothing
	// tells whether the menu is open, and another session's Stop must not slide into their place.
	endedStays = 2 * time.Minute
)

// A traySlot is the rows of one session: Open, Stop, and a notice and a remedy for each alert.
type traySlot struct {
	open, stop *trayRow
	alerts     [trayAlerts]struct{ notice, remedy *trayRow }
	rows       []*trayRow

	// session is as it was last seen live. Its ID is empty in a slot that is free.
	session          session.Session
	endedAt, freedAt time.Time
}

func newTraySlot(add func() *trayRow) *traySlot {
	slot := &traySlot{open: add(), stop: add()}
	slot.rows = []*trayRow{slot.open, slot.stop}
	for i := range slot.alerts {
		alert := &slot.alerts[i]
		alert.notice, alert.remedy = add(), add()
		slot.rows = append(slot.rows, alert.notice, alert.remedy)
	}
	return slot
}

func (slot *traySlot) taken() bool { return slot.session.ID != "" }

// follow takes the news of the slot's session, and frees the slot some time after its end.
func (slot *traySlot) follow(live []session.Session) {
	i := slices.IndexFunc(live, func(s session.Session) bool { return s.ID == slot.session.ID })
	switch {
	case i >= 0:
		slot.session, slot.endedAt = live[i], time.Time{}
	case !slot.taken():
	case len(live) == 0 || !slot.endedAt.IsZero() && time.Since(slot.endedAt) >= endedStays:
		slot.session, slot.endedAt, slot.freedAt = session.Session{}, time.Time{}, time.Now()
		slot.clear()
	case slot.endedAt.IsZero():
		slot.endedAt = time.Now()
	}
}

func (slot *traySlot) clear() {
	for _, row := range slot.rows {
		row.line = trayLine{}
	}
}

// assignSlots gives each new session the slot that has been free for longest, and returns how many got none.
// A slot rests before it is taken again, as a click for its last session may still be on its way.
func assignSlots(slots []*traySlot, live []session.Session) (left int) {
	for _, slot := range slots {
		slot.follow(live)
	}
	for _, s := range live {
		if slices.ContainsFunc(slots, func(slot *traySlot) bool { return slot.session.ID == s.ID }) {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(slots), func(slot *traySlot) bool { return slot.taken() || time.Since(slot.freedAt) < rowsSettle })
		if len(free) == 0 {
			left++
			continue
		}
		slices.MinFunc(free, func(a, b *traySlot) int { return a.freedAt.Compare(b.freedAt) }).session = s
	}
	return left
}

// name is as short as will tell the slot's session from the others in the menu.
func (slot *traySlot) name(slots []*traySlot) string {
	s := slot.session
	name, onCluster, sameCluster := i18n.Clip(shortNameOf(s), 40), false, false
	for _, other := range slots {
		if other != slot && other.taken() && i18n.Clip(shortNameOf(other.session), 40) == name {
			onCluster = onCluster || other.session.Cluster != s.Cluster
			sameCluster = sameCluster || other.session.Cluster == s.Cluster
		}
	}
	if onCluster {
		name = sayWith("on-cluster", i18n.Args{"Name": name, "Cluster": s.Cluster})
	}
	return join(", ", name, when(sameCluster, sayIf("card.job", s.JobID)))
}

// fill sets the lines of a slot that is taken.
func (slot *traySlot) fill(u *ui, name string) {
	if !slot.endedAt.IsZero() {
		for _, row := range slot.rows {
			row.line.action = nil
		}
		slot.open.line.label = sayOf("tray.ended", name)
		return
	}
	s := slot.session
	slot.clear()
	slot.open.line = openLine(u, s, name)
	slot.stop.line = trayLine{label: trayAction(stopLabel(s), s, name), stops: true}
	if !s.StopWanted {
		slot.stop.line.action = func() { u.actions.stop(s.ID) }
	}

	alerts := warnings(s)
	if s.State == session.NeedsSignIn && !hasAlert(s, session.AlertSignIn) {
		alerts = slices.Concat([]session.Alert{{Kind: session.AlertSignIn}}, alerts)
	}
	offered := []string{say("card.open"), stopLabel(s)}
	for i, alert := range alerts[:min(len(alerts), trayAlerts)] {
		if alert.Message != "" {
			slot.alerts[i].notice.line.label = sayWith("tray.news", i18n.Args{"Name": name, "News": i18n.Clip(alert.Message, 90)})
		}
		if label, act := u.actions.remedy(s, alert.Kind); act != nil && !slices.Contains(offered, label) {
			slot.alerts[i].remedy.line, offered = trayLine{label: trayAction(label, s, name), action: act}, append(offered, label)
		}
	}
}

// openLine gives the state of a notebook that cannot be opened now.
func openLine(u *ui, s session.Session, name string) (line trayLine) {
	note := timeLeft(s)
	switch {
	case s.Work != nil:
		if s.State != session.Running {
			note = join(dot, s.State.Label(), note)
		}
		line = trayLine{label: sayOf("tray.output", name), action: func() {
			u.window.raise()
			u.window.push(newDetails(u, s).page)
		}}
	case s.State == session.Ready:
		line = trayLine{label: sayOf("tray.open", name), action: func() { u.actions.open(s.ID) }}
	default:
		line.label = sayWith("tray.news", i18n.Args{"Name": name, "News": s.State.Label()})
	}
	if note != "" {
		line.label += " (" + note + ")"
	}
	return line
}

// trayActions have the tray's words, which name the session, for those of a card's buttons.
var trayActions = map[i18n.ID]i18n.ID{
	"card.stop": "tray.stop", "cancel": "tray.cancel", "card.detach": "tray.detach", "card.sign-in": "tray.sign-in",
	"card.renew": "tray.renew", "card.switch": "tray.switch", "usage.open": "tray.usage",
}

func trayAction(button string, s session.Session, name string) string {
	for onCard, inTray := range trayActions {
		if say(onCard) == button {
			return sayWith(inTray, i18n.Args{"Name": name, "Cluster": s.Cluster})
		}
	}
	return sayWith("tray.news", i18n.Args{"Name": name, "News": button})
}
