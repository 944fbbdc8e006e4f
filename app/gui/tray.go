package gui

import (
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"nbferry/app/internal/session"
	"nbferry/assets"
)

var (
	idleIcon      = fyne.NewStaticResource("idle.png", assets.TrayIdle)
	runningIcon   = fyne.NewStaticResource("running.png", assets.TrayRunning)
	attentionIcon = fyne.NewStaticResource("attention.png", assets.TrayAttention)
)

// iconSettles keeps the icon from flickering, and outlasts the start, when Fyne sets it once more by itself.
const iconSettles = 2 * time.Second

// rowsSettle is how long every Stop is greyed after rows have moved, so that a click that was aimed at another row ends no job.
const rowsSettle = 2 * time.Second

// tray is the icon and its menu. It only redraws from the shared data. The menu is flat and is
// built once: a panel that is given new items while it shows the menu loses some, and clicks with them.
type tray struct {
	u    *ui
	host desktop.App // nil where no icon may be set
	icon fyne.Resource
	// settling holds the next icon back.
	settling bool

	// rows is empty until the menu has been built.
	rows                                    []*trayRow
	start, more, stopAll, show, login, quit *trayRow
	slots                                   []*traySlot
	movedAt                                 time.Time
}

func newTray(u *ui) *tray {
	t := &tray{u: u}
	if host, ok := u.app.(desktop.App); ok && u.shell.CanHaveTray() {
		t.host = host
		menu := u.shell.StartTray(host, u.window.native)
		u.window.native.SetCloseIntercept(u.window.closeAsked)
		// A Mac takes no items until the tray is up, which it is once Fyne runs what is posted.
		u.after(0, func() { t.build(menu) })
	}
	return t
}

// build makes every row that may be needed, as none can be put between others later.
func (t *tray) build(menu trayMenu) {
	add := func(checkbox bool) *trayRow {
		row := newTrayRow(t.u, menu, checkbox)
		t.rows = append(t.rows, row)
		return row
	}
	t.start = add(false)
	menu.AddSeparator()
	for range traySlots {
		t.slots = append(t.slots, newTraySlot(func() *trayRow { return add(false) }))
	}
	t.more, t.stopAll = add(false), add(false)
	menu.AddSeparator()
	t.show, t.login, t.quit = add(false), add(true), add(false)
	t.update()
}

func (t *tray) update() {
	if t.host == nil {
		return
	}
	live := t.u.live()
	if t.rows != nil {
		t.fill(live)
		t.draw()
	}
	if icon := t.iconFor(live); icon != t.icon && !t.settling {
		t.icon, t.settling = icon, true
		_ = t.u.shell.ClearTrayIcon(t.u.ctx) // There is none to clear until the tray is up.
		t.host.SetSystemTrayIcon(icon)
		t.u.after(iconSettles, func() {
			t.settling = false
			t.update()
		})
	}
}

// iconFor asks for attention until an unexpected ending has been dismissed.
func (t *tray) iconFor(live []session.Session) fyne.Resource {
	switch {
	case slices.ContainsFunc(t.u.snapshot.Sessions, func(s session.Session) bool {
		return len(warnings(s)) > 0 || s.State == session.NeedsSignIn || s.State == session.Ended && unexpected(s)
	}):
		return attentionIcon
	case len(live) > 0:
		return runningIcon
	}
	return idleIcon
}

func (t *tray) fill(live []session.Session) {
	u := t.u
	lead := u.home.launcher.lead()
	t.start.line = trayLine{label: lead.Text, action: lead.OnTapped}
	t.more.line = trayLine{}
	if left := assignSlots(t.slots, live); left > 0 {
		t.more.line = trayLine{label: sayCount("tray.more", left), action: u.window.raise}
	}
	for _, slot := range t.slots {
		if slot.taken() {
			slot.fill(u, slot.name(t.slots))
		}
	}
	t.stopAll.line = trayLine{label: say("tray.stop-all"), stops: true}
	if len(live) > 0 {
		t.stopAll.line.action = func() { u.actions.stop(idsOf(u.live())...) }
	}
	t.show.line = trayLine{label: say("tray.show"), action: u.window.raise}
	t.login.line = u.login.trayLine()
	t.quit.line = trayLine{label: say("quit.label"), action: u.quitAsked}
}

func (t *tray) draw() {
	if slices.ContainsFunc(t.rows, (*trayRow).moves) {
		t.movedAt = time.Now()
		t.u.after(rowsSettle, t.update)
	}
	mayStop := time.Since(t.movedAt) >= rowsSettle
	// The rows that stay come first, so that each Stop is greyed before anything moves.
	for _, moving := range []bool{false, true} {
		for _, row := range t.rows {
			if row.moves() == moving {
				row.draw(mayStop)
			}
		}
	}
}
