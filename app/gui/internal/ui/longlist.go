package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// spareRows are drawn beyond each end of what is in sight, so that Tab always finds a next one.
const spareRows = 8

// A ListRow draws one item of a LongList at a time.
type ListRow struct {
	Box fyne.CanvasObject
	// Show has it draw the item at index, in that width.
	Show func(index int, width float32)
}

// A LongList scrolls through any number of rows of one height, and has widgets only for those near the screen.
// Tab does not reach the controls in the rows of Fyne's own list.
type LongList struct {
	*fyne.Container
	scroll  *container.Scroll
	content *fyne.Container
	height  float32
	count   int
	newRow  func() ListRow
	// drawn has the rows by their items' indexes, and idle those that wait for one.
	drawn map[int]ListRow
	idle  []ListRow
	width float32
}

func NewLongList(rowHeight float32, newRow func() ListRow) *LongList {
	l := &LongList{height: rowHeight, newRow: newRow, drawn: map[int]ListRow{}}
	l.content = container.New(listContent{l})
	l.scroll = container.NewVScroll(l.content)
	l.scroll.OnScrolled = func(fyne.Position) { l.draw(false) }
	l.Container = container.New(listFrame{l}, l.scroll)
	return l
}

// SetCount draws the rows again, for that many items.
func (l *LongList) SetCount(count int) {
	l.count = count
	l.content.Resize(l.scroll.Size().Max(l.content.MinSize()))
	scrollTo(l.scroll, l.scroll.Offset.Y)
	l.draw(true)
	l.scroll.Refresh()
}

// ScrollToRow puts that row at the top, as far as the list is long enough.
func (l *LongList) ScrollToRow(index int) { scrollTo(l.scroll, float32(index)*l.height) }

// draw leaves alone the rows that keep their items, unless all is set.
func (l *LongList) draw(all bool) {
	const scrollBar = 12
	width := l.scroll.Size().Width - scrollBar
	if width <= 0 {
		return
	}
	all, l.width = all || width != l.width, width
	first := max(0, int(l.scroll.Offset.Y/l.height)-spareRows)
	end := min(l.count, int((l.scroll.Offset.Y+l.scroll.Size().Height)/l.height)+1+spareRows)
	for index, row := range l.drawn {
		if index < first || index >= end {
			l.release(row)
			delete(l.drawn, index)
		}
	}
	var boxes []fyne.CanvasObject
	for index := first; index < end; index++ {
		row, kept := l.drawn[index]
		if !kept {
			row = l.take()
			l.drawn[index] = row
		}
		if boxes = append(boxes, row.Box); all || !kept {
			row.Show(index, width)
			row.Box.Move(fyne.NewPos(0, float32(index)*l.height))
			row.Box.Resize(fyne.NewSize(width, l.height))
		}
	}
	if !slices.Equal(boxes, l.content.Objects) {
		l.content.Objects = boxes
		Arrange(l.content)
	}
}

// release takes the keyboard from a row, whose keys would otherwise act on its next item.
func (l *LongList) release(row ListRow) {
	if c := canvasOf(l.scroll); c != nil {
		if focused, isObject := c.Focused().(fyne.CanvasObject); isObject {
			if _, within := scrollWithin(row.Box, focused); within {
				c.Unfocus()
			}
		}
	}
	l.idle = append(l.idle, row)
}

func (l *LongList) take() ListRow {
	if len(l.idle) == 0 {
		return l.newRow()
	}
	row := l.idle[len(l.idle)-1]
	l.idle = l.idle[:len(l.idle)-1]
	return row
}

type listContent struct{ list *LongList }

func (listContent) Layout([]fyne.CanvasObject, fyne.Size) {}

func (c listContent) MinSize([]fyne.CanvasObject) fyne.Size {
	return fyne.NewSize(0, float32(c.list.count)*c.list.height)
}

type listFrame struct{ list *LongList }

func (f listFrame) Layout(_ []fyne.CanvasObject, size fyne.Size) {
	f.list.scroll.Resize(size)
	f.list.draw(false)
}

func (f listFrame) MinSize([]fyne.CanvasObject) fyne.Size { return f.list.scroll.MinSize() }
