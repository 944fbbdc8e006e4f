package gui

import (
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/systray"

	"nbferry/app/gui/internal/native"
)

// A trayMenu can only be added to, at its end. Its items then change in place.
type trayMenu interface {
	// Add returns a new item, and the channel of its clicks.
	Add(checkbox bool) (trayItem, <-chan struct{})
	AddSeparator()
}

type trayItem interface {
	SetTitle(title string)
	Enable()
	Disable()
	Check()
	Uncheck()
	Show()
	Hide()
}

// systemShell is the real desktop.
type systemShell struct{ *native.Desktop }

// StartTray has Fyne run the tray, but gives it no menu: it would throw that away and build it
// again at each change. This is the one call that starts it so. It also takes the window's
// close intercept, and the left click that should open the menu.
func (systemShell) StartTray(app desktop.App, window fyne.Window) trayMenu {
	app.SetSystemTrayWindow(window)
	systray.SetOnTapped(nil)
	return systemMenu{}
}

type systemMenu struct{}

func (systemMenu) Add(checkbox bool) (trayItem, <-chan struct{}) {
	if checkbox {
		item := systray.AddMenuItemCheckbox("", "", false)
		return item, item.ClickedCh
	}
	item := systray.AddMenuItem("", "")
	return item, item.ClickedCh
}

func (systemMenu) AddSeparator() { systray.AddSeparator() }

// A trayLine is what an item shows and does. With no label it is hidden, and with no action greyed.
type trayLine struct {
	label   string
	action  func()
	checked bool
	// stops marks a line that ends a job.
	stops bool
}

// A trayRow is one item, for as long as the app runs.
type trayRow struct {
	item trayItem
	line trayLine
	// drawn is what the item was last told.
	drawn struct {
		label            string
		enabled, checked bool
	}
}

func newTrayRow(u *ui, menu trayMenu, checkbox bool) *trayRow {
	item, clicks := menu.Add(checkbox)
	item.Hide()
	row := &trayRow{item: item}
	row.drawn.enabled = true
	u.workers.Go(func() {
		for {
			select {
			case <-u.ctx.Done():
				return
			case <-clicks:
				u.post(row.click)
			}
		}
	})
	return row
}

// click counts even if the row has been greyed since. On Windows and macOS an open menu
// holds up Fyne's goroutine, so changes that nobody saw can come just before the click.
func (r *trayRow) click() {
	if r.line.action != nil {
		r.line.action()
	}
}

// moves reports whether the next draw will show or hide the row, and so move others.
func (r *trayRow) moves() bool { return (r.line.label == "") != (r.drawn.label == "") }

// draw sends only what has changed. It leaves a hidden item alone, as on Windows any change shows it.
func (r *trayRow) draw(mayStop bool) {
	line, drawn, item := r.line, &r.drawn, r.item
	moves := r.moves()
	if line.label == "" {
		if drawn.label = ""; moves {
			item.Hide()
		}
		return
	}
	switch enabled := line.action != nil && (mayStop || !line.stops); {
	case enabled == drawn.enabled:
	case enabled:
		drawn.enabled = true
		item.Enable()
	default:
		drawn.enabled = false
		item.Disable()
	}
	if line.label != drawn.label {
		item.SetTitle(native.MenuLabel(runtime.GOOS, line.label))
	}
	switch {
	case line.checked == drawn.checked:
	case line.checked:
		item.Check()
	default:
		item.Uncheck()
	}
	if drawn.label, drawn.checked = line.label, line.checked; moves {
		item.Show()
	}
}
