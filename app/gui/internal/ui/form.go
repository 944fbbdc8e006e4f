package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
)

// A Cell is one field of a Form. Either of its objects may be hidden.
type Cell struct {
	// Columns is how many such cells share a row.
	Columns int
	// Remark goes under the field where there is room for it, and otherwise under the field's row.
	Field, Remark fyne.CanvasObject
}

// Form deals the cells that are shown into rows. None changes its container, so the focus stays as others come and go.
func Form(cells []Cell) *fyne.Container {
	c := container.New(&form{cells: cells})
	for _, cell := range cells {
		c.Objects = append(c.Objects, cell.Field, cell.Remark)
	}
	return c
}

type form struct {
	cells []Cell
	// width is that of the last layout, on which the height depends.
	width float32
}

func (f *form) Layout(_ []fyne.CanvasObject, size fyne.Size) {
	if hasNoWidth(size) {
		return
	}
	f.width = size.Width
	f.arrange(func(o fyne.CanvasObject, at fyne.Position, width float32) float32 {
		o.Move(at)
		return fit(o, width)
	})
}

func (f *form) MinSize(objects []fyne.CanvasObject) fyne.Size {
	height := f.arrange(func(o fyne.CanvasObject, _ fyne.Position, _ float32) float32 { return o.MinSize().Height })
	return fyne.NewSize(column{}.MinSize(objects).Width, height)
}

// arrange gives each object its place, for which place returns its height. It returns the height of all.
func (f *form) arrange(place func(o fyne.CanvasObject, at fyne.Position, width float32) float32) (bottom float32) {
	const columnGap, rowGap, remarkGap, narrowestRemark = 12, 8, 4, 220
	for i, cells := range f.rows() {
		top, columns := bottom+rowGap*float32(min(i, 1)), float32(cells[0].Columns)
		width := (f.width - columnGap*(columns-1)) / columns
		var below []fyne.CanvasObject
		for j, cell := range cells {
			x := float32(j) * (width + columnGap)
			y := top + place(cell.Field, fyne.NewPos(x, top), width)
			switch {
			case len(visibleOnly([]fyne.CanvasObject{cell.Remark})) == 0:
			case width >= max(narrowestRemark, cell.Remark.MinSize().Width):
				y += remarkGap + place(cell.Remark, fyne.NewPos(x, y+remarkGap), width)
			default:
				below = append(below, cell.Remark)
			}
			bottom = max(bottom, y)
		}
		for _, remark := range below {
			bottom += remarkGap + place(remark, fyne.NewPos(0, bottom+remarkGap), f.width)
		}
	}
	return bottom
}

func (f *form) rows() (rows [][]Cell) {
	for _, cell := range f.cells {
		switch last := len(rows) - 1; {
		case !cell.Field.Visible():
		case last >= 0 && rows[last][0].Columns == cell.Columns && len(rows[last]) < cell.Columns:
			rows[last] = append(rows[last], cell)
		default:
			rows = append(rows, []Cell{cell})
		}
	}
	return rows
}

// Rule is a line between the parts of a Column.
func Rule() fyne.CanvasObject {
	return newShape(&shape{fill: theme.ColorNameSeparator, least: fyne.NewSize(0, 1)})
}

// A Steady is a Scrolled body in which the focused control keeps its place while what is above it grows or shrinks.
type Steady struct {
	Scroll *container.Scroll
	canvas fyne.Canvas
	body   fyne.CanvasObject
	slack  *slack
}

func NewSteady(c fyne.Canvas, body fyne.CanvasObject) *Steady {
	s := &Steady{canvas: c, body: body, slack: &slack{}}
	s.Scroll = Scrolled(container.New(s.slack, body))
	return s
}

// Change runs what changes the body, and lays it out again.
func (s *Steady) Change(change func()) {
	focused, _ := s.canvas.Focused().(fyne.CanvasObject)
	before, held := scrollWithin(s.body, focused)
	place := s.slack.above + before - s.Scroll.Offset.Y
	change()
	*s.slack = slack{}
	offset := s.Scroll.Offset.Y
	s.Scroll.Content.Refresh()
	if after, there := scrollWithin(s.body, focused); held && there {
		offset, s.slack.above = max(0, after-place), max(0, place-after)
		if offset > 0 {
			s.slack.below = max(0, offset+s.Scroll.Size().Height-s.Scroll.Content.MinSize().Height)
		}
	}
	s.Scroll.Content.Resize(s.Scroll.Size().Max(s.Scroll.Content.MinSize()))
	s.Scroll.Refresh()
	scrollTo(s.Scroll, offset)
}

// slack is the empty room that lets a scroll go past the ends of its content.
type slack struct{ above, below float32 }

func (s *slack) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if !hasNoWidth(size) {
		objects[0].Move(fyne.NewPos(0, s.above))
		fit(objects[0], size.Width)
	}
}

func (s *slack) MinSize(objects []fyne.CanvasObject) fyne.Size {
	return objects[0].MinSize().AddWidthHeight(0, s.above+s.below)
}
