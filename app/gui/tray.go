package gui

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"nbferry/app/gui/internal/native"
	"nbferry/app/internal/session"
	"nbferry/app/internal/words"
	"nbferry/assets"
)

var (
	idleIcon      = fyne.NewStaticResource("idle.png", assets.TrayIdle)
	runningIcon   = fyne.NewStaticResource("running.png", assets.TrayRunning)
	attentionIcon = fyne.NewStaticResource("attention.png", assets.TrayAttention)
)

// iconSettles keeps the icon from flickering, and outlasts the start, when Fyne sets it once more by itself.
const iconSettles = 2 * time.Second

// tray is the icon and its menu. It only redraws from the shared data.
type tray struct {
	u    *ui
	host desktop.App // nil where no icon may be set
	icon fyne.Resource
	// settling holds the next icon back.
	settling bool
	// menu is changed in place, because Fyne sets the first one again once the tray is up.
	menu *fyne.Menu
	// outline tells whether the menu has changed: setting it closes it under the user's pointer.
	outline string
}

func newTray(u *ui) *tray {
	t := &tray{u: u, menu: fyne.NewMenu(assets.Product().Name)}
	if u.shell.CanHaveTray() {
		t.host, _ = u.app.(desktop.App)
	}
	return t
}

func (t *tray) update() {
	if t.host == nil {
		return
	}
	live := t.u.live()
	items := t.items(live)
	if outline := fmt.Sprint(idsOf(live), outlineOf(items)); outline != t.outline {
		t.outline, t.menu.Items = outline, items
		t.host.SetSystemTrayMenu(t.menu)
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
		return len(s.Alerts) > 0 || s.State == session.NeedsSignIn || s.State == session.Ended && unexpected(s)
	}):
		return attentionIcon
	case len(live) > 0:
		return runningIcon
	}
	return idleIcon
}

func (t *tray) items(live []session.Session) []*fyne.MenuItem {
	u := t.u
	lead := u.home.launcher.lead()
	items := []*fyne.MenuItem{menuItem(lead.Text, true, lead.OnTapped), fyne.NewMenuItemSeparator()}
	for _, s := range live {
		items = append(items, t.sessionItem(s))
	}
	quit := menuItem(say("quit.label"), true, u.quitAsked)
	quit.IsQuit = true
	return append(items,
		menuItem(say("tray.stop-all"), len(live) > 0, func() { u.actions.stop(idsOf(u.live())...) }),
		fyne.NewMenuItemSeparator(), menuItem(say("tray.show"), true, u.window.raise), u.login.menuItem(), quit)
}

func (t *tray) sessionItem(s session.Session) *fyne.MenuItem {
	actions := t.u.actions
	state := s.State.Label()
	if s.State == session.Ready && timeLeft(s) != "" {
		state = ""
	}
	open, stop := say("card.open"), stopLabel(s)
	var entries []*fyne.MenuItem
	for _, alert := range s.Alerts {
		entries = append(entries, menuItem(words.Clip(alert.Message, 90), false, nil))
		if label, act := actions.remedy(s, alert.Kind); act != nil && label != open && label != stop {
			entries = append(entries, menuItem(label, true, act))
		}
	}
	if s.State == session.NeedsSignIn && !hasAlert(s, session.AlertSignIn) {
		entries = append(entries, menuItem(say("card.sign-in"), true, func() { actions.resume(s.ID) }))
	}
	if entries != nil {
		entries = append(entries, fyne.NewMenuItemSeparator())
	}
	item := menuItem(join(dot, words.Clip(nameOf(s), 48), sayIf("card.job", s.JobID), state, timeLeft(s)), true, nil)
	first := menuItem(open, s.State == session.Ready, func() { actions.open(s.ID) })
	if s.Work != nil {
		first = menuItem(say("run.output"), true, func() {
			t.u.window.raise()
			t.u.window.push(newDetails(t.u, s).page)
		})
	}
	item.ChildMenu = fyne.NewMenu("", append(entries, first, menuItem(stop, !s.StopWanted, func() { actions.stop(s.ID) }))...)
	return item
}

func menuItem(label string, enabled bool, action func()) *fyne.MenuItem {
	return &fyne.MenuItem{Label: native.MenuLabel(runtime.GOOS, label), Disabled: !enabled, Action: action}
}

func outlineOf(items []*fyne.MenuItem) string {
	var outline strings.Builder
	for _, item := range items {
		fmt.Fprintln(&outline, item.Label, item.Disabled, item.Checked)
		if item.ChildMenu != nil {
			outline.WriteString(outlineOf(item.ChildMenu.Items))
		}
	}
	return outline.String()
}
