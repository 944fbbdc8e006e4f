package forms

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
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

	help string
	// choose opens the cluster's choices. It is nil for a field that is not typed.
	choose *ui.Button
	// initial is the text at first. While it stands, the saved value is kept exactly.
	initial string
	old     notebook.Request
}

// A FieldOwner is what a field needs of the form that it is in.
type FieldOwner struct {
	Old           notebook.Request
	Send, Changed func()
	// Choose opens the cluster's choices for a field, once ShowChooser has been called for it.
	Choose func(*RequestField)
}

func NewRequestField(spec settings.Field, form FieldOwner) *RequestField {
	old, id := form.Old, i18n.ID("field."+spec.Name)
	f := &RequestField{Spec: spec, old: old, Label: msg.Text(id + ".label"), help: msg.Optional(id + ".help")}
	var control interface {
		fyne.CanvasObject
		fyne.Focusable
	}
	row := ui.TopRow(4)
	switch {
	case spec.Kind == settings.Bool:
		control = f.check(id)
	case spec.Choices != nil:
		control = f.choice(id)
	default:
		control = f.entry(id, form)
		f.choose = ui.NewButton(msg.Text("editor.choose"), nil, func() { form.Choose(f) })
		f.choose.Hide()
	}
	if row.Add(ui.Grow(control)); f.choose != nil {
		row.Add(f.choose)
	}
	f.SetText(spec.Get(old))
	f.Control, f.initial = control, f.Text()
	f.Box = ui.NewField(f.Label, row, "")
	f.ShowNote(nil)
	return f
}

func (f *RequestField) check(id i18n.ID) *ui.Check {
	check := ui.NewCheck(msg.Text(id + ".tick"))
	f.SetText = func(text string) { check.SetChecked(text != "") }
	f.Text = func() string { return i18n.When(check.Checked, "true") }
	return check
}

func (f *RequestField) choice(id i18n.ID) *ui.Select {
	var chosen string
	values := slices.DeleteFunc(slices.Clone(f.Spec.Choices), func(v string) bool { return v == "auto" })
	list := SelectOrAutomatic(id, values, "", func(value string) { chosen = value })
	f.SetText = func(text string) { list.SetSelectedIndex(slices.Index(values, text) + 1) }
	f.Text = func() string { return chosen }
	return list
}

func (f *RequestField) entry(id i18n.ID, form FieldOwner) *ui.Entry {
	example := msg.Optional(id + ".example")
	entry := ui.NewEntry(example)
	if f.Spec.Multiline || f.Spec.Kind == settings.List {
		entry = ui.NewLines(example, 2)
	} else {
		entry.OnSubmitted = func(string) { form.Send() }
	}
	f.SetText = entry.Fill
	f.Text = func() string { return strings.TrimSpace(entry.Text) }
	// Half a value is not a mistake, so one is named only when the field is left.
	entry.OnChanged = func(string) {
		if f.Box != nil {
			f.ShowNote(nil)
			form.Changed()
		}
	}
	entry.OnLeft = func() { f.ShowNote(f.Read(new(f.old))) }
	return entry
}

// ShowChooser shows or hides the button for the cluster's choices.
func (f *RequestField) ShowChooser(hasChoices bool) {
	if f.choose != nil {
		ui.SetVisible(f.choose, hasChoices)
		f.Box.Refresh()
	}
}

func (f *RequestField) SetExample(text string) {
	if entry, typed := f.Control.(*ui.Entry); typed {
		entry.SetPlaceHolder(text)
	}
}

func (f *RequestField) Changed() bool { return f.Text() != f.initial }

// Read puts the field's value into r, which starts as the saved request.
func (f *RequestField) Read(r *notebook.Request) error {
	text := f.Text()
	if !f.Changed() {
		return nil
	}
	if f.Spec.Name == "module" || f.Spec.Name == "package" {
		text = oneNameALine(text)
	}
	return f.Spec.SetFromForm(r, text)
}

// ShowNote gives the mistake if there is one, or else how the text was read.
func (f *RequestField) ShowNote(err error) {
	r := f.old
	switch {
	case err != nil:
		f.Box.Note(msg.Sentence(err.Error()), ui.Bad)
	case f.Read(&r) == nil && f.readAs(r) != "":
		f.Box.Note(msg.WithValue("editor.read-as", f.readAs(r)), ui.Good)
	default:
		f.Box.Note(f.help, ui.Quiet)
	}
}

// readAs is empty for a field that can be read in only one way.
func (f *RequestField) readAs(r notebook.Request) string {
	list := func(id i18n.ID, items []string) string {
		if len(items) == 0 {
			return ""
		}
		return i18n.Clip(msg.With("editor.list", i18n.Args{"Count": i18n.Count(id, len(items)), "Names": strings.Join(items, ", ")}), 120)
	}
	switch f.Spec.Name {
	case "cpus-per-task":
		return msg.Cores(r.CPUsPerTask)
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
		return list("unit.packages", r.Masked().Packages)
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

const (
	// previewPause waits for typing to stop before the scheduler is asked.
	previewPause = 800 * time.Millisecond
	// previewLife is how long an estimate is shown. It is asked for only when something has happened, never in a loop.
	previewLife = 5 * time.Minute
)

// Preview shows what would come of starting a request.
type Preview struct {
	// Line is the estimate, and Warnings take its place where the request would not run.
	Line     *ui.Text
	Warnings frame.Slot

	win    *frame.Window
	broker frame.Broker
	ctx    context.Context
	// request is false while there is none to ask about, and take is given an offer's change.
	request func() (session.StartRequest, bool)
	take    func(settings.Change)

	asked   session.StartRequest
	askedAt time.Time
	stop    context.CancelFunc
	// Answer is the last one, for as long as it holds. OnAnswer, if set, runs when that comes or lapses.
	Answer   session.Preview
	OnAnswer func()
}

func NewPreview(ctx context.Context, win *frame.Window, broker frame.Broker, request func() (session.StartRequest, bool), take func(settings.Change)) *Preview {
	p := &Preview{Line: ui.Body("").Coloured(ui.Quiet).Truncated(), Warnings: frame.NewSlot(), win: win, broker: broker, ctx: ctx, request: request, take: take, stop: func() {}}
	p.setLine("")
	return p
}

// setLine keeps the line's room even while it is empty, so that an answer moves nothing that the user is about to click.
func (p *Preview) setLine(line string) {
	p.Line.Set(cmp.Or(line, " "))
	p.Warnings.Set()
}

// Update asks again if the request has changed.
func (p *Preview) Update() {
	if r, _ := p.request(); !reflect.DeepEqual(r, p.asked) {
		p.setLine("")
		p.Answer = session.Preview{}
		p.Ask()
	}
}

// Refresh asks again if the answer is old.
func (p *Preview) Refresh() {
	if time.Since(p.askedAt) >= previewLife {
		p.Ask()
	}
}

func (p *Preview) Ask() {
	p.stop()
	r, valid := p.request()
	ctx, cancel := context.WithCancel(p.ctx)
	if p.asked, p.askedAt, p.stop = r, time.Now(), cancel; !valid {
		return
	}
	frame.Call(p.win, func() (answer session.Preview, err error) {
		if frame.Sleep(ctx, previewPause) {
			answer, err = p.broker.Preview(ctx, r)
		}
		return answer, err
	}, func(answer session.Preview, _ error) { // With no answer there is no line, and a start says the rest.
		if ctx.Err() == nil {
			p.show(ctx, answer)
		}
	})
}

func (p *Preview) setAnswer(answer session.Preview) {
	if p.Answer = answer; p.OnAnswer != nil {
		p.OnAnswer()
	}
}

func (p *Preview) show(ctx context.Context, answer session.Preview) {
	p.setAnswer(answer)
	var panels []fyne.CanvasObject
	for _, problem := range []*session.Problem{answer.Problem, answer.Caution} {
		if problem != nil {
			panels = append(panels, ui.WarningPanel(ui.Column(6, ui.Strong(problem.Message), ui.Body(problem.Hint), OfferRow(p.win, *problem, p.take))))
		}
	}
	if panels != nil {
		p.Line.Set("")
		p.Warnings.Set(panels...)
		return
	}
	p.setLine(answer.Status)
	p.win.Go(func() {
		if answer.Status != "" && frame.Sleep(ctx, previewLife) {
			p.win.Post(func() {
				p.setLine("")
				p.setAnswer(session.Preview{})
			})
		}
	})
}

// WithLocalFiles reads a requirements file that is on this computer. It blocks.
func WithLocalFiles(cluster settings.Cluster, profile settings.Profile) (session.StartRequest, error) {
	request, err := session.WithLocalFiles(profile.Request)
	return session.StartRequest{Cluster: cluster, Profile: profile.Name, Request: request}, err
}
