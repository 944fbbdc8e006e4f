// Package forms has the controls that several sections share: text inputs, the fields and preview of a
// request, a picker, and a file chooser. It knows no section.
package forms

import (
	"slices"
	"strings"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
)

// An Input is a text field with its label and its usual note.
type Input struct {
	*ui.Entry
	Field *ui.Field
	Help  string
}

// NewInput takes its words from ID.label, ID.example and ID.help, of which the last two may be missing.
func NewInput(id i18n.ID, value string) *Input {
	in := &Input{Entry: ui.NewEntry(msg.Optional(id + ".example")), Help: msg.Optional(id + ".help")}
	in.Field = ui.NewField(msg.Text(id+".label"), in.Entry, in.Help)
	in.Fill(value)
	in.OnChanged = func(string) { in.Field.Note(in.Help, ui.Quiet) }
	return in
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
