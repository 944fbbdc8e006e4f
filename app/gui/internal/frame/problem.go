package frame

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// ProblemText is the sentence, the next step and the cluster's own words.
func ProblemText(p session.Problem) fyne.CanvasObject {
	return ui.Column(5, ui.Strong(p.Message), ui.Body(i18n.Join(" ", p.Hint, msg.IfValue("see", p.Link))), OutputPanel(p.Detail, 10))
}

func ProblemPanel(p session.Problem, under ...fyne.CanvasObject) fyne.CanvasObject {
	text := ui.Column(8, append([]fyne.CanvasObject{ProblemText(p)}, under...)...)
	return ui.Panel(ui.BadTint, ui.TopRow(10, ui.Icon(theme.ErrorIcon(), ui.Bad), ui.Grow(text)))
}

// OutputPanel sets apart what a program printed, keeping the last lines of a long text.
func OutputPanel(text string, lines int) fyne.CanvasObject {
	const bytesPerLine = 200
	text = strings.Trim(msg.Printable(msg.Tail(text, lines, lines*bytesPerLine)), "\n")
	panel := ui.Panel(ui.Inset, ui.Code(i18n.FromJob(text)))
	panel.Hidden = strings.TrimSpace(text) == ""
	return panel
}

// A Slot is a place on a page whose content is replaced, often by a failure or a word of progress.
type Slot struct{ *fyne.Container }

func NewSlot() Slot { return Slot{ui.Column(8)} }

func (s Slot) Set(objects ...fyne.CanvasObject) {
	s.Objects = objects
	s.Refresh()
}

func (s Slot) Note(text string) { s.Set(ui.NotePanel(ui.Body(text))) }

// Fail shows err, or clears the slot if that is nil or the user's own cancellation.
func (s Slot) Fail(err error) {
	if err == nil || msg.Cancelled(err) {
		s.Set()
		return
	}
	s.Set(ProblemPanel(msg.ProblemOf(err)))
}
