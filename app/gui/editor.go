package gui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// commonFields are the rows in plain sight. Every other one of settings.Fields is behind Advanced.
var commonFields = [][]string{{"cpus-per-task", "mem", "time"}, {"gpus", "account", "idle-stop"}, {"module", "package"}, {"dir", "requirements"}}

// These rows come first there.
var (
	firstAdvanced   = []string{"partition", "interface", "submit"}
	ownEnvironments = []string{"venv", "conda", "container", "dockerfile"}
)

// editor makes or changes a profile.
type editor struct {
	u    *ui
	page *page
	ctx  context.Context
	old  settings.Profile
	// stored is set if old is in the settings, not new.
	stored bool

	name     *input
	cluster  *look.Select
	fields   []*requestField
	advanced *look.Fold
	choices  *choices
	preview  *preview
	failure  slot
	save     *look.Button
}

func newEditor(u *ui, profile settings.Profile) *editor {
	e := &editor{u: u, old: profile, name: newInput("editor.name", profile.Name), cluster: look.NewSelect(nil), failure: newSlot()}
	var leave context.CancelFunc
	e.ctx, leave = context.WithCancel(u.ctx)
	e.choices = &choices{e: e, status: newSlot(), stop: func() {}}
	e.preview = newPreview(e.ctx, u, func() (session.StartRequest, bool) {
		return session.StartRequest{Cluster: e.choices.cluster, Request: e.typed()}, e.choices.cluster.Name != ""
	}, e.apply)
	_, e.stored = u.config.Profile(profile.Name)
	e.name.OnSubmitted = func(string) { e.send() }
	cluster, found := u.clusterOf(profile)
	e.cluster.Options = u.config.ClusterNames()
	e.cluster.OnChanged = func(name string) { e.choices.load(u.config.Cluster(name)) }
	e.cluster.Selected, e.cluster.PlaceHolder = cluster.Name, say("editor.choose-cluster")

	form := look.Column(10, look.Side(e.name.field.Container, look.NewField(say("editor.cluster"), e.cluster, "").Container), e.choices.status.Container)
	for _, names := range commonFields {
		form.Add(look.Side(e.add(false, names...)...))
	}
	e.advanced = look.NewFold(say("advanced"), e.advancedRows())
	form.Add(e.advanced.Container)

	e.save = look.NewButton(say("save"), nil, e.send).Primary()
	remove := look.NewButton(say("editor.delete"), theme.DeleteIcon(), e.askToDelete).Flat()
	look.Reveal(remove, e.stored)
	export := look.NewButton(say("export.label"), theme.UploadIcon(), e.export).Flat()
	title := say("editor.new")
	if e.stored {
		title = say("editor.title")
	}
	cancel := look.NewButton(say("cancel"), nil, func() { u.window.leave(e.page) })
	e.page = u.window.frame(&page{focus: e.name.Entry, leave: leave}, title, scrolled(look.Card(form)),
		e.preview.line, e.preview.warnings.Container, e.failure.Container, look.Row(8, remove, export, look.Grow(), cancel, e.save))
	e.choices.load(cluster, found)
	return e
}

func (e *editor) add(advanced bool, names ...string) (cells []fyne.CanvasObject) {
	for _, name := range names {
		spec, _ := settings.FieldNamed(name)
		field := newRequestField(spec, fieldForm{
			old: e.old.Request, send: e.send, changed: e.preview.follow,
			choose: func(f *requestField) { e.u.pick(f.label, e.choices.of(name)) },
		})
		field.advanced = advanced
		e.fields, cells = append(e.fields, field), append(cells, field.box.Container)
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
	return look.Column(12, slices.Concat(look.Grid(3, e.add(true, firstAdvanced...)), look.Grid(2, e.add(true, ownEnvironments...)),
		look.Grid(2, e.add(true, wide...)), look.Grid(3, e.add(true, narrow...)), look.Grid(2, e.add(true, ticks...)))...)
}

// typed is the request as far as the fields can be read.
func (e *editor) typed() notebook.Request {
	r := e.old.Request
	for _, field := range e.fields {
		_ = field.read(&r)
	}
	return r
}

// apply puts a choice or an offer into the fields, and brings a changed one into view.
func (e *editor) apply(change settings.Change) {
	for _, field := range e.fields {
		text, changed := change[field.spec.Name]
		if !changed && change[field.spec.Rival] == "" {
			continue
		}
		if field.put(text); field.advanced && changed {
			e.advanced.SetOpen(true)
		}
	}
	e.preview.follow()
}

// read marks every field that is wrong, and puts the keyboard in the first.
func (e *editor) read() (settings.Profile, bool) {
	profile := settings.Profile{Name: e.name.value(), Cluster: e.cluster.Selected, Request: e.old.Request}
	var wrong []fyne.Focusable
	if err := e.checkName(profile.Name); err != nil {
		e.name.field.Note(sentence(err.Error()), look.Bad)
		wrong = append(wrong, e.name.Entry)
	}
	for _, field := range e.fields {
		err := field.read(&profile.Request)
		if rival := e.rivalOf(field); err == nil && rival != nil && field.text() != "" && rival.text() != "" {
			err = errors.New(sayOf("editor.rival", rival.label))
		}
		if field.show(err); err != nil {
			wrong = append(wrong, field.control)
			if field.advanced {
				e.advanced.SetOpen(true)
			}
		}
	}
	if wrong != nil {
		e.page.content.Refresh()
		e.u.window.focus(wrong[0])
	}
	return profile, wrong == nil
}

func (e *editor) checkName(name string) error {
	if _, taken := e.u.config.Profile(name); taken && (!e.stored || !strings.EqualFold(name, e.old.Name)) {
		return errors.New(say("editor.name.taken"))
	}
	return settings.CheckName(name)
}

func (e *editor) rivalOf(field *requestField) *requestField {
	if i := slices.IndexFunc(e.fields, func(other *requestField) bool { return other.spec.Name == field.spec.Rival }); i >= 0 {
		return e.fields[i]
	}
	return nil
}

func (e *editor) send() {
	profile, valid := e.read()
	if !valid || e.save.Disabled() {
		return
	}
	if profile.Cluster == "" {
		profile.Cluster = e.old.Cluster
	}
	// A cluster's starter profile is listed, and can be started, before it is stored.
	listed := slices.Contains(profileNames(e.u.home.launcher.profiles()), e.old.Name)
	e.change(profile.Name, func(s *settings.Settings) error {
		if !listed {
			profile.Request.Additions = ""
			return s.AddProfile(profile)
		}
		return s.ReplaceProfile(e.old.Name, profile)
	})
}

func (e *editor) askToDelete() {
	e.u.ask(sayOf("editor.delete-title", e.old.Name), look.Body(say("editor.delete-explain")), say("cancel"),
		look.NewButton(say("editor.delete-confirm"), nil, func() {
			e.change("", func(s *settings.Settings) error {
				s.RemoveProfile(e.old.Name)
				return nil
			})
		}).Danger())
}

// change saves, and goes back with the named profile chosen. On a failure all that was typed stays.
func (e *editor) change(chosen string, change func(*settings.Settings) error) {
	e.save.Disable()
	e.u.save(change, func(err error) {
		e.save.Enable()
		if e.failure.fail(err); err == nil {
			e.u.home.launcher.choose(chosen)
			e.u.window.leave(e.page)
		}
	})
}
