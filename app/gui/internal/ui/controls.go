package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Button also answers to Enter, and shows a ring while it has the focus.
type Button struct {
	widget.Button
	// Name is what a button with only an icon stands for.
	Name          string
	ring          *shape
	pointed, link bool
}

// NewButton returns an ordinary button. The icon may be nil.
func NewButton(label string, icon fyne.Resource, tapped func()) *Button {
	b := &Button{ring: newRing(inputRadius + ringGap)}
	b.Text, b.Icon, b.OnTapped = Composed(label), icon, tapped
	b.ExtendBaseWidget(b)
	return b
}

// NewIconButton returns a flat button with no words.
func NewIconButton(name string, icon fyne.Resource, tapped func()) *Button {
	b := NewButton("", icon, tapped).Flat()
	b.Name = name
	return b
}

// Primary marks a new button as the likely next step.
func (b *Button) Primary() *Button { return b.as(widget.HighImportance) }

// Danger marks a new button as one that destroys something.
func (b *Button) Danger() *Button { return b.as(widget.DangerImportance) }

// Flat draws a new button without a background.
func (b *Button) Flat() *Button { return b.as(widget.LowImportance) }

func (b *Button) as(importance widget.Importance) *Button {
	b.Importance = importance
	return b
}

// SetPrimary makes a button the likely next step, or an ordinary one again.
func (b *Button) SetPrimary(primary bool) {
	if importance := map[bool]widget.Importance{true: widget.HighImportance, false: widget.MediumImportance}[primary]; importance != b.Importance {
		b.as(importance).Refresh()
	}
}

// SetSelected marks one of several flat buttons.
func (b *Button) SetSelected(selected bool) {
	if importance := map[bool]widget.Importance{true: widget.MediumImportance, false: widget.LowImportance}[selected]; importance != b.Importance {
		b.as(importance).Refresh()
	}
}

// SetFoldIcon shows whether what the button folds away is open.
func (b *Button) SetFoldIcon(open bool) {
	if icon := map[bool]fyne.Resource{true: theme.MenuDropDownIcon(), false: theme.MenuExpandIcon()}[open]; icon != b.Icon {
		b.SetIcon(icon)
	}
}

func (b *Button) SetEnabled(allowed bool) {
	if allowed != b.Disabled() {
		return
	}
	if allowed {
		b.Enable()
	} else {
		b.Disable()
	}
}

// Offer gives a button its words, and hides it if there are none.
func (b *Button) Offer(label string) {
	if b.Text != label {
		b.SetText(label)
	}
	SetVisible(b, label != "")
}

// A button keeps the focus when it is hidden, but not the keys.
func (b *Button) TypedKey(key *fyne.KeyEvent) {
	if !forwardKey(b, key, fyne.KeyUp, fyne.KeyDown) && b.Visible() && isEnter(key) {
		b.Tapped(nil)
	}
}

// A space comes after its key, and would be typed into the page that the key had opened.
func (b *Button) TypedRune(typed rune) {
	if typed == ' ' && b.Visible() {
		b.Tapped(nil)
	}
}

func (b *Button) FocusGained() {
	b.ring.Show()
	b.Button.FocusGained()
	ScrollTo(b)
}

func (b *Button) FocusLost() {
	b.ring.Hide()
	b.Button.FocusLost()
}

func (b *Button) CreateRenderer() fyne.WidgetRenderer {
	if b.link {
		return linkRenderer{ringRenderer{b.Button.CreateRenderer(), b.ring, 0}}
	}
	return ringRenderer{b.Button.CreateRenderer(), b.ring, ringGap}
}

// An Entry is a text field that Tab always leaves.
type Entry struct {
	widget.Entry
	// OnLeft, if set, runs when the field loses the focus.
	OnLeft func()
	ring   *shape
}

// NewEntry returns a field of one line that shows example while it is empty.
func NewEntry(example string) *Entry {
	e := &Entry{ring: newRing(inputRadius)}
	e.PlaceHolder, e.Wrapping = example, fyne.TextWrap(fyne.TextTruncateClip)
	e.ExtendBaseWidget(e)
	return e
}

// NewLines returns a field of several lines in a fixed-width font.
func NewLines(example string, rows int) *Entry {
	e := NewEntry(example)
	e.MultiLine, e.Wrapping, e.TextStyle.Monospace = true, fyne.TextWrapBreak, true
	e.SetMinRowsVisible(rows)
	return e
}

// Fill puts a text into the field, with the cursor at its end.
func (e *Entry) Fill(text string) {
	e.CursorRow, e.CursorColumn = strings.Count(text, "\n"), utf8.RuneCountInString(text[strings.LastIndex(text, "\n")+1:])
	e.SetText(text)
}

func (*Entry) AcceptsTab() bool { return false }

func (e *Entry) TypedKey(key *fyne.KeyEvent) {
	if e.MultiLine && !forwardKey(e, key) || !e.MultiLine && !forwardKey(e, key, fyne.KeyUp, fyne.KeyDown) {
		e.Entry.TypedKey(key)
	}
}

// TypedShortcut lets the window's own shortcuts work while the field has the focus.
func (e *Entry) TypedShortcut(shortcut fyne.Shortcut) {
	e.Entry.TypedShortcut(shortcut)
	_, custom := shortcut.(*desktop.CustomShortcut)
	if window, ok := canvasOf(e).(fyne.Shortcutable); ok && custom {
		window.TypedShortcut(shortcut)
	}
}

func (e *Entry) FocusGained() {
	e.ring.Show()
	e.Entry.FocusGained()
	ScrollTo(e)
}

func (e *Entry) FocusLost() {
	e.ring.Hide()
	e.Entry.FocusLost()
	if e.OnLeft != nil {
		e.OnLeft()
	}
}

func (e *Entry) CreateRenderer() fyne.WidgetRenderer {
	return ringRenderer{e.Entry.CreateRenderer(), e.ring, 0}
}

type Check struct {
	widget.Check
	// Name is what a box with no label stands for.
	Name string
	// OnEnter, if set, runs for the Enter key.
	OnEnter func()
	ring    *shape
}

func NewCheck(label string) *Check {
	c := &Check{ring: newRing(inputRadius)}
	c.Text = label
	c.ExtendBaseWidget(c)
	return c
}

func (c *Check) TypedKey(key *fyne.KeyEvent) {
	if !forwardKey(c, key, fyne.KeyUp, fyne.KeyDown) && isEnter(key) && c.OnEnter != nil {
		c.OnEnter()
	}
}

func (c *Check) FocusGained() {
	c.ring.Show()
	c.Check.FocusGained()
	ScrollTo(c)
}

func (c *Check) FocusLost() {
	c.ring.Hide()
	c.Check.FocusLost()
}

func (c *Check) CreateRenderer() fyne.WidgetRenderer {
	return ringRenderer{c.Check.CreateRenderer(), c.ring, 0}
}

// A Select is a drop-down list.
type Select struct {
	widget.Select
	outline *shape
}

func NewSelect(options []string) *Select {
	s := &Select{outline: newShape(&shape{edge: theme.ColorNameInputBorder, width: 1, radius: inputRadius})}
	s.Options = options
	s.ExtendBaseWidget(s)
	return s
}

func (s *Select) TypedKey(key *fyne.KeyEvent) {
	switch {
	case forwardKey(s, key):
	case isEnter(key):
		s.Tapped(nil)
	default:
		s.Select.TypedKey(key)
	}
}

func (s *Select) FocusGained() {
	s.outline.edge, s.outline.width = Accent, 2
	s.Select.FocusGained()
	ScrollTo(s)
}

func (s *Select) FocusLost() {
	s.outline.edge, s.outline.width = theme.ColorNameInputBorder, 1
	s.Select.FocusLost()
}

// The outline makes it match an Entry.
func (s *Select) CreateRenderer() fyne.WidgetRenderer {
	return ringRenderer{s.Select.CreateRenderer(), s.outline, 0}
}

// A Field is an input under its label, with one note below: help, or what is wrong.
type Field struct {
	*fyne.Container
	note *Text
	// line holds the note, and mark tells a mistake from help without its colour.
	line *fyne.Container
	mark *widget.Icon
}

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
	return TopRow(14, Each(objects, func(o fyne.CanvasObject) fyne.CanvasObject { return Grow(o) })...)
}

// Grid deals cells into rows of equal columns.
func Grid(columns int, cells []fyne.CanvasObject) (rows []fyne.CanvasObject) {
	for len(cells)%columns != 0 {
		cells = append(cells, Column(0))
	}
	for row := range slices.Chunk(cells, columns) {
		rows = append(rows, EqualRow(row...))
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
		f.SetOpen(!content.Visible())
		if c := canvasOf(f.Container); c != nil && content.Visible() {
			c.Content().Refresh() // The scroll must know how much the fold has grown.
			scrollOn(c, f.Container)
		}
	}).Flat()
	f.Container = Column(10, Row(0, f.toggle), content)
	f.SetOpen(false)
	return f
}

func (f *Fold) SetOpen(open bool) {
	SetVisible(f.content, open)
	f.toggle.SetFoldIcon(open)
	f.Refresh()
}
