package tray

import (
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/systray"

	"nbferry/app/gui/internal/frame"
	"nbferry/assets"
)

// SetTrayIcon gives a Mac the icon's template, which it colours to suit the menu bar. Fyne takes only an SVG for one, and hands that to AppKit undrawn.
func (s System) SetTrayIcon(win *frame.Window, app desktop.App, icon fyne.Resource) {
	if runtime.GOOS == "darwin" {
		if template, err := templateOf(icon); err == nil {
			set := func() { systray.SetTemplateIcon(template, icon.Content()) }
			set()
			win.After(iconDelay/2, set) // At the start, Fyne puts the app's own icon there.
			return
		}
	}
	_ = s.ClearTrayIcon(win.Ctx) // There is none to clear until the tray is up.
	app.SetSystemTrayIcon(icon)
}

func templateOf(icon fyne.Resource) ([]byte, error) {
	return assets.MenuBar.ReadFile("icons/menu-bar/" + icon.Name())
}
