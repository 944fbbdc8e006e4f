package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
)

// pointer records whether the pointer is over a control. Fyne tells only the one on top, and not when it leaves the window.
type pointer struct{ over bool }

func (p *pointer) MouseIn(*desktop.MouseEvent)  { p.over = true }
func (*pointer) MouseMoved(*desktop.MouseEvent) {}
func (p *pointer) MouseOut()                    { p.over = false }

func (b *Button) MouseIn(event *desktop.MouseEvent) {
	b.pointed = true
	b.Button.MouseIn(event)
}

func (b *Button) MouseOut() {
	b.pointed = false
	b.Button.MouseOut()
}

// UnderPointer reports whether the pointer was last seen over a Button or an Area in object.
func UnderPointer(object fyne.CanvasObject) bool {
	switch o := object.(type) {
	case *fyne.Container:
		return slices.ContainsFunc(o.Objects, UnderPointer)
	case *Button:
		return o.pointed
	case *Area:
		return o.over
	}
	return false
}
