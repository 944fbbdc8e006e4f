package gui

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
)

// A choice is one row of a picker. One with no take is shown, with its note saying why it cannot be had.
type choice struct {
	label, note string
	take        func()
	icon        fyne.Resource
}

const (
	// searchFrom is how many choices call for a search field, and choicesShown how many rows are drawn.
	searchFrom, choicesShown = 8, 40
)

// A choiceList draws those of its choices that a search leaves.
type choiceList struct {
	slot
	// taken runs before a choice's own take.
	taken func()
	// first is the first that can be taken, or nil.
	first *look.Button
}

// show says none if the search leaves nothing.
func (l *choiceList) show(choices []choice, search, none string) {
	found := slices.DeleteFunc(slices.Clone(choices), func(c choice) bool {
		return !strings.Contains(strings.ToLower(c.label), strings.ToLower(strings.TrimSpace(search)))
	})
	var drawn []fyne.CanvasObject
	l.first = nil
	for _, c := range found[:min(len(found), choicesShown)] {
		button := look.NewButton(i18n.Clip(printable(c.label), 56), c.icon, func() {
			l.taken()
			c.take()
		})
		button.Alignment = widget.ButtonAlignLeading
		if button.Allow(c.take != nil); l.first == nil && c.take != nil {
			l.first = button
		}
		note := look.Pad(0, 10, look.Small(printable(c.note)))
		note.Hidden = c.note == ""
		drawn = append(drawn, look.Column(2, button, note))
	}
	if len(found) == 0 {
		drawn = append(drawn, look.Small(none))
	} else if more := len(found) - choicesShown; more > 0 {
		drawn = append(drawn, look.Small(sayCount("picker.more", more)))
	}
	l.set(drawn...)
}

func (l *choiceList) takeFirst() {
	if l.first != nil {
		l.first.OnTapped()
	}
}

// pick asks for one of the choices.
func (u *ui) pick(title string, choices []choice) {
	var dialog *look.Dialog
	list, search := &choiceList{slot: newSlot(), taken: func() { u.window.dialogs.Close(dialog) }}, look.NewEntry(say("picker.search"))
	search.OnChanged = func(text string) { list.show(choices, text, say("picker.none")) }
	search.OnSubmitted = func(string) { list.takeFirst() }
	search.OnChanged("")
	look.Reveal(search, len(choices) >= searchFrom)
	dialog = u.ask(title, look.Column(10, search, list.Container), say("cancel"))
	if search.Visible() {
		look.Focus(u.window.native.Canvas(), search)
	}
}
