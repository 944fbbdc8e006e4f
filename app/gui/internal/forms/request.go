package forms

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// RequestField is one of settings.Fields in a form. Its note says how the text was read.
type RequestField struct {
	Spec    settings.Field
	Label   string
	Box     *ui.Field
	Control fyne.Focusable
	Text    func() string
	SetText func(text string)

	help    string
	tidy    func(string) (string, error)
	spell   func(string) string
	mistake error
	verdict Verdict
	// choose opens the cluster's choices. It is nil for a field that is not typed.
	choose *ui.Button
	// initial is the text at first. While it stands, the saved value is kept exactly.
	initial string
	old     notebook.Request
}

// A Verdict is what the cluster has said of a field's text. Any change to the text ends it.
type Verdict int

// The verdicts.
const (
	Unchecked Verdict = iota
	Fine
	Faulty // the form says why, in the place of the field's help
)

// A FieldOwner is what a field needs of the form that it is in.
type FieldOwner struct {
	Old           notebook.Request
	Send, Changed func()
	// Choose opens the cluster's choices for a field, once ShowChooser has been called for it.
	Choose func(*RequestField)
	// Browse, if set, gives the field a button that looks for its path.
	Browse func()
	// Narrow has its buttons go without their words.
	Narrow bool
	// Tidy, if set, turns what was typed into what is kept, and Spell does the reverse.
	Tidy  func(typed string) (string, error)
	Spell func(kept string) string
}

func NewRequestField(spec settings.Field, form FieldOwner) *RequestField {
	old, id := form.Old, i18n.ID("field."+spec.Name)
	f := &RequestField{Spec: spec, old: old, tidy: form.Tidy, spell: form.Spell, Label: msg.Text(id + ".label"), help: msg.Optional(id + ".help")}
	var control interface {
		fyne.CanvasObject
		fyne.Focusable
	}
	changed := func() {
		if f.Box != nil {
			f.verdict = Unchecked
			f.ShowNote(nil)
			form.Changed()
		}
	}
	row := ui.TopRow(4)
	switch {
	case spec.Kind == settings.Bool:
		control = f.check(id, changed)
	case spec.Choices != nil:
		control = f.choice(id, changed)
	default:
		control = f.entry(id, form.Send, changed)
		f.choose = ui.NewButton(msg.IfElse(form.Browse == nil, msg.Text("editor.choose"), msg.Text("editor.suggestions")), nil, func() { form.Choose(f) })
		if form.Narrow {
			f.choose = ui.NewIconButton(f.choose.Text, theme.MenuDropDownIcon(), f.choose.OnTapped)
		}
		f.choose.Hide()
	}
	if row.Add(ui.Grow(control)); f.choose != nil {
		row.Add(f.choose)
	}
	if form.Browse != nil && form.Narrow {
		row.Add(ui.NewIconButton(msg.Text("editor.browse"), theme.FolderOpenIcon(), form.Browse))
	} else if form.Browse != nil {
		row.Add(ui.NewButton(msg.Text("editor.browse"), nil, form.Browse))
	}
	f.SetText(spec.Get(old))
	f.Control, f.initial = control, f.Text()
	f.Box = ui.NewField(f.Label, row, "")
	f.ShowNote(nil)
	return f
}

func (f *RequestField) check(id i18n.ID, changed func()) *ui.Check {
	check := ui.NewCheck(msg.Text(id + ".tick"))
	check.OnChanged = func(bool) { changed() }
	f.SetText = func(text string) { check.SetChecked(text != "") }
	f.Text = func() string { return i18n.When(check.Checked, "true") }
	return check
}

func (f *RequestField) choice(id i18n.ID, changed func()) *ui.Select {
	var chosen string
	values := slices.DeleteFunc(slices.Clone(f.Spec.Choices), func(v string) bool { return v == "auto" })
	list := SelectOrAutomatic(id, values, "", func(value string) {
		chosen = value
		changed()
	})
	f.SetText = func(text string) { list.SetSelectedIndex(slices.Index(values, text) + 1) }
	f.Text = func() string { return chosen }
	return list
}

func (f *RequestField) entry(id i18n.ID, send, changed func()) *ui.Entry {
	example := msg.Optional(id + ".example")
	entry := ui.NewEntry(example)
	if f.Spec.Multiline || f.Spec.Kind == settings.List {
		entry = ui.NewLines(example, 2)
	} else {
		entry.OnSubmitted = func(string) { send() }
	}
	if f.holdsNames() {
		entry.Wrapping, entry.TextStyle = fyne.TextWrapWord, fyne.TextStyle{}
	}
	f.SetText = func(text string) { entry.Fill(f.Spell(text)) }
	f.Text = func() string { return strings.TrimSpace(entry.Text) }
	// Half a value is not a mistake, so one is named only when the field is left.
	entry.OnChanged = func(string) { changed() }
	entry.OnLeft = func() { f.ShowNote(f.Mistake()) }
	return entry
}

func (f *RequestField) holdsNames() bool { return f.Spec.Name == "module" || f.Spec.Name == "package" }

// Spell writes a value as a person would, wherever that reads back as exactly the same.
func (f *RequestField) Spell(text string) string {
	var r, back notebook.Request
	plain := strings.ReplaceAll(text, "\n", " ")
	if f.spell != nil {
		plain = f.spell(text)
	} else if !f.holdsNames() {
		if f.Spec.Name == "gpus" || f.Spec.Set(&r, text) != nil {
			return text
		}
		plain = f.readAs(r)
	}
	if f.read(&back, plain) != nil || f.Spec.Get(back) != text {
		return text
	}
	return plain
}

// ShowChooser shows or hides the button for the cluster's choices.
func (f *RequestField) ShowChooser(hasChoices bool) {
	if f.choose != nil {
		ui.SetVisible(f.choose, hasChoices)
		f.Box.Refresh()
	}
}

func (f *RequestField) SetExample(text string) {
	if entry, typed := f.Control.(*ui.Entry); typed && entry.PlaceHolder != text {
		entry.SetPlaceHolder(text)
	}
}

// Explain changes the example and the help.
func (f *RequestField) Explain(example, help string) {
	if f.SetExample(example); help != f.help {
		f.help = help
		f.ShowNote(f.mistake)
	}
}

func (f *RequestField) Changed() bool { return f.Text() != f.initial }

// Read puts the field's value into r, which starts as the saved request.
func (f *RequestField) Read(r *notebook.Request) error {
	if !f.Changed() {
		return nil
	}
	return f.read(r, f.Text())
}

func (f *RequestField) read(r *notebook.Request, text string) (err error) {
	if f.holdsNames() {
		text = oneNameALine(text)
	} else if f.tidy != nil {
		if text, err = f.tidy(text); err != nil {
			return err
		}
	}
	return f.Spec.SetFromForm(r, text)
}

// Mistake is why the text cannot be read, or nil.
func (f *RequestField) Mistake() error { return f.Read(new(f.old)) }

func (f *RequestField) Verdict() Verdict { return f.verdict }

func (f *RequestField) SetVerdict(verdict Verdict) {
	if verdict != f.verdict {
		f.verdict = verdict
		f.ShowNote(f.mistake)
	}
}

// ShowNote gives the mistake if there is one, or else how the text was read. It is green only for what the cluster has checked.
func (f *RequestField) ShowNote(mistake error) {
	f.mistake = mistake
	var readAs string
	if r := f.old; f.Read(&r) == nil {
		readAs = f.readAs(r)
	}
	switch {
	case mistake != nil:
		f.Box.Note(msg.Sentence(mistake.Error()), ui.Bad)
	case f.verdict == Faulty:
		f.Box.Note("", ui.Quiet)
	case f.verdict == Fine:
		f.Box.Note(cmp.Or(msg.IfValue("editor.checked-as", readAs), msg.Text("editor.checked")), ui.Good)
	case readAs != "" && readAs != f.Text():
		f.Box.Note(msg.WithValue("editor.read-as", readAs), ui.Quiet)
	default:
		f.Box.Note(f.help, ui.Quiet)
	}
}

// readAs is empty for a field that can be read in only one way.
func (f *RequestField) readAs(r notebook.Request) string {
	list := func(id i18n.ID, items []string) string { return i18n.When(len(items) > 0, i18n.Count(id, len(items))) }
	switch f.Spec.Name {
	case "mem":
		return session.SpellMemory(r.Memory)
	case "mem-per-cpu":
		return i18n.When(r.MemoryPerCPU != 0, i18n.With("unit.per-core", i18n.Args{"Value": session.SpellMemory(r.MemoryPerCPU)}))
	case "time":
		return i18n.Duration(time.Duration(r.Time))
	case "idle-stop":
		return i18n.Duration(time.Duration(r.IdleStop))
	case "gpus":
		return session.SpellGPUs(r.GPUs)
	case "module":
		return list("unit.modules", r.Modules)
	case "package":
		return list("unit.packages", r.Packages)
	}
	return ""
}

var (
	pastedCommand = regexp.MustCompile(`^([%!]?pip3?\s+install|module\s+(load|add))\s+`)
	nameSeparator = regexp.MustCompile(`,?\s+|,$`)
	wholeName     = regexp.MustCompile(`^[\pL\pN][^\[\];]*(\[[^\[\]]*\][^\[\];]*)?$`)
	bareNames     = regexp.MustCompile(`^[\w./+-]+(,[\w./+-]+)+$`)
)

// oneNameALine splits "numpy, pandas scipy", but not one requirement with spaces in it, such as "numpy >= 2, < 3".
func oneNameALine(text string) string {
	var names []string
	for line := range strings.Lines(text) {
		line = pastedCommand.ReplaceAllString(strings.TrimSpace(line), "")
		parts := slices.DeleteFunc(nameSeparator.Split(line, -1), func(part string) bool { return part == "" })
		if slices.ContainsFunc(parts, func(part string) bool {
			return !wholeName.MatchString(part) || strings.ContainsAny(part[len(part)-1:], "<=>@")
		}) {
			names = append(names, line)
			continue
		}
		for _, part := range parts {
			if bareNames.MatchString(part) {
				part = strings.ReplaceAll(part, ",", "\n")
			}
			names = append(names, part)
		}
	}
	return strings.Join(names, "\n")
}
