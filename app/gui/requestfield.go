package gui

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// requestField is one of settings.Fields in a form. Its note says how the text was read.
type requestField struct {
	spec     settings.Field
	label    string
	help     string
	advanced bool
	box      *look.Field
	control  fyne.Focusable
	text     func() string
	put      func(text string)
	// choose opens the cluster's choices. It is nil for a field that is not typed.
	choose *look.Button
	// initial is the text at first. While it stands, the saved value is kept exactly.
	initial string
	old     notebook.Request
}

// A fieldForm is what a field needs of the form that it is in.
type fieldForm struct {
	old           notebook.Request
	send, changed func()
	// choose opens the cluster's choices for a field, once that has been told to offer them.
	choose func(*requestField)
}

func newRequestField(spec settings.Field, form fieldForm) *requestField {
	old, id := form.old, i18n.ID("field."+spec.Name)
	f := &requestField{spec: spec, old: old, label: say(id + ".label"), help: sayOptional(id + ".help")}
	var control interface {
		fyne.CanvasObject
		fyne.Focusable
	}
	row := look.TopRow(4)
	switch {
	case spec.Kind == settings.Bool:
		control = f.check(id)
	case spec.Choices != nil:
		control = f.choice(id)
	default:
		control = f.entry(id, form)
		f.choose = look.NewButton(say("editor.choose"), nil, func() { form.choose(f) })
		f.choose.Hide()
	}
	if row.Add(look.Grow(control)); f.choose != nil {
		row.Add(f.choose)
	}
	f.put(spec.Get(old))
	f.control, f.initial = control, f.text()
	f.box = look.NewField(f.label, row, "")
	f.show(nil)
	return f
}

func (f *requestField) check(id i18n.ID) *look.Check {
	check := look.NewCheck(say(id + ".tick"))
	f.put = func(text string) { check.SetChecked(text != "") }
	f.text = func() string {
		if check.Checked {
			return "true"
		}
		return ""
	}
	return check
}

func (f *requestField) choice(id i18n.ID) *look.Select {
	var chosen string
	values := slices.DeleteFunc(slices.Clone(f.spec.Choices), func(v string) bool { return v == "auto" })
	list := orAutomatic(id, values, "", func(value string) { chosen = value })
	f.put = func(text string) { list.SetSelectedIndex(slices.Index(values, text) + 1) }
	f.text = func() string { return chosen }
	return list
}

func (f *requestField) entry(id i18n.ID, form fieldForm) *look.Entry {
	example := sayOptional(id + ".example")
	entry := look.NewEntry(example)
	if f.spec.Multiline || f.spec.Kind == settings.List {
		entry = look.NewLines(example, 2)
	} else {
		entry.OnSubmitted = func(string) { form.send() }
	}
	f.put = entry.Fill
	f.text = func() string { return strings.TrimSpace(entry.Text) }
	// Half a value is not a mistake, so one is named only when the field is left.
	entry.OnChanged = func(string) {
		if f.box != nil {
			f.show(nil)
			form.changed()
		}
	}
	entry.OnLeft = func() { f.show(f.read(new(f.old))) }
	return entry
}

// offer shows or hides the way to the cluster's choices.
func (f *requestField) offer(hasChoices bool) {
	if f.choose != nil {
		look.Reveal(f.choose, hasChoices)
		f.box.Refresh()
	}
}

func (f *requestField) setExample(text string) {
	if entry, typed := f.control.(*look.Entry); typed {
		entry.SetPlaceHolder(text)
	}
}

// read puts the field's value into r, which starts as the saved request.
func (f *requestField) read(r *notebook.Request) error {
	text := f.text()
	if text == f.initial {
		return nil
	}
	if f.spec.Name == "module" || f.spec.Name == "package" {
		text = oneNameALine(text)
	}
	return f.spec.SetFromForm(r, text)
}

func (f *requestField) show(err error) {
	r := f.old
	switch {
	case err != nil:
		f.box.Note(sentence(err.Error()), look.Bad)
	case f.read(&r) == nil && f.reading(r) != "":
		f.box.Note(sayOf("editor.read-as", f.reading(r)), look.Good)
	default:
		f.box.Note(f.help, look.Quiet)
	}
}

// reading is empty for a field that can be read in only one way.
func (f *requestField) reading(r notebook.Request) string {
	list := func(id i18n.ID, items []string) string {
		if len(items) == 0 {
			return ""
		}
		return i18n.Clip(sayWith("editor.list", i18n.Args{"Count": i18n.Count(id, len(items)), "Names": strings.Join(items, ", ")}), 120)
	}
	switch f.spec.Name {
	case "cpus-per-task":
		return spellCores(r.CPUsPerTask)
	case "mem":
		return session.SpellMemory(r.Memory)
	case "mem-per-cpu":
		return when(r.MemoryPerCPU != 0, i18n.With("unit.per-core", i18n.Args{"Value": session.SpellMemory(r.MemoryPerCPU)}))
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
