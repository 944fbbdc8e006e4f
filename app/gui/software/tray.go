//go:build !ci && !darwin

package software

import (
	"sync"

	"fyne.io/fyne/v2"
	"fyne.io/systray"
)

// A tray runs the icon, whose menu is the caller's to fill through systray.
type tray struct {
	start, stop func()

	mu    sync.Mutex
	ready bool
	icon  fyne.Resource
}

func (t *tray) SetSystemTrayWindow(fyne.Window) {
	t.start, t.stop = systray.RunWithExternalLoop(func() {
		systray.SetTitle(fyne.CurrentApp().Metadata().Name)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ready = true
		t.showIcon()
	}, nil)
}

// SetSystemTrayMenu is there for the sake of Fyne's interface.
func (*tray) SetSystemTrayMenu(*fyne.Menu) {}

func (t *tray) SetSystemTrayIcon(icon fyne.Resource) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.icon = icon
	t.showIcon()
}

func (t *tray) showIcon() {
	if t.ready && t.icon != nil {
		systray.SetIcon(trayImage(t.icon.Content()))
	}
}

func (t *tray) runTray() (stop func()) {
	if t.start == nil {
		return func() {}
	}
	t.start()
	return t.stop
}
