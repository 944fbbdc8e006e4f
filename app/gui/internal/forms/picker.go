package forms

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
)

// A Choice is one row of a picker. One with no Take is shown, with its Note saying why it cannot be had.
type Choice struct {
	Label, Note string
	Take        func()
	Icon        fyne.Resource
}

// SearchFrom is how many choices call for a search field, and choicesShown how many rows are drawn.
const SearchFrom, choicesShown = 8, 40

// A choiceList draws those of its choices that match a search.
type choiceList struct {
	frame.Slot
	// beforeTake runs before a choice's own Take.
	beforeTake func()
	// first is the first that can be taken, or nil.
	first *ui.Button
}

// show gives the text none if nothing matches.
func (l *choiceList) show(choices []Choice, search, none string) {
	found := slices.DeleteFunc(slices.Clone(choices), func(c Choice) bool {
		return !strings.Contains(strings.ToLower(c.Label), strings.ToLower(strings.TrimSpace(search)))
	})
	var drawn []fyne.CanvasObject
	l.first = nil
	for _, c := range found[:min(len(found), choicesShown)] {
		button := ui.NewButton(i18n.Clip(msg.Printable(c.Label), 56), c.Icon, func() {
			l.beforeTake()
			c.Take()
		})
		button.Alignment = widget.ButtonAlignLeading
		if button.SetEnabled(c.Take != nil); l.first == nil && c.Take != nil {
			l.first = button
		}
		note := ui.Pad(0, 10, ui.Small(msg.Printable(c.Note)))
		note.Hidden = c.Note == ""
		drawn = append(drawn, ui.Column(2, button, note))
	}
	if len(found) == 0 {
		drawn = append(drawn, ui.Small(none))
	} else if more := len(found) - choicesShown; more > 0 {
		drawn = append(drawn, ui.Small(msg.Count("picker.more", more)))
	}
	l.Set(drawn...)
}

func (l *choiceList) takeFirst() {
	if l.first != nil {
		l.first.OnTapped()
	}
}

// Pick asks for one of the choices.
func Pick(win *frame.Window, title string, choices []Choice) {
	var dialog *ui.Dialog
	list, search := &choiceList{Slot: frame.NewSlot(), beforeTake: func() { win.Dialogs.Close(dialog) }}, ui.NewEntry(msg.Text("picker.search"))
	search.OnChanged = func(text string) { list.show(choices, text, msg.Text("picker.none")) }
	search.OnSubmitted = func(string) { list.takeFirst() }
	search.OnChanged("")
	ui.SetVisible(search, len(choices) >= SearchFrom)
	dialog = win.Ask(title, ui.Column(10, search, list.Container), msg.Text("cancel"))
	if search.Visible() {
		ui.Focus(win.Canvas(), search)
	}
}
