// Package software shows a Fyne app on a display that has no OpenGL, as over Remote Desktop. Fyne can paint
// into memory, but takes input and shows a window only with OpenGL, so those two parts are here.
// It has one window and no animations, and knows nothing of nbferry.
package software

import (
	"image"
	"iter"

	"fyne.io/fyne/v2"
	shapes "fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/software"
	"fyne.io/fyne/v2/test"
)

// A canvas is Fyne's canvas in memory, which here also knows when it must be painted again.
type canvas struct {
	test.WindowlessCanvas
	dirty bool
	// overlays and minSizes are as they were at the last layout.
	overlays int
	minSizes map[fyne.CanvasObject]fyne.Size
}

func newCanvas() *canvas { return &canvas{WindowlessCanvas: software.NewCanvas(), dirty: true} }

func (c *canvas) Refresh(fyne.CanvasObject) { c.dirty = true }

// SetDirty is what Fyne calls when an object has moved or is hidden.
func (c *canvas) SetDirty() { c.dirty = true }

func (c *canvas) InteractiveArea() (fyne.Position, fyne.Size) { return fyne.Position{}, c.Size() }

func (c *canvas) roots() []fyne.CanvasObject {
	return append([]fyne.CanvasObject{c.Content()}, c.Overlays().List()...)
}

// settle reports whether the canvas has changed since the last call. If so, it lays out again whatever holds an object of a new size.
func (c *canvas) settle() bool {
	overlays := len(c.Overlays().List())
	if !c.dirty && overlays == c.overlays {
		return false
	}
	before := c.minSizes
	c.minSizes = make(map[fyne.CanvasObject]fyne.Size, len(before))
	for _, root := range c.roots() {
		c.layOut(root, before)
	}
	c.dirty, c.overlays = false, overlays
	return true
}

func (c *canvas) layOut(object fyne.CanvasObject, before map[fyne.CanvasObject]fyne.Size) (resized bool) {
	if object == nil || !object.Visible() {
		return false
	}
	for _, child := range children(object) {
		resized = c.layOut(child, before) || resized
	}
	if resized {
		switch o := object.(type) {
		case *fyne.Container:
			if o.Layout != nil {
				o.Layout.Layout(o.Objects, o.Size())
			}
		case fyne.Widget:
			test.WidgetRenderer(o).Layout(o.Size())
		}
	}
	c.minSizes[object] = object.MinSize()
	return c.minSizes[object] != before[object]
}

// paint takes away what is scrolled out of sight meanwhile. Fyne's painter would spend time on it, would show the text of a
// field there, as it heeds only the innermost of two scrolled areas, and would draw a frame that is partly out of sight from its top.
func (c *canvas) paint() image.Image {
	var undo []func()
	var hide func(object fyne.CanvasObject, origin fyne.Position, inSight image.Rectangle)
	hide = func(object fyne.CanvasObject, origin fyne.Position, inSight image.Rectangle) {
		if object == nil || !object.Visible() {
			return
		}
		corner, size := origin.Add(object.Position()), object.Size()
		if text, ok := object.(*shapes.Text); ok {
			size = size.Max(text.MinSize())
		}
		area := image.Rect(int(corner.X), int(corner.Y), int(corner.X+size.Width)+1, int(corner.Y+size.Height)+1)
		switch object.(type) {
		case fyne.Scrollable:
			inSight = inSight.Intersect(area)
		case *fyne.Container, fyne.Widget:
		default:
			if !area.Overlaps(inSight) {
				object.Hide()
				undo = append(undo, object.Show)
			} else if frame, ok := object.(*shapes.Rectangle); ok && corner.Y < float32(inSight.Min.Y) {
				undo = append(undo, trimTop(frame, float32(inSight.Min.Y)-corner.Y))
			}
		}
		for _, child := range children(object) {
			hide(child, corner, inSight)
		}
	}
	for _, root := range c.roots() {
		hide(root, fyne.Position{}, image.Rect(0, 0, int(c.Size().Width)+1, int(c.Size().Height)+1))
	}
	painting := c.Capture()
	for _, restore := range undo {
		restore()
	}
	c.dirty = false
	return painting
}

func trimTop(frame *shapes.Rectangle, by float32) (undo func()) {
	at, size := frame.Position(), frame.Size()
	if frame.StrokeWidth > 0 {
		by += frame.StrokeWidth + 2 // Fyne paints this much around it.
	}
	by = min(by, size.Height)
	frame.Move(at.AddXY(0, by))
	frame.Resize(size.SubtractWidthHeight(0, by))
	return func() {
		frame.Move(at)
		frame.Resize(size)
	}
}

func children(object fyne.CanvasObject) []fyne.CanvasObject {
	switch o := object.(type) {
	case *fyne.Container:
		return o.Objects
	case fyne.Widget:
		return test.WidgetRenderer(o).Objects()
	}
	return nil
}

// A placed object has its top left corner measured from the window's.
type placed struct {
	object fyne.CanvasObject
	corner fyne.Position
}

func (p placed) holds(point fyne.Position) bool {
	at, size := point.Subtract(p.corner), p.object.Size()
	return at.X >= 0 && at.Y >= 0 && at.X < size.Width && at.Y < size.Height
}

// visible gives what is shown of root, from the back to the front. It leaves out the inside of an object that enter refuses.
func visible(root fyne.CanvasObject, enter func(placed) bool) iter.Seq[placed] {
	return func(yield func(placed) bool) {
		var walk func(fyne.CanvasObject, fyne.Position) bool
		walk = func(object fyne.CanvasObject, origin fyne.Position) bool {
			if object == nil || !object.Visible() {
				return true
			}
			here := placed{object, origin.Add(object.Position())}
			if !yield(here) {
				return false
			}
			if enter(here) {
				for _, child := range children(object) {
					if !walk(child, here.corner) {
						return false
					}
				}
			}
			return true
		}
		walk(root, fyne.Position{})
	}
}

func (c *canvas) cornerOf(object fyne.CanvasObject) fyne.Position {
	for _, root := range c.roots() {
		for p := range visible(root, func(placed) bool { return true }) {
			if p.object == object {
				return p.corner
			}
		}
	}
	return fyne.Position{}
}

// find is the frontmost object at a point that fits. It is neither under a dialog nor scrolled out of sight.
func (c *canvas) find(point fyne.Position, fits func(fyne.CanvasObject) bool) (found placed) {
	roots := c.roots()
	for p := range visible(roots[len(roots)-1], func(p placed) bool { return !is[fyne.Scrollable](p.object) || p.holds(point) }) {
		if p.holds(point) && fits(p.object) {
			found = p
		}
	}
	return found
}

func is[T any](object fyne.CanvasObject) bool {
	_, ok := object.(T)
	return ok
}
