package ui

import (
	"slices"

	"fyne.io/fyne/v2"
)

// ringGap is how far a button's ring stands off from it.
const ringGap = 3

// newRing returns the mark of the control that has the focus, hidden.
func newRing(radius float32) *shape {
	ring := newShape(&shape{edge: Accent, width: 2, radius: radius})
	ring.Hidden = true
	return ring
}

// A ringRenderer draws a shape around a control.
type ringRenderer struct {
	fyne.WidgetRenderer
	ring *shape
}

func (r ringRenderer) Layout(size fyne.Size) {
	r.WidgetRenderer.Layout(size)
	r.ring.Move(fyne.NewSquareOffsetPos(-ringGap))
	r.ring.Resize(size.AddWidthHeight(2*ringGap, 2*ringGap))
}

func (r ringRenderer) MinSize() fyne.Size { return r.WidgetRenderer.MinSize().AddWidthHeight(10, 0) }

func (r ringRenderer) Objects() []fyne.CanvasObject {
	return append(slices.Clip(r.WidgetRenderer.Objects()), r.ring)
}

func (r ringRenderer) Refresh() {
	r.WidgetRenderer.Refresh()
	r.ring.Refresh()
}

// An outlineRenderer draws it on the control's own edge.
type outlineRenderer struct{ ringRenderer }

func (r outlineRenderer) Layout(size fyne.Size) {
	r.WidgetRenderer.Layout(size)
	r.ring.Resize(size)
}
