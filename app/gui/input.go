package gui

import (
	"strings"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
)

// An input is a text field with its label and its usual note.
type input struct {
	*look.Entry
	field *look.Field
	help  string
}

// newInput takes its words from ID.label, ID.example and ID.help, of which the last two may be missing.
func newInput(id i18n.ID, value string) *input {
	in := &input{Entry: look.NewEntry(sayOptional(id + ".example")), help: sayOptional(id + ".help")}
	in.field = look.NewField(say(id+".label"), in.Entry, in.help)
	in.Fill(value)
	in.OnChanged = func(string) { in.field.Note(in.help, look.Quiet) }
	return in
}

func sayOptional(id i18n.ID) string {
	if !i18n.Has("gui." + id) {
		return ""
	}
	return say(id)
}

func (in *input) value() string { return strings.TrimSpace(in.Text) }
