package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
)

// Fyne gives keys only to the focused widget, and leaves that widget out of
// sight in a scrolled page. The controls here mend both.

func canvasOf(object fyne.CanvasObject) fyne.Canvas {
	return fyne.CurrentApp().Driver().CanvasForObject(object)
}

// escapes hands the Escape key to the window, and reports whether it was that key.
func escapes(from fyne.CanvasObject, key *fyne.KeyEvent) bool {
	if key.Name != fyne.KeyEscape {
		return false
	}
	if c := canvasOf(from); c != nil && c.OnTypedKey() != nil {
		c.OnTypedKey()(key)
	}
	return true
}

// passShortcut lets the window's own shortcuts work while a text field has the focus.
func passShortcut(from fyne.CanvasObject, shortcut fyne.Shortcut) {
	if _, custom := shortcut.(*desktop.CustomShortcut); !custom {
		return
	}
	if window, ok := canvasOf(from).(fyne.Shortcutable); ok {
		window.TypedShortcut(shortcut)
	}
}

func isEnter(key *fyne.KeyEvent) bool { return key.Name == fyne.KeyReturn || key.Name == fyne.KeyEnter }

// ScrollTo brings an object into sight, if it is in a scrolled part of the window.
func ScrollTo(object fyne.CanvasObject) {
	if c := canvasOf(object); c != nil {
		scrollOn(c, object)
	}
}

// Focus gives a control the keyboard and brings it into sight, even one that has yet to be drawn and so knows no canvas.
func Focus(c fyne.Canvas, control fyne.Focusable) {
	c.Focus(control)
	if object, ok := control.(fyne.CanvasObject); ok {
		scrollOn(c, object)
	}
}

func scrollOn(c fyne.Canvas, object fyne.CanvasObject) {
	for _, root := range append([]fyne.CanvasObject{c.Content()}, c.Overlays().List()...) {
		scrollWithin(root, object)
	}
}

// scrollWithin returns how far below the top of parent the target is.
func scrollWithin(parent, target fyne.CanvasObject) (y float32, found bool) {
	var children []fyne.CanvasObject
	switch p := parent.(type) {
	case *fyne.Container:
		children = p.Objects
	case *container.Scroll:
		if y, found = scrollWithin(p.Content, target); found {
			const margin = 36 // room for a field's label and note
			lowest := y + target.Size().Height + margin - p.Size().Height
			if offset := max(0, min(max(p.Offset.Y, lowest), y-margin)); offset != p.Offset.Y {
				p.ScrollToOffset(fyne.NewPos(0, offset))
			}
		}
		return y - p.Offset.Y, found
	}
	for _, child := range children {
		if y, found = scrollWithin(child, target); found {
			return y + child.Position().Y, true
		}
	}
	return 0, parent == target
}
