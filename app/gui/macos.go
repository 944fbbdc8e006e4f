package gui

import (
	"slices"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/native/appkit"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// FirstDocument is the file that the Finder has started the app for, if any. It is known once GLFW has made a window.
func FirstDocument() string {
	select {
	case file := <-appkit.Launches():
		return file
	default:
		return ""
	}
}

// OnLogout names what to do before macOS ends the app at a logout, a restart or a shutdown, where other systems send a signal.
func OnLogout(tidy func()) { appkit.OnLogout(tidy) }

// menuBarTitles has the messages for the menus that GLFW makes on a Mac, by their English.
var menuBarTitles = map[string]i18n.ID{
	"About nbferry": "menu-bar.about", "Hide nbferry": "menu-bar.hide", "Hide Others": "menu-bar.hide-others",
	"Show All": "menu-bar.show-all", "Quit nbferry": "menu-bar.quit", "Window": "menu-bar.window",
	"Minimize": "menu-bar.minimize", "Zoom": "menu-bar.zoom", "Bring All to Front": "menu-bar.all-to-front",
}

// followAppKit answers a Mac's Dock, Finder and menu bar.
func (a *application) followAppKit() {
	frame.Receive(a.Win, appkit.Launches(), a.launched)
	frame.Receive(a.Win, appkit.Quits(), func(struct{}) { a.actions.Quit() })
	for english, id := range menuBarTitles {
		appkit.Retitle(english, msg.Text(id))
	}
}

// launched brings the window to the front, with the file if there is one.
func (a *application) launched(file string) {
	if a.Win.Raise(); file != "" {
		a.importFile(file)
	}
}

// preventNap keeps App Nap away while this process may carry a notebook's traffic, which is when its window is behind the browser.
func (a *application) preventNap() { appkit.PreventNap(atWork(&a.State.Snapshot)) }

func atWork(snapshot *session.Snapshot) bool {
	return len(snapshot.Proxies) > 0 ||
		slices.ContainsFunc(snapshot.Transfers, func(t session.Transfer) bool { return !t.State.Over() }) ||
		slices.ContainsFunc(snapshot.Sessions, func(s session.Session) bool {
			return s.State != session.Ended || s.Project != nil && s.Project.State.Busy()
		})
}
