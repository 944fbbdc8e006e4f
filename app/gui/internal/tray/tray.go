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
	"nbferry/app/internal/session"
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
	ClearTrayIcon(ctx context.Context) error
}

// Links are the parts of the window that the menu has lines for.
type Links struct {
	// Start gives the button that starts the chosen profile.
	Start        func() *ui.Button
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
		_ = t.desktop.ClearTrayIcon(t.win.Ctx) // There is none to clear until the tray is up.
		t.host.SetSystemTrayIcon(icon)
		t.win.After(iconDelay, func() {
			t.iconHeld = false
			t.Update()
		})
	}
}

// iconFor asks for attention until an unexpected ending has been dismissed.
func (t *Tray) iconFor(live []session.Session) fyne.Resource {
	switch {
	case slices.ContainsFunc(t.state.Snapshot.Sessions, func(s session.Session) bool {
		return len(status.Warnings(s)) > 0 || s.State == session.NeedsSignIn || s.State == session.Ended && status.Failed(s)
	}):
		return attentionIcon
	case len(live) > 0:
		return runningIcon
	}
	return idleIcon
}

func (t *Tray) fill(live []session.Session) {
	start, login := t.links.Start(), t.links.StartAtLogin
	t.start.line = menuLine{label: start.Text, action: start.OnTapped}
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
