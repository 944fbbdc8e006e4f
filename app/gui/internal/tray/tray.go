// Package tray owns the tray's icon and menu. It knows the window's pages only through Links.
package tray

import (
	"context"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/assets"
)

var (
	idleIcon      = fyne.NewStaticResource("idle.png", assets.TrayIdle)
	runningIcon   = fyne.NewStaticResource("running.png", assets.TrayRunning)
	attentionIcon = fyne.NewStaticResource("attention.png", assets.TrayAttention)
)

// iconDelay keeps the icon from flickering, and outlasts the start, when Fyne sets it once more by itself.
const iconDelay = 2 * time.Second

// stopDelay is how long every Stop is greyed after rows have moved, so that a click that was aimed at another row ends no job.
const stopDelay = 2 * time.Second

// Desktop is the system's side of the tray. ShowsTray blocks.
type Desktop interface {
	CanHaveTray() bool
	ShowsTray(ctx context.Context) bool
	StartTray(app desktop.App, window fyne.Window) Menu
	SetTrayIcon(win *frame.Window, app desktop.App, icon fyne.Resource)
}

// Links are the parts of the window that the menu has lines for.
type Links struct {
	Run          func(settings.Profile)
	Output       func(session.Session)
	StartAtLogin *ui.Check
}

// Tray is the icon and its menu. It only redraws from the State. The menu is flat and is
// built once: a panel that is given new items while it shows the menu loses some, and clicks with them.
type Tray struct {
	win     *frame.Window
	state   *frame.State
	actions *actions.Actions
	desktop Desktop
	links   Links

	host desktop.App // nil where no icon may be set
	icon fyne.Resource
	// iconHeld is set for iconDelay after each change of icon.
	iconHeld bool

	// rows is empty until the menu has been built.
	rows                                    []*menuRow
	start, more, stopAll, show, login, quit *menuRow
	slots                                   []*sessionSlot
	movedAt                                 time.Time
}

func New(app fyne.App, win *frame.Window, state *frame.State, acts *actions.Actions, desk Desktop, links Links) *Tray {
	t := &Tray{win: win, state: state, actions: acts, desktop: desk, links: links}
	if host, ok := app.(desktop.App); ok && desk.CanHaveTray() {
		t.host = host
		menu := desk.StartTray(host, win.Native)
		// A Mac takes no items until the tray is up, which it is once Fyne runs what is posted.
		win.After(0, func() { t.build(menu) })
	}
	return t
}

// build makes every row that may be needed, as none can be put between others later.
func (t *Tray) build(menu Menu) {
	add := func(checkbox bool) *menuRow {
		row := newMenuRow(t.win, menu, checkbox)
		t.rows = append(t.rows, row)
		return row
	}
	menu.SetName(settings.Product().Name)
	t.start = add(false)
	menu.AddSeparator()
	for range maxSlots {
		t.slots = append(t.slots, newSessionSlot(func() *menuRow { return add(false) }))
	}
	t.more, t.stopAll = add(false), add(false)
	menu.AddSeparator()
	t.show, t.login, t.quit = add(false), add(true), add(false)
	t.Update()
}

func (t *Tray) Update() {
	if t.host == nil {
		return
	}
	live := t.state.Live()
	if t.rows != nil {
		t.fill(live)
		t.draw()
	}
	if icon := t.iconFor(live); icon != t.icon && !t.iconHeld {
		t.icon, t.iconHeld = icon, true
		t.desktop.SetTrayIcon(t.win, t.host, icon)
		t.win.After(iconDelay, func() {
			t.iconHeld = false
			t.Update()
		})
	}
}

// iconFor asks for attention until each failure has been seen or mended.
func (t *Tray) iconFor(live []session.Session) fyne.Resource {
	for i := range t.state.Snapshot.Sessions {
		if status.NeedsUser(&t.state.Snapshot.Sessions[i]) {
			return attentionIcon
		}
	}
	if len(live) > 0 {
		return runningIcon
	}
	return idleIcon
}

// startLine is for the chosen profile, which it names where there are several.
func (t *Tray) startLine() menuLine {
	profile, found := t.state.Chosen()
	cluster, _ := t.state.ClusterOf(profile)
	switch {
	case !found:
		return menuLine{label: msg.Text("launcher.start"), action: t.win.Raise} // It shows the first-run screen, or what is wrong with the settings.
	case cluster.Preset().NoNotebooks:
		return menuLine{label: msg.Text("run.label"), action: func() { t.links.Run(profile) }}
	}
	named := msg.WithValue("tray.start", i18n.Clip(profile.Name, 40))
	return menuLine{label: msg.IfElse(len(t.state.Profiles()) > 1, named, status.StartLabel(profile.Request)), action: func() { t.actions.Start(profile) }}
}

func (t *Tray) fill(live []session.Session) {
	login := t.links.StartAtLogin
	t.start.line = t.startLine()
	t.more.line = menuLine{}
	if left := assignSlots(t.slots, live); left > 0 {
		t.more.line = menuLine{label: msg.Count("tray.more", left), action: t.win.Raise}
	}
	for _, slot := range t.slots {
		if slot.taken() {
			t.fillSlot(slot, slot.name(t.slots))
		}
	}
	t.stopAll.line = menuLine{label: msg.Text("tray.stop-all"), stops: true}
	if len(live) > 0 {
		t.stopAll.line.action = func() { t.actions.Stop(status.IDs(t.state.Live())...) }
	}
	t.show.line = menuLine{label: msg.Text("tray.show"), action: t.win.Raise}
	t.login.line = menuLine{label: login.Text, checked: login.Checked, action: func() { login.SetChecked(!login.Checked) }}
	t.quit.line = menuLine{label: msg.Text("quit.label"), action: t.actions.Quit}
}

func (t *Tray) draw() {
	if slices.ContainsFunc(t.rows, (*menuRow).moves) {
		t.movedAt = time.Now()
		t.win.After(stopDelay, t.Update)
	}
	mayStop := time.Since(t.movedAt) >= stopDelay
	// The rows that stay come first, so that each Stop is greyed before anything moves.
	for _, moving := range []bool{false, true} {
		for _, row := range t.rows {
			if row.moves() == moving {
				row.draw(mayStop)
			}
		}
	}
}

const (
	// maxSlots is how many sessions get lines of their own, and maxAlerts how many of each one's alerts.
	maxSlots  = 12
	maxAlerts = 3
	// keepEnded is how long a session that has ended keeps its lines while others are live. Nothing
	// tells whether the menu is open, and another session's Stop must not slide into their place.
	keepEnded = 2 * time.Minute
)

// A sessionSlot is the rows of one session: Open, one for each editor, Stop, and a notice and an action for each alert.
type sessionSlot struct {
	open, stop *menuRow
	editors    []*menuRow
	alerts     [maxAlerts]struct{ notice, action *menuRow }
	rows       []*menuRow

	// session is as it was last seen live. Its ID is empty in a slot that is free.
	session          session.Session
	endedAt, freedAt time.Time
}

func newSessionSlot(add func() *menuRow) *sessionSlot {
	slot := &sessionSlot{open: add()}
	for range editors.All() {
		slot.editors = append(slot.editors, add())
	}
	slot.stop = add()
	slot.rows = append([]*menuRow{slot.open, slot.stop}, slot.editors...)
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
	return i18n.Join(", ", name, i18n.When(sameCluster, msg.IfValue("row.job", s.JobID)))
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
	t.fillEditors(slot, name)
	slot.stop.line = menuLine{label: actionLabel(status.StopLabel(s), s, name), stops: true}
	if !s.StopWanted {
		slot.stop.line.action = func() { t.actions.Stop(s.ID) }
	}

	alerts := status.Warnings(s)
	if s.State == session.NeedsSignIn && !status.HasAlert(s, session.AlertSignIn) {
		alerts = slices.Concat([]session.Alert{{Kind: session.AlertSignIn}}, alerts)
	}
	offered := []string{msg.Text("row.open"), status.StopLabel(s)}
	for i, alert := range alerts[:min(len(alerts), maxAlerts)] {
		if alert.Message != "" {
			slot.alerts[i].notice.line.label = msg.With("tray.news", i18n.Args{"Name": name, "News": i18n.Clip(alert.Message, 90)})
		}
		if label, act := t.actions.ForAlert(s, alert.Kind); act != nil && !slices.Contains(offered, label) {
			slot.alerts[i].action.line, offered = menuLine{label: actionLabel(label, s, name), action: act}, append(offered, label)
		}
	}
}

// fillEditors shows their lines from the session's start, greyed, so that no row moves when it becomes ready.
func (t *Tray) fillEditors(slot *sessionSlot, name string) {
	s := slot.session
	installed := t.actions.EditorsFor(s)
	// Open is that editor already.
	if len(installed) == 1 && s.Work == nil && !status.HasPage(s) {
		return
	}
	for i, e := range installed {
		line := &slot.editors[i].line
		if line.label = msg.With("edit-in.tray", i18n.Args{"Name": name, "Editor": e.Title}); status.Enterable(s) {
			line.action = func() { t.actions.Edit(s, e.Name) }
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

// actionLabels have the tray's words, which name the session, for those of a row's buttons.
var actionLabels = map[i18n.ID]i18n.ID{
	"row.stop": "tray.stop", "cancel": "tray.cancel", "row.detach": "tray.detach", "row.sign-in": "tray.sign-in",
	"row.renew": "tray.renew", "row.switch": "tray.switch", "usage.open": "tray.usage",
}

func actionLabel(button string, s session.Session, name string) string {
	for onRow, inTray := range actionLabels {
		if msg.Text(onRow) == button {
			return msg.With(inTray, i18n.Args{"Name": name, "Cluster": s.Cluster})
		}
	}
	return msg.With("tray.news", i18n.Args{"Name": name, "News": button})
}
