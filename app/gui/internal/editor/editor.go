// Package editor is the section that makes and changes profiles. It starts nothing, and knows no other section.
package editor

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// commonFields are the rows that are always shown. Every other one of settings.Fields is behind Advanced.
var commonFields = [][]string{{"cpus-per-task", "mem", "time"}, {"gpus", "account", "idle-stop"}, {"module", "package"}, {"dir", "requirements"}}

// These rows come first behind Advanced.
var (
	firstAdvanced   = []string{"partition", "interface", "submit"}
	ownEnvironments = []string{"venv", "conda", "container", "dockerfile"}
)

// editor makes or changes a profile.
type editor struct {
	frame.Frame
	page *frame.Page
	old  settings.Profile
	// stored is set if old is in the settings, not new.
	stored bool

	name       *forms.Input
	cluster    *ui.Select
	fields     []*forms.RequestField
	advanced   *ui.Fold
	isAdvanced map[*forms.RequestField]bool
	choices    *choices
	preview    *forms.Preview
	failure    frame.Slot
	save       *ui.Button
}

// Show opens the editor. A profile that is not in the settings is saved as a new one.
func Show(fr frame.Frame, profile settings.Profile) { ShowAt(fr, profile, "") }

// ShowNew opens the editor on a new profile.
func ShowNew(fr frame.Frame) {
	cluster, _ := fr.State.ChosenCluster()
	Show(fr, frame.StarterProfile(cluster, cluster.NamedScheduler(), fr.State.ProfileNames()))
}

// ShowAt is Show with the keyboard in one of settings.Fields.
func ShowAt(fr frame.Frame, profile settings.Profile, fieldName string) {
	e := &editor{Frame: fr, old: profile, cluster: ui.NewSelect(nil), failure: frame.NewSlot()}
	e.isAdvanced = map[*forms.RequestField]bool{}
	_, e.stored = fr.State.Settings.Profile(profile.Name)
	e.page = fr.Win.NewPage(msg.IfElse(e.stored, msg.Text("editor.title"), msg.Text("editor.new")))
	e.choices = &choices{e: e, status: frame.NewSlot(), stop: func() {}}
	e.preview = forms.NewPreview(e.page.Ctx, fr.Win, fr.Broker, func() (session.StartRequest, bool) {
		return session.StartRequest{Cluster: e.choices.cluster, Request: e.typed()}, e.choices.cluster.Name != ""
	}, e.apply)
	e.name = forms.NewInput("editor.name", profile.Name, e.send)
	cluster, found := fr.State.ClusterOf(profile)
	e.cluster.Options = fr.State.Settings.ClusterNames()
	e.cluster.OnChanged = func(name string) { e.choices.load(fr.State.Settings.Cluster(name)) }
	e.cluster.Selected, e.cluster.PlaceHolder = cluster.Name, msg.Text("editor.choose-cluster")

	form := ui.Column(10, ui.EqualRow(e.name.Field.Container, ui.NewField(msg.Text("editor.cluster"), e.cluster, "").Container), e.choices.status.Container)
	for _, names := range commonFields {
		form.Add(ui.EqualRow(e.add(false, names...)...))
	}
	e.advanced = ui.NewFold(msg.Text("advanced"), e.advancedRows())
	form.Add(e.advanced.Container)

	e.save = ui.NewButton(msg.Text("save"), nil, e.send).Primary()
	remove := ui.NewButton(msg.Text("editor.delete"), theme.DeleteIcon(), e.askToDelete).Flat()
	ui.SetVisible(remove, e.stored)
	cancel := ui.NewButton(msg.Text("cancel"), nil, e.page.Leave)
	e.choices.load(cluster, found)
	e.page.Open(e.name.Entry, ui.Scrolled(ui.Card(form)),
		e.preview.Line, e.preview.Warnings.Container, e.failure.Container, ui.Row(8, remove, ui.Grow(), cancel, e.save))
	for _, field := range e.fields {
		if field.Spec.Name == fieldName {
			e.advanced.SetOpen(e.isAdvanced[field])
			e.Win.Focus(field.Control)
		}
	}
}

func (e *editor) add(advanced bool, names ...string) (cells []fyne.CanvasObject) {
	for _, name := range names {
		spec, _ := settings.FieldNamed(name)
		field := forms.NewRequestField(spec, forms.FieldOwner{
			Old: e.old.Request, Send: e.send, Changed: e.preview.Update,
			Choose: func(f *forms.RequestField) { forms.Pick(e.Win, f.Label, e.choices.of(name)) },
		})
		e.isAdvanced[field] = advanced
		e.fields, cells = append(e.fields, field), append(cells, field.Box.Container)
	}
	return cells
}

func (e *editor) advancedRows() fyne.CanvasObject {
	placed := slices.Concat(slices.Concat(commonFields...), firstAdvanced, ownEnvironments)
	var narrow, wide, ticks []string
	for _, spec := range settings.Fields {
		switch {
		case slices.Contains(placed, spec.Name):
		case spec.Multiline || spec.Kind == settings.List:
			wide = append(wide, spec.Name)
		case spec.Kind == settings.Bool:
			ticks = append(ticks, spec.Name)
		default:
			narrow = append(narrow, spec.Name)
		}
	}
	wide = append(wide[1:], wide[0]) // Scheduler arguments are wanted least.
	return ui.Column(12, slices.Concat(ui.Grid(3, e.add(true, firstAdvanced...)), ui.Grid(2, e.add(true, ownEnvironments...)),
		ui.Grid(2, e.add(true, wide...)), ui.Grid(3, e.add(true, narrow...)), ui.Grid(2, e.add(true, ticks...)))...)
}

// typed is the request as far as the fields can be read.
func (e *editor) typed() notebook.Request {
	r := e.old.Request
	for _, field := range e.fields {
		_ = field.Read(&r)
	}
	return r
}

// apply puts a choice or an offer into the fields, and brings a changed one into view.
func (e *editor) apply(change settings.Change) {
	for _, field := range e.fields {
		text, changed := change[field.Spec.Name]
		if !changed && change[field.Spec.Excludes] == "" {
			continue
		}
		if field.SetText(text); e.isAdvanced[field] && changed {
			e.advanced.SetOpen(true)
		}
	}
	e.preview.Update()
}

// read marks every field that is wrong, and puts the keyboard in the first.
func (e *editor) read() (settings.Profile, bool) {
	profile := settings.Profile{Name: e.name.Value(), Cluster: e.cluster.Selected, Request: e.old.Request}
	var wrong []fyne.Focusable
	if err := e.checkName(profile.Name); err != nil {
		e.name.Field.Note(msg.Sentence(err.Error()), ui.Bad)
		wrong = append(wrong, e.name.Entry)
	}
	for _, field := range e.fields {
		err := cmp.Or(field.Read(&profile.Request), e.checkRival(field))
		if field.ShowNote(err); err != nil {
			wrong = append(wrong, field.Control)
			if e.isAdvanced[field] {
				e.advanced.SetOpen(true)
			}
		}
	}
	if wrong != nil {
		e.page.Content.Refresh()
		e.Win.Focus(wrong[0])
	}
	return profile, wrong == nil
}

func (e *editor) checkName(name string) error {
	if _, taken := e.State.Settings.Profile(name); taken && (!e.stored || !strings.EqualFold(name, e.old.Name)) {
		return errors.New(msg.Text("editor.name.taken"))
	}
	return settings.CheckName(name)
}

// checkRival fails if a field is set together with the one that it excludes.
func (e *editor) checkRival(field *forms.RequestField) error {
	for _, rival := range e.fields {
		if rival.Spec.Name == field.Spec.Excludes && field.Text() != "" && rival.Text() != "" {
			return errors.New(msg.WithValue("editor.rival", rival.Label))
		}
	}
	return nil
}

func (e *editor) send() {
	profile, valid := e.read()
	if !valid || e.save.Disabled() {
		return
	}
	profile.Cluster = cmp.Or(profile.Cluster, e.old.Cluster)
	// A cluster's starter profile is listed, and can be started, before it is stored.
	listed := slices.Contains(e.State.ProfileNames(), e.old.Name)
	forms.SaveAndLeave(e.State, e.page, e.save, e.failure, func(s *settings.Settings) (string, error) {
		if !listed {
			profile.Request.Additions = ""
			return profile.Name, s.AddProfile(profile)
		}
		return profile.Name, s.ReplaceProfile(e.old.Name, profile)
	})
}

func (e *editor) askToDelete() {
	e.Win.Confirm(msg.WithValue("editor.delete-title", e.old.Name), ui.Body(msg.Text("editor.delete-explain")), "editor.delete-confirm", func() {
		forms.SaveAndLeave(e.State, e.page, e.save, e.failure, func(s *settings.Settings) (string, error) {
			s.RemoveProfile(e.old.Name)
			return "", nil
		})
	})
}
