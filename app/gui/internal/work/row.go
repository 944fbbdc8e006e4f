package work

import (
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
)

// An action is a button's words and what it does. One with no label is not shown, and one with nothing to do is greyed.
type action struct {
	label string
	do    func()
}

// distinct leaves out the actions that have no label, or that of an earlier one or one of taken.
func distinct(actions []action, taken ...action) (kept []action) {
	for _, a := range actions {
		same := func(b action) bool { return a.label == b.label }
		if a.label != "" && !slices.ContainsFunc(kept, same) && !slices.ContainsFunc(taken, same) {
			kept = append(kept, a)
		}
	}
	return kept
}

// A note is a further line of a row, with the button that answers it, if there is one. Notes come last, so that a new one moves none of the row's buttons.
type note struct {
	text   string
	answer action
	// other is a lesser button before that one.
	other action
}

// A look is all that a row shows.
type look struct {
	icon fyne.ThemeIconName
	tone ui.Tone
	// warns colours the icon alone, for a note that needs the user under a sentence that is good news.
	warns       bool
	name, place string
	// sentence says where it stands, and detail adds to that in small type.
	sentence, detail string
	project          projectLine
	notes            []note
	// main is the likely next step, unless it cancels or is one of many.
	main           action
	cancels, quiet bool
	// ways are the list beside main, of other ways to do the same.
	ways []action
	// links are at the left under the text, and last at the right. The menu has the rest.
	links, menu []action
	last        action
	// open is what a click on the row does.
	open func()
}

const (
	// maxLinks fit the smallest window in every language.
	maxLinks = 3
	// textHeight is two lines, which nearly every state needs no more than. So rows keep their places from one state to the next.
	textHeight = 39
	// mainWidth holds the usual labels, so that the main button stays the same from one state to the next.
	mainWidth = 132
)

// A row draws a look. Its buttons last as long as it does, so that they keep their places and the keyboard.
type row struct {
	win  *frame.Window
	box  *fyne.Container
	look look
	// group is the part of the list that it was last put in.
	group status.Group

	mark                             *widget.Icon
	name, place, sentence, detail    *ui.Text
	project                          *projectStrip
	notes                            frame.Slot
	head, buttons, text, foot, below *fyne.Container
	main, ways, more, last           *ui.Button
	links                            [maxLinks]*ui.Button

	// drawnNotes are the words of the notes on the screen.
	drawnNotes []string
	// pressed is what the main button said at pressedAt.
	pressed   string
	pressedAt time.Time
}

func newRow(win *frame.Window) *row {
	r := &row{
		win: win, mark: widget.NewIcon(nil), name: ui.Strong("").Truncated(), place: ui.Small("").NoWrap(),
		sentence: ui.Body(""), detail: ui.Small(""), project: newProjectStrip(), notes: frame.NewSlot(),
	}
	r.main = ui.NewButton("", nil, r.pressMain)
	r.ways = ui.NewIconButton("▾", theme.MenuDropDownIcon(), func() { r.showMenu(r.ways, r.look.ways) }).Primary()
	r.ways.Hide()
	r.more = ui.NewMoreButton(func() { r.showMenu(r.more, r.look.menu) })
	r.last = ui.NewButton("", nil, func() { r.look.last.do() }).Link()
	links := ui.Row(0)
	for i := range r.links {
		r.links[i] = ui.NewButton("", nil, func() { r.look.links[i].do() }).Link()
		links.Add(r.links[i])
	}
	r.text = ui.AtLeast(textHeight, ui.Column(2, r.sentence, r.detail))
	r.below = ui.AtLeast(0, ui.Column(2, r.project.box, r.notes.Container))
	r.foot = ui.AtLeast(r.last.MinSize().Height, ui.Row(0, links, ui.Grow(), r.last))
	r.buttons = ui.Row(1, ui.Grow(r.main), r.ways)
	r.head = ui.Row(8, r.mark, ui.Grow(r.name), r.place, ui.MinWidth(mainWidth, r.buttons), r.more)
	const indent = 26
	r.box = container.NewStack(ui.NewArea(func() { r.look.open() }), ui.TightCard(ui.Column(0,
		r.head, ui.Indent(indent, r.text), ui.Indent(indent-ui.LinkMargin, r.foot), ui.Indent(indent, r.below))))
	return r
}

// pressMain ignores the second half of a double click, where the first has made it another button.
func (r *row) pressMain() {
	if r.look.main.label != r.pressed && time.Since(r.pressedAt) < actions.DoubleClickTime {
		return
	}
	r.pressed, r.pressedAt = r.look.main.label, time.Now()
	r.look.main.do()
}

func (r *row) showMenu(from *ui.Button, menu []action) {
	var items []*ui.Button
	for _, item := range menu {
		items = append(items, ui.NewButton(item.label, nil, item.do))
	}
	r.win.Dialogs.ShowMenu(from, items)
}

// show keeps the height of the text and of the notes if they are held, and reports whether that left something undrawn.
func (r *row) show(l look, textHeld, notesHeld bool) (postponed bool) {
	before := r.look
	links := distinct(l.links, l.main, l.last)
	l.links = links[:min(len(links), maxLinks)]
	l.menu = distinct(slices.Concat(links, l.menu), l.main, l.last)[len(l.links):]
	if r.look = l; l.icon != before.icon || l.tone != before.tone || l.warns != before.warns {
		r.mark.SetResource(theme.NewColoredResource(theme.Icon(l.icon), map[bool]ui.Tone{true: ui.Caution, false: l.tone}[l.warns]))
	}
	r.name.Set(l.name)
	r.place.Set(l.place)
	r.showButtons(before)
	drawn := r.text.Size().Height > 0
	text, notes := r.showText(drawn && textHeld), r.showBelow(drawn && notesHeld)
	return text || notes
}

// hold gives a part of a row the height that it had, by shorten if it has grown. It reports whether that is not the height it needs.
func hold(part *fyne.Container, height float32, shorten func()) bool {
	needed := ui.HeightOf(part)
	if needed > height {
		shorten()
	}
	ui.SetLeast(part, height)
	return needed != height
}

func (r *row) showButtons(before look) {
	l := r.look
	r.main.SetPrimary(!l.cancels && !l.quiet)
	ui.SetVisible(r.ways, l.ways != nil)
	if setAction(r.main, l.main); l.main.label != before.main.label || (l.ways == nil) != (before.ways == nil) {
		ui.Arrange(r.head)
		ui.Arrange(r.buttons)
	}
	setAction(r.last, l.last)
	r.more.SetEnabled(len(l.menu) > 0)
	for i, button := range r.links {
		setAction(button, slices.Concat(l.links, make([]action, maxLinks))[i])
	}
	// One Enter too many, as after a password, must not cancel the start. A link that goes hands the keyboard on too.
	switch focused := r.win.Canvas().Focused(); {
	case l.cancels && !before.cancels && focused == r.main, focused == r.last && l.last.label == "", focused == r.ways && l.ways == nil:
		r.win.Canvas().Focus(r.more)
	case !l.cancels && before.cancels && focused == r.more && !r.win.Dialogs.AnyOpen():
		r.win.Canvas().Focus(r.main)
	}
}

func setAction(button *ui.Button, a action) {
	button.Offer(a.label)
	button.SetEnabled(a.do != nil)
}

func (r *row) showText(held bool) (postponed bool) {
	l, height := r.look, r.text.Size().Height
	tone := ui.Plain
	if l.tone == ui.Bad || l.tone == ui.Caution {
		tone = l.tone
	}
	r.sentence.Coloured(tone).Set(l.sentence)
	r.detail.Set(l.detail)
	ui.SetLeast(r.text, textHeight)
	return held && hold(r.text, height, func() { r.detail.Set("") })
}

func (r *row) showBelow(held bool) (postponed bool) {
	height := r.below.Size().Height
	r.project.show(r.look.project)
	r.showNotes(r.look.notes)
	ui.SetLeast(r.below, 0)
	return held && hold(r.below, height, func() { r.showNotes(nil) })
}

func (r *row) showNotes(notes []note) {
	var words []string
	for _, n := range notes {
		words = append(words, n.text, n.answer.label, n.other.label)
	}
	if slices.Equal(words, r.drawnNotes) {
		return
	}
	r.drawnNotes = words
	var lines []fyne.CanvasObject
	for i, n := range notes {
		answer := ui.NewButton(n.answer.label, nil, func() { r.look.notes[i].answer.do() })
		answer.Hidden = n.answer.label == ""
		other := ui.NewButton(n.other.label, nil, func() { r.look.notes[i].other.do() }).Link()
		other.Hidden = n.other.label == ""
		lines = append(lines, ui.Panel(ui.Inset, ui.Row(8, ui.Grow(ui.Body(n.text)), other, answer)))
	}
	if lines != nil {
		lines = append(lines, ui.Strut(fyne.Size{})) // The gap before it is the card's lower margin.
	}
	r.notes.Set(lines...)
}
