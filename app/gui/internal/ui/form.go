package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Field is an input under its label, with one note below: help, or what is wrong.
type Field struct {
	*fyne.Container
	note *Text
	// line holds the note, and mark tells a mistake from help without its colour.
	line *fyne.Container
	mark *widget.Icon
}

// NewField labels an input.
func NewField(label string, input fyne.CanvasObject, note string) *Field {
	f := &Field{note: Small(note), mark: Icon(theme.ErrorIcon(), Bad)}
	f.line = TopRow(4, f.mark, Grow(f.note))
	f.mark.Hidden, f.line.Hidden = true, note == ""
	f.Container = Column(4, Strong(label), input, f.line)
	return f
}

// Note sets the line under the input.
func (f *Field) Note(text string, tone Tone) {
	f.note.Coloured(tone).Set(text)
	SetVisible(f.line, text != "")
	if wrong := tone == Bad; wrong != f.mark.Visible() {
		SetVisible(f.mark, wrong)
		f.line.Refresh()
	}
}

// EqualRow sets objects next to each other at equal widths.
func EqualRow(objects ...fyne.CanvasObject) *fyne.Container {
	side := TopRow(14)
	for _, o := range objects {
		side.Add(Grow(o))
	}
	return side
}

// Grid deals cells into rows of equal columns.
func Grid(columns int, cells []fyne.CanvasObject) (rows []fyne.CanvasObject) {
	for len(cells)%columns != 0 {
		cells = append(cells, Column(0))
	}
	for i := 0; i < len(cells); i += columns {
		rows = append(rows, EqualRow(cells[i:i+columns]...))
	}
	return rows
}

// A Fold hides rare settings behind a button.
type Fold struct {
	*fyne.Container
	toggle  *Button
	content fyne.CanvasObject
}

// NewFold returns a closed fold.
func NewFold(label string, content fyne.CanvasObject) *Fold {
	f := &Fold{content: content}
	f.toggle = NewButton(label, nil, func() {
		if f.SetOpen(!content.Visible()); content.Visible() {
			scrollToGrown(f.Container)
		}
	}).Flat()
	f.Container = Column(10, Row(0, f.toggle), content)
	f.SetOpen(false)
	return f
}

// SetOpen shows or hides what is behind the button.
func (f *Fold) SetOpen(open bool) {
	SetVisible(f.content, open)
	if open {
		f.toggle.SetIcon(theme.MenuDropDownIcon())
	} else {
		f.toggle.SetIcon(theme.MenuExpandIcon())
	}
	f.Refresh()
}
