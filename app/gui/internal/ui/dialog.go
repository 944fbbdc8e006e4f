package ui

import (
	"math"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// A Dialog is a question or a message that covers the window until it is closed.
type Dialog struct {
	Title   string
	Body    fyne.CanvasObject
	Buttons []fyne.CanvasObject
	Focus   fyne.Focusable
	// OnEscape runs for the Escape key. Without it that key only closes the dialog.
	OnEscape func()

	overlay *fyne.Container
}

// Dialogs shows the newest of a window's open dialogs, and the others as it is closed.
type Dialogs struct {
	Canvas fyne.Canvas
	open   []*Dialog
}

// widestButtons is as wide as a dialog's buttons may be in a row. More are stacked, with the main one first.
const widestButtons = 620

func (ds *Dialogs) Show(d *Dialog) {
	watcher := &overflowWatcher{}
	body := container.NewVScroll(container.New(watcher, Pad(4, 4, d.Body)))
	buttons := Row(10, append([]fyne.CanvasObject{Grow()}, d.Buttons...)...)
	if buttons.MinSize().Width > widestButtons {
		buttons = Column(8, slices.Clone(d.Buttons)...)
		slices.Reverse(buttons.Objects)
	}
	card := Card(container.NewBorder(Pad(4, 4, Title(d.Title)), Pad(6, 4, buttons), nil, nil, body))
	d.overlay = container.New(dialogLayout{body, watcher}, newShape(&shape{fill: scrim}), card)
	watcher.onOverflow = func() { d.overlay.Layout.Layout(d.overlay.Objects, d.overlay.Size()) }
	ds.open = append(ds.open, d)
	ds.displayTop()
}

// Close takes a dialog away, wherever it is among the open ones, and reports whether it was open. It may be nil.
func (ds *Dialogs) Close(d *Dialog) bool {
	wasOpen, wasTop := slices.Contains(ds.open, d), d != nil && ds.top() == d
	ds.open = slices.DeleteFunc(ds.open, func(other *Dialog) bool { return other == d })
	if wasTop {
		ds.displayTop()
	}
	return wasOpen
}

// Escape dismisses the dialog on top, and reports whether there was one.
func (ds *Dialogs) Escape() bool {
	switch d := ds.top(); {
	case d == nil:
		return false
	case d.OnEscape != nil:
		d.OnEscape()
	default:
		ds.Close(d)
	}
	return true
}

func (ds *Dialogs) AnyOpen() bool { return len(ds.open) > 0 }

func (ds *Dialogs) top() *Dialog {
	if len(ds.open) == 0 {
		return nil
	}
	return ds.open[len(ds.open)-1]
}

// displayTop clears all that is over the window, open menus too, and puts the newest dialog there.
func (ds *Dialogs) displayTop() {
	overlays, d := ds.Canvas.Overlays(), ds.top()
	for overlays.Top() != nil {
		overlays.Remove(overlays.Top())
	}
	if d == nil {
		return
	}
	overlays.Add(d.overlay)
	d.overlay.Resize(ds.Canvas.Size())
	if d.Focus != nil {
		Focus(ds.Canvas, d.Focus)
	}
}

// dialogLayout makes the card as tall as its body needs, and lets the body scroll beyond the window's height.
type dialogLayout struct {
	body    *container.Scroll
	watcher *overflowWatcher
}

func (l dialogLayout) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	const widest, margin = 540, 20
	backdrop, card := objects[0], objects[1]
	backdrop.Resize(size)
	l.watcher.room = math.MaxFloat32
	defer func() { l.watcher.room = l.body.Content.Size().Height }()
	width := max(card.MinSize().Width, min(widest, size.Width-2*margin))
	frame := fit(card, width) - l.body.MinSize().Height
	height := min(frame+fit(l.body.Content, l.body.Size().Width), size.Height-2*margin)
	card.Resize(fyne.NewSize(width, height))
	card.Move(fyne.NewPos((size.Width-width)/2, (size.Height-height)/2))
}

func (dialogLayout) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.Size{} }

// overflowWatcher tells when a dialog's body needs more than its room, which the scroll around it would keep to itself.
// A dialog does not shrink again, as that would move a search field while it is typed into.
type overflowWatcher struct {
	column
	room       float32
	onOverflow func()
}

func (o *overflowWatcher) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if o.column.Layout(objects, size); o.room > 0 && size.Height > o.room {
		o.onOverflow()
	}
}
