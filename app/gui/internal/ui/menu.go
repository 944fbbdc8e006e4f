package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// ShowMenu drops a list of buttons from the one that was pressed. Each closes it, as do Escape and a click beside it.
func (ds *Dialogs) ShowMenu(from *Button, items []*Button) {
	menu, list := &Dialog{Focus: items[0]}, Column(2)
	for _, item := range items {
		act := item.OnTapped
		item.OnTapped = func() {
			ds.Close(menu)
			act()
		}
		list.Add(item.Flat().Leading())
	}
	back := newShape(&shape{fill: theme.ColorNameMenuBackground, edge: theme.ColorNameInputBorder, radius: 10, width: 1})
	below := fyne.CurrentApp().Driver().AbsolutePositionForObject(from).AddXY(from.Size().Width, from.Size().Height+ringGap)
	menu.overlay = container.New(menuLayout{below}, NewArea(func() { ds.Close(menu) }), container.NewStack(back, Pad(6, 6, list)))
	ds.open = append(ds.open, menu)
	ds.displayTop()
}

// menuLayout hangs a menu from its top right corner, or higher where the window ends.
type menuLayout struct{ corner fyne.Position }

func (l menuLayout) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	const margin = 8
	backdrop, menu := objects[0], objects[1]
	backdrop.Resize(size)
	least := menu.MinSize()
	menu.Resize(least)
	menu.Move(fyne.NewPos(max(0, min(l.corner.X, size.Width)-least.Width), max(0, min(l.corner.Y, size.Height-least.Height-margin))))
}

func (menuLayout) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.Size{} }

// An Area is unseen, and takes the clicks that no control over it does.
type Area struct {
	shape
	pointer
	tapped func()
}

// NewArea takes nil for one that only tells where the pointer is.
func NewArea(tapped func()) *Area {
	a := &Area{tapped: tapped}
	a.ExtendBaseWidget(a)
	return a
}

func (a *Area) Tapped(*fyne.PointEvent) {
	if a.tapped != nil {
		a.tapped()
	}
}

// Leading puts a new button's words at its left.
func (b *Button) Leading() *Button {
	b.Alignment = widget.ButtonAlignLeading
	return b
}
