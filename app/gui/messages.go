package gui

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

func problemOf(err error) session.Problem {
	if problem, ok := errors.AsType[*session.Problem](err); ok {
		return *problem
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return problemOf(fileProblem("files.unreadable", failure.Path, err))
	}
	return session.Problem{Message: sentence(err.Error())}
}

// calledOff reports whether the user ended the attempt, so that there is nothing to tell.
func calledOff(err error) bool {
	code := problemOf(err).Code
	return errors.Is(err, context.Canceled) || code == session.SignInCancelled || code == session.Stopped || code == session.RenewalCancelled
}

// problemText is the sentence, the next step and the cluster's own words.
func problemText(p session.Problem) fyne.CanvasObject {
	return look.Column(5, look.Strong(p.Message), look.Body(join(" ", quoteCommands(p.Hint), sayIf("see", p.Link))), quoted(p.Detail, 10))
}

var backticked = regexp.MustCompile("`[^`]+`")

// quoteCommands puts in quotes what a message marks for the command line with backticks.
func quoteCommands(text string) string {
	return backticked.ReplaceAllStringFunc(text, func(command string) string { return sayOf("quoted", strings.Trim(command, "`")) })
}

// quoted sets a machine's words apart, keeping the last lines of a long text.
func quoted(text string, lines int) fyne.CanvasObject {
	const bytesPerLine = 200
	text = strings.Trim(printable(tail(text, lines, lines*bytesPerLine)), "\n")
	panel := look.Panel(look.Well, look.Code(i18n.FromJob(text)))
	panel.Hidden = strings.TrimSpace(text) == ""
	return panel
}

func problemPanel(p session.Problem, under ...fyne.CanvasObject) fyne.CanvasObject {
	text := look.Column(8, append([]fyne.CanvasObject{problemText(p)}, under...)...)
	return look.Panel(look.BadWash, look.TopRow(10, look.Icon(theme.ErrorIcon(), look.Bad), look.Grow(text)))
}

func notePanel(content fyne.CanvasObject, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	return look.Panel(look.AccentWash, look.Row(10, look.Icon(theme.InfoIcon(), look.Accent), look.Grow(content), look.Row(8, buttons...)))
}

func warningPanel(content fyne.CanvasObject, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	return look.Panel(look.CautionWash, look.Row(10, look.Icon(theme.WarningIcon(), look.Caution), look.Grow(content), look.Row(8, buttons...)))
}

// A slot is a place on a page for a failure or a word of progress.
type slot struct{ *fyne.Container }

func newSlot() slot { return slot{look.Column(8)} }

func (s slot) set(objects ...fyne.CanvasObject) {
	s.Objects = objects
	s.Refresh()
}

func (s slot) note(text string) { s.set(notePanel(look.Body(text))) }

// fail shows err, or clears the slot if there is nothing to tell.
func (s slot) fail(err error) {
	if err == nil || calledOff(err) {
		s.set()
		return
	}
	s.set(problemPanel(problemOf(err)))
}

// report shows err in a dialog, if there is something to tell.
func (u *ui) report(title string, err error) {
	if err != nil && !calledOff(err) {
		u.ask(title, problemPanel(problemOf(err)), say("close"))
	}
}

// ask raises the window with a question. Each answer closes it. The keyboard starts on the way out.
func (u *ui) ask(title string, body fyne.CanvasObject, wayOut string, answers ...*look.Button) *look.Dialog {
	out := look.NewButton(wayOut, nil, func() {})
	dialog := &look.Dialog{Title: title, Body: body, Focus: out}
	for _, button := range append([]*look.Button{out}, answers...) {
		act := button.OnTapped
		button.OnTapped = func() {
			u.window.dialogs.Close(dialog)
			act()
		}
		dialog.Buttons = append(dialog.Buttons, button)
	}
	u.window.raise()
	u.window.dialogs.Show(dialog)
	return dialog
}
