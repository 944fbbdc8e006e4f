package ui

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// Fyne gives keys only to the focused widget, and leaves that widget out of
// sight in a scrolled page. The controls here correct both.

// scrollMargin leaves room for a field's label and note.
const scrollMargin = 36

func canvasOf(object fyne.CanvasObject) fyne.Canvas {
	return fyne.CurrentApp().Driver().CanvasForObject(object)
}

// forwardKey hands the window those keys that no control has a use for, and reports whether it was one of them.
func forwardKey(from fyne.CanvasObject, key *fyne.KeyEvent, also ...fyne.KeyName) bool {
	if !slices.Contains(append(also, fyne.KeyEscape, fyne.KeyPageUp, fyne.KeyPageDown), key.Name) {
		return false
	}
	if c := canvasOf(from); c != nil && c.OnTypedKey() != nil {
		c.OnTypedKey()(key)
	}
	return true
}

// Navigate moves the focus for the arrow keys, and scrolls for Page Up and Page Down.
func Navigate(c fyne.Canvas, key *fyne.KeyEvent) {
	top := cmp.Or(c.Overlays().Top(), c.Content())
	switch key.Name {
	case fyne.KeyUp:
		c.FocusPrevious()
	case fyne.KeyDown:
		c.FocusNext()
	case fyne.KeyPageUp:
		scrollByPage(top, -1)
	case fyne.KeyPageDown:
		scrollByPage(top, 1)
	}
}

func scrollByPage(object fyne.CanvasObject, direction float32) {
	if !object.Visible() {
		return
	}
	switch o := object.(type) {
	case *fyne.Container:
		for _, child := range o.Objects {
			scrollByPage(child, direction)
		}
	case *container.Scroll:
		scrollTo(o, o.Offset.Y+direction*(o.Size().Height-scrollMargin))
	}
}

func scrollTo(scroll *container.Scroll, y float32) {
	if y = max(0, min(y, scroll.Content.MinSize().Height-scroll.Size().Height)); y != scroll.Offset.Y {
		// Fyne tells only of the scrolling that it began.
		if scroll.ScrollToOffset(fyne.NewPos(0, y)); scroll.OnScrolled != nil {
			scroll.OnScrolled(scroll.Offset)
		}
	}
}

// IsShown reports whether a control is part of what the window shows, even if that takes scrolling.
func IsShown(c fyne.Canvas, control fyne.Focusable) bool {
	var holds func(fyne.CanvasObject) bool
	holds = func(object fyne.CanvasObject) bool {
		switch o := object.(type) {
		case *fyne.Container:
			return o.Visible() && slices.ContainsFunc(o.Objects, holds)
		case *container.Scroll:
			return o.Visible() && holds(o.Content)
		case fyne.Focusable:
			return object.Visible() && o == control
		}
		return false
	}
	return holds(c.Content())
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
			lowest := y + target.Size().Height + scrollMargin - p.Size().Height
			scrollTo(p, min(max(p.Offset.Y, lowest), y-scrollMargin))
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
