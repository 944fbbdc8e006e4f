package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
)

// Column stacks objects at its own width, each as tall as its wrapped text needs.
func Column(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(column{gap}, objects...)
}

// Row lines objects up, centred on one line. Those wrapped in Grow share the spare width.
func Row(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(row{gap: gap}, objects...)
}

// TopRow is a Row whose objects hang from its top.
func TopRow(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(row{gap: gap, top: true}, objects...)
}

// Each makes an object for each item.
func Each[T any](items []T, draw func(T) fyne.CanvasObject) (objects []fyne.CanvasObject) {
	for _, item := range items {
		objects = append(objects, draw(item))
	}
	return objects
}

// Grow marks the part of a Row that takes the spare width. With no object it is a spacer.
func Grow(objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(growing{}, objects...)
}

// Pad leaves a margin around an object.
func Pad(vertical, horizontal float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(vertical, vertical, horizontal, horizontal), object)
}

// Centred keeps an object in the middle of its space, no wider than width.
func Centred(width float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(centred{width}, object)
}

// PageHolder holds a window's page. Fyne grows a window to what its content needs at the least width,
// where wrapped text is taller than a screen, so this asks for a fixed height.
func PageHolder() *fyne.Container { return container.New(pageHolder{}) }

// Indent leaves a margin at an object's left.
func Indent(margin float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(0, 0, margin, 0), object)
}

// AtLeast gives an object room of at least that height, whatever it holds.
func AtLeast(height float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(&atLeast{height: height}, object)
}

// MinWidth makes an object at least that wide.
func MinWidth(width float32, object fyne.CanvasObject) *fyne.Container {
	return container.NewStack(Strut(fyne.NewSize(width, 0)), object)
}

// Strut is unseen, and takes that much room.
func Strut(size fyne.Size) fyne.CanvasObject { return newShape(&shape{least: size}) }

// SetLeast changes the height that AtLeast gave to box.
func SetLeast(box *fyne.Container, height float32) { box.Layout.(*atLeast).height = height }

// HeightOf is what an object needs at the width that it has.
func HeightOf(object *fyne.Container) float32 {
	object.Layout.Layout(object.Objects, object.Size())
	return object.MinSize().Height
}

// Arrange lays a container out again after its children have changed. Refresh would also redraw every one of them.
func Arrange(box *fyne.Container) {
	box.Layout.Layout(box.Objects, box.Size())
	canvas.Refresh(box)
}

// Beside puts a bar at the left of the rest, and before it for Tab.
func Beside(bar, rest fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewBorderLayout(nil, nil, bar, nil), bar, rest)
}

// SmallestWindow is the least that every screen fits.
var SmallestWindow = fyne.NewSize(720, 480)

// PageMargin is the room at the left and right of a page.
const PageMargin = 16

// Border is a border layout in which Tab goes from top to bottom.
func Border(top, middle, bottom fyne.CanvasObject) *fyne.Container {
	c := container.NewBorder(top, bottom, nil, nil, middle)
	c.Objects = []fyne.CanvasObject{top, middle, bottom}
	return c
}

// Scrolled is a page's body that may be taller than the window.
func Scrolled(body fyne.CanvasObject) *container.Scroll {
	return container.NewVScroll(Pad(2, PageMargin, Column(0, body)))
}

func SetVisible(object fyne.CanvasObject, visible bool) {
	switch {
	case visible == object.Visible():
	case visible:
		object.Show()
	default:
		object.Hide()
	}
}

// fit gives an object its width and returns the height that it then needs.
// Fyne's wrapped text knows its height only after it has been given a width.
func fit(object fyne.CanvasObject, width float32) float32 {
	object.Resize(fyne.NewSize(width, object.MinSize().Height))
	height := object.MinSize().Height
	object.Resize(fyne.NewSize(width, height))
	return height
}

// visibleOnly leaves out what is hidden or has no height, so that it leaves no gap.
func visibleOnly(objects []fyne.CanvasObject) []fyne.CanvasObject {
	return slices.DeleteFunc(slices.Clone(objects), func(o fyne.CanvasObject) bool {
		if c, ok := o.(*fyne.Container); ok {
			if _, stacked := c.Layout.(column); stacked && len(visibleOnly(c.Objects)) == 0 {
				return true
			}
		}
		return !o.Visible()
	})
}

// hasNoWidth holds while a container is being filled. Wrapping its text to no width would take longer than all the rest.
func hasNoWidth(size fyne.Size) bool { return size.Width <= 0 }

type column struct{ gap float32 }

func (c column) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if hasNoWidth(size) {
		return
	}
	var y float32
	for _, o := range visibleOnly(objects) {
		o.Move(fyne.NewPos(0, y))
		y += fit(o, size.Width) + c.gap
	}
}

func (c column) MinSize(objects []fyne.CanvasObject) (size fyne.Size) {
	objects = visibleOnly(objects)
	for _, o := range objects {
		least := o.MinSize()
		size.Width = max(size.Width, least.Width)
		size.Height += least.Height
	}
	return size.AddWidthHeight(0, c.gap*float32(max(0, len(objects)-1)))
}

type atLeast struct {
	column
	height float32
}

func (a *atLeast) MinSize(objects []fyne.CanvasObject) fyne.Size {
	return a.column.MinSize(objects).Max(fyne.NewSize(0, a.height))
}

type growing struct{ column }

func grows(o fyne.CanvasObject) bool {
	c, ok := o.(*fyne.Container)
	return ok && c.Layout == growing{}
}

type row struct {
	gap float32
	top bool
}

func (r row) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if hasNoWidth(size) {
		return
	}
	objects = visibleOnly(objects)
	spare, shares := size.Width-r.gap*float32(len(objects)-1), float32(0)
	for _, o := range objects {
		if grows(o) {
			shares++
		} else {
			spare -= o.MinSize().Width
		}
	}
	var x float32
	for _, o := range objects {
		width := o.MinSize().Width
		if grows(o) {
			width = max(width, spare/shares)
		}
		y := (size.Height - fit(o, width)) / 2
		if r.top {
			y = 0
		}
		o.Move(fyne.NewPos(x, y))
		x += width + r.gap
	}
}

func (r row) MinSize(objects []fyne.CanvasObject) (size fyne.Size) {
	objects = visibleOnly(objects)
	for _, o := range objects {
		least := o.MinSize()
		size.Height = max(size.Height, least.Height)
		size.Width += least.Width
	}
	return size.AddWidthHeight(r.gap*float32(max(0, len(objects)-1)), 0)
}

type centred struct{ width float32 }

func (c centred) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	width := min(c.width, size.Width)
	objects[0].Move(fyne.NewPos((size.Width-width)/2, max(0, size.Height-fit(objects[0], width))/2))
}

func (centred) MinSize(objects []fyne.CanvasObject) fyne.Size { return objects[0].MinSize() }

type pageHolder struct{ column }

func (pageHolder) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	for _, o := range objects {
		// The first pass tells wrapped text its width.
		o.Resize(size.AddWidthHeight(0, 1))
		o.Resize(size)
	}
}

func (s pageHolder) MinSize(objects []fyne.CanvasObject) fyne.Size {
	return SmallestWindow.Max(fyne.NewSize(s.column.MinSize(objects).Width, 0))
}
