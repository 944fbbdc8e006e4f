package ui

import (
	"strings"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Button also answers to Enter, and shows a ring while it has the focus.
type Button struct {
	widget.Button
	ring *shape
}

// NewButton returns an ordinary button. The icon may be nil.
func NewButton(label string, icon fyne.Resource, tapped func()) *Button {
	b := &Button{ring: newRing(inputRadius + ringGap)}
	b.Text, b.Icon, b.OnTapped = label, icon, tapped
	b.ExtendBaseWidget(b)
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

// SetEnabled enables or disables the button.
func (b *Button) SetEnabled(allowed bool) {
	if allowed {
		b.Enable()
	} else {
		b.Disable()
	}
}

// TypedKey implements fyne.Focusable. A button keeps the focus when it is hidden, but not the keys.
func (b *Button) TypedKey(key *fyne.KeyEvent) {
	if !forwardKey(b, key, fyne.KeyUp, fyne.KeyDown) && b.Visible() && isEnter(key) {
		b.Tapped(nil)
	}
}

// TypedRune implements fyne.Focusable. A space comes after its key, and would be typed into the page that the key had opened.
func (b *Button) TypedRune(typed rune) {
	if typed == ' ' && b.Visible() {
		b.Tapped(nil)
	}
}

// FocusGained implements fyne.Focusable.
func (b *Button) FocusGained() {
	b.ring.Show()
	b.Button.FocusGained()
	ScrollTo(b)
}

// FocusLost implements fyne.Focusable.
func (b *Button) FocusLost() {
	b.ring.Hide()
	b.Button.FocusLost()
}

// CreateRenderer implements fyne.Widget.
func (b *Button) CreateRenderer() fyne.WidgetRenderer {
	return ringRenderer{b.Button.CreateRenderer(), b.ring}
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

// AcceptsTab implements fyne.Tabbable.
func (*Entry) AcceptsTab() bool { return false }

// TypedKey implements fyne.Focusable.
func (e *Entry) TypedKey(key *fyne.KeyEvent) {
	if e.MultiLine && !forwardKey(e, key) || !e.MultiLine && !forwardKey(e, key, fyne.KeyUp, fyne.KeyDown) {
		e.Entry.TypedKey(key)
	}
}

// TypedShortcut implements fyne.Shortcutable.
func (e *Entry) TypedShortcut(shortcut fyne.Shortcut) {
	e.Entry.TypedShortcut(shortcut)
	forwardShortcut(e, shortcut)
}

// FocusGained implements fyne.Focusable.
func (e *Entry) FocusGained() {
	e.ring.Show()
	e.Entry.FocusGained()
	ScrollTo(e)
}

// FocusLost implements fyne.Focusable.
func (e *Entry) FocusLost() {
	e.ring.Hide()
	e.Entry.FocusLost()
	if e.OnLeft != nil {
		e.OnLeft()
	}
}

// CreateRenderer implements fyne.Widget.
func (e *Entry) CreateRenderer() fyne.WidgetRenderer {
	return outlineRenderer{ringRenderer{e.Entry.CreateRenderer(), e.ring}}
}

// A Check is a tick box.
type Check struct {
	widget.Check
	// OnEnter, if set, runs for the Enter key.
	OnEnter func()
	ring    *shape
}

// NewCheck returns a box with no tick.
func NewCheck(label string) *Check {
	c := &Check{ring: newRing(inputRadius)}
	c.Text = label
	c.ExtendBaseWidget(c)
	return c
}

// TypedKey implements fyne.Focusable.
func (c *Check) TypedKey(key *fyne.KeyEvent) {
	if !forwardKey(c, key, fyne.KeyUp, fyne.KeyDown) && isEnter(key) && c.OnEnter != nil {
		c.OnEnter()
	}
}

// FocusGained implements fyne.Focusable.
func (c *Check) FocusGained() {
	c.ring.Show()
	c.Check.FocusGained()
	ScrollTo(c)
}

// FocusLost implements fyne.Focusable.
func (c *Check) FocusLost() {
	c.ring.Hide()
	c.Check.FocusLost()
}

// CreateRenderer implements fyne.Widget.
func (c *Check) CreateRenderer() fyne.WidgetRenderer {
	return outlineRenderer{ringRenderer{c.Check.CreateRenderer(), c.ring}}
}

// A Select is a drop-down list.
type Select struct {
	widget.Select
	outline *shape
}

// NewSelect returns a list with nothing chosen.
func NewSelect(options []string) *Select {
	s := &Select{outline: newShape(&shape{edge: theme.ColorNameInputBorder, width: 1, radius: inputRadius})}
	s.Options = options
	s.ExtendBaseWidget(s)
	return s
}

// TypedKey implements fyne.Focusable.
func (s *Select) TypedKey(key *fyne.KeyEvent) {
	switch {
	case forwardKey(s, key):
	case isEnter(key):
		s.Tapped(nil)
	default:
		s.Select.TypedKey(key)
	}
}

// FocusGained implements fyne.Focusable.
func (s *Select) FocusGained() {
	s.outline.edge, s.outline.width = Accent, 2
	s.Select.FocusGained()
	ScrollTo(s)
}

// FocusLost implements fyne.Focusable.
func (s *Select) FocusLost() {
	s.outline.edge, s.outline.width = theme.ColorNameInputBorder, 1
	s.Select.FocusLost()
}

// CreateRenderer implements fyne.Widget. The outline makes it match an Entry.
func (s *Select) CreateRenderer() fyne.WidgetRenderer {
	return outlineRenderer{ringRenderer{s.Select.CreateRenderer(), s.outline}}
}
