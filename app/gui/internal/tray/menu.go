package tray

import (
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/systray"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/native"
)

// A Menu can only be added to, at its end. Its items then change in place.
type Menu interface {
	// Add returns a new item, and the channel of its clicks.
	Add(checkbox bool) (Item, <-chan struct{})
	AddSeparator()
	SetName(name string)
}

type Item interface {
	SetTitle(title string)
	Enable()
	Disable()
	Check()
	Uncheck()
	Show()
	Hide()
}

// System is the real desktop.
type System struct{ *native.Desktop }

// StartTray has Fyne run the tray, but gives it no menu: it would throw that away and build it
// again at each change. This is the one call that starts it so. It also takes the window's
// close intercept, and the left click that should open the menu.
func (System) StartTray(app desktop.App, window fyne.Window) Menu {
	app.SetSystemTrayWindow(window)
	systray.SetOnTapped(nil)
	return systemMenu{}
}

type systemMenu struct{}

func (systemMenu) Add(checkbox bool) (Item, <-chan struct{}) {
	if checkbox {
		item := systray.AddMenuItemCheckbox("", "", false)
		return item, item.ClickedCh
	}
	item := systray.AddMenuItem("", "")
	return item, item.ClickedCh
}

// SetName is what Windows shows under the pointer, and in its list of tray icons.
func (systemMenu) SetName(name string) { systray.SetTooltip(name) }

func (systemMenu) AddSeparator() { systray.AddSeparator() }

// A menuLine is what an item shows and does. With no label it is hidden, and with no action greyed.
type menuLine struct {
	label   string
	action  func()
	checked bool
	// stops marks a line that ends a job.
	stops bool
}

// A menuRow is one item, for as long as the app runs.
type menuRow struct {
	item Item
	line menuLine
	// drawn is what the item was last told.
	drawn struct {
		label            string
		enabled, checked bool
	}
}

func newMenuRow(win *frame.Window, menu Menu, checkbox bool) *menuRow {
	item, clicks := menu.Add(checkbox)
	item.Hide()
	row := &menuRow{item: item}
	row.drawn.enabled = true
	frame.Receive(win, clicks, func(struct{}) { row.click() })
	return row
}

// click counts even if the row has been greyed since. On Windows and macOS an open menu
// holds up Fyne's goroutine, so changes that nobody saw can come just before the click.
func (r *menuRow) click() {
	if r.line.action != nil {
		r.line.action()
	}
}

// moves reports whether the next draw will show or hide the row, and so move others.
func (r *menuRow) moves() bool { return (r.line.label == "") != (r.drawn.label == "") }

// draw sends only what has changed. It leaves a hidden item alone, as on Windows any change shows it.
func (r *menuRow) draw(mayStop bool) {
	line, drawn, item := r.line, &r.drawn, r.item
	moves := r.moves()
	if line.label == "" {
		if drawn.label = ""; moves {
			item.Hide()
		}
		return
	}
	toggle(&drawn.enabled, line.action != nil && (mayStop || !line.stops), item.Enable, item.Disable)
	if line.label != drawn.label {
		item.SetTitle(native.MenuLabel(runtime.GOOS, line.label))
	}
	toggle(&drawn.checked, line.checked, item.Check, item.Uncheck)
	if drawn.label = line.label; moves {
		item.Show()
	}
}

func toggle(drawn *bool, wanted bool, on, off func()) {
	if wanted && !*drawn {
		on()
	} else if !wanted && *drawn {
		off()
	}
	*drawn = wanted
}
