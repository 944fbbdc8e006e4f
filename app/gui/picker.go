package gui

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/look"
)

// A choice is one row of a picker. One with no take is shown, with its note saying why it cannot be had.
type choice struct {
	label, note string
	take        func()
}

const (
	// searchFrom is how many choices call for a search field, and choicesShown how many rows are drawn.
	searchFrom, choicesShown = 8, 40
)

// pick asks for one of the choices.
func (u *ui) pick(title string, choices []choice) {
	var dialog *look.Dialog
	var first func()
	rows, search := newSlot(), look.NewEntry(say("picker.search"))
	search.OnChanged = func(text string) {
		found := slices.DeleteFunc(slices.Clone(choices), func(c choice) bool {
			return !strings.Contains(strings.ToLower(c.label), strings.ToLower(strings.TrimSpace(text)))
		})
		var drawn []fyne.CanvasObject
		first = nil
		for _, c := range found[:min(len(found), choicesShown)] {
			button := look.NewButton(clip(printable(c.label), 56), nil, func() {
				u.window.dialogs.Close(dialog)
				c.take()
			})
			button.Alignment = widget.ButtonAlignLeading
			if button.Allow(c.take != nil); first == nil && c.take != nil {
				first = button.OnTapped
			}
			drawn = append(drawn, look.Column(2, button, look.Pad(0, 10, look.Small(printable(c.note)))))
		}
		if len(found) == 0 {
			drawn = append(drawn, look.Small(say("picker.none")))
		} else if more := len(found) - choicesShown; more > 0 {
			drawn = append(drawn, look.Small(sayCount("picker.more", more)))
		}
		rows.set(drawn...)
	}
	search.OnSubmitted = func(string) {
		if first != nil {
			first()
		}
	}
	search.OnChanged("")
	look.Reveal(search, len(choices) >= searchFrom)
	dialog = u.ask(title, look.Column(10, search, rows.Container), say("cancel"))
	if search.Visible() {
		look.Focus(u.window.native.Canvas(), search)
	}
}
