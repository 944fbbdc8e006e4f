// Package forms has the controls that several sections share: text inputs, the fields and preview of a
// request, a picker, and a file chooser. It knows no section.
package forms

import (
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// An Input is a text field with its label and its usual note.
type Input struct {
	*ui.Entry
	Field *ui.Field
	Help  string
}

// NewInput takes its words from ID.label, ID.example and ID.help, of which the last two may be missing. Enter calls submit.
func NewInput(id i18n.ID, value string, submit func()) *Input {
	in := &Input{Entry: ui.NewEntry(msg.Optional(id + ".example")), Help: msg.Optional(id + ".help")}
	in.Field = ui.NewField(msg.Text(id+".label"), in.Entry, in.Help)
	in.Fill(value)
	in.OnSubmitted = func(string) { submit() }
	in.OnChanged = func(string) { in.Field.Note(in.Help, ui.Quiet) }
	return in
}

// AddBrowse puts that button beside a path. It must come before the Field is placed.
func (in *Input) AddBrowse(label i18n.ID, browse func()) {
	in.Field = ui.NewField(msg.Text(label), ui.Row(8, ui.Grow(in.Entry), ui.NewButton(msg.Text("browse.label"), nil, browse)), in.Help)
}

func (in *Input) Value() string { return strings.TrimSpace(in.Text) }

// Reject says what is wrong with the text, and puts the keyboard there.
func (in *Input) Reject(win *frame.Window, why string) {
	in.Field.Note(why, ui.Bad)
	win.Focus(in.Entry)
}

// SelectOrAutomatic is a list of values, each with its words under id, after one that stands for none of them.
func SelectOrAutomatic(id i18n.ID, values []string, chosen string, picked func(string)) *ui.Select {
	values = append([]string{""}, values...)
	list := ui.NewSelect([]string{msg.Text("field.automatic")})
	for _, value := range values[1:] {
		list.Options = append(list.Options, msg.Text(id+"."+i18n.ID(value)))
	}
	list.SetSelectedIndex(max(0, slices.Index(values, chosen)))
	list.OnChanged = func(string) { picked(values[list.SelectedIndex()]) }
	return list
}

// offersInARow is how many offers get a button each. More are picked from a list.
const offersInARow = 2

// widestOffer is how many letters an offer's button may have, and a row of them.
const widestOffer = 64

// OfferButtons are those for a problem's offers, and for its link.
func OfferButtons(win *frame.Window, p session.Problem, take func(settings.Change)) (buttons []*ui.Button) {
	var choices []Choice
	for _, offer := range p.Offers {
		choices = append(choices, Choice{Label: offer.Label, Take: func() { take(offer.Change) }})
	}
	if len(choices) > offersInARow {
		buttons = append(buttons, ui.NewButton(msg.Text("offers.choose"), nil, func() { Pick(win, p.Message, choices) }).Primary())
	} else {
		for _, c := range choices {
			buttons = append(buttons, ui.NewButton(i18n.Clip(msg.Printable(c.Label), widestOffer), nil, c.Take).Primary())
		}
	}
	if p.Link != "" {
		buttons = append(buttons, LinkButton(win, p.Link))
	}
	return buttons
}

// OfferRow sets out the OfferButtons. It takes no room if there are none.
func OfferRow(win *frame.Window, p session.Problem, take func(settings.Change)) fyne.CanvasObject {
	var letters int
	buttons := ui.Each(OfferButtons(win, p, take), func(button *ui.Button) fyne.CanvasObject {
		letters += len(button.Text)
		return ui.Row(0, button)
	})
	box := ui.Row(8, buttons...)
	if letters > widestOffer {
		box = ui.Column(6, buttons...)
	}
	box.Hidden = buttons == nil
	return box
}

// LinkButton opens one of a preset's links.
func LinkButton(win *frame.Window, link string) *ui.Button {
	return ui.NewButton(link, nil, func() { win.Browse(link, "failed.link", nil) })
}

// SettingsFolderButton leads to config.toml without a terminal.
func SettingsFolderButton(win *frame.Window, file *settings.File) *ui.Button {
	return ui.NewButton(msg.Text("preferences.folder"), theme.FolderOpenIcon(), func() { win.OpenFolder(filepath.Dir(file.Path())) })
}

// A Choice is one row of a picker. One with no Take is shown, with its Note saying why it cannot be had.
type Choice struct {
	Label, Note string
	Take        func()
	Icon        fyne.Resource
	// Keywords are other words by which a search finds it, after those with a matching Label.
	Keywords string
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
	matches := func(text string) bool {
		return strings.Contains(strings.ToLower(text), strings.ToLower(strings.TrimSpace(search)))
	}
	var found, byKeyword []Choice
	for _, c := range choices {
		if matches(c.Label) {
			found = append(found, c)
		} else if matches(c.Keywords) {
			byKeyword = append(byKeyword, c)
		}
	}
	found = append(found, byKeyword...)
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

// SaveAndLeave goes back with the profile that change names chosen. On a failure all that was typed stays.
func SaveAndLeave(state *frame.State, page *frame.Page, button *ui.Button, failure frame.Slot, change func(*settings.Settings) (string, error)) {
	var chosen string
	button.Disable()
	state.Save(func(s *settings.Settings) (err error) {
		chosen, err = change(s)
		return err
	}, func(err error) {
		button.Enable()
		if failure.Fail(err); err == nil {
			state.Choose(chosen)
			page.LeaveUnasked()
		}
	})
}
