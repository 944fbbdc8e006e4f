package editor

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A group is one of the form's three parts, by the id of its title.
type group i18n.ID

const (
	resources group = "editor.resources"
	software  group = "editor.software"
	files     group = "editor.files"
)

// groupFrom names the fields at which the group changes. Any other is in that of the one before it in settings.Fields.
var groupFrom = map[string]group{"account": resources, "dir": files, "module": software, "idle-stop": resources, "skip-checks": software}

var (
	// common are the fields that are shown while they are empty. The others are options.
	common = []string{"cpus-per-task", "mem", "time", "module", "package", "project", "dir"}
	// likeliest are the options that come first.
	likeliest = []string{"gpus", "requirements", "environment", "account", "partition", "idle-stop", "venv", "conda", "setup"}
)

// onCluster are the fields that hold a path on the cluster. Those of requirements and environment may be on either computer.
var onCluster = map[string]forms.Want{
	"dir": forms.WantFolder, "venv": forms.WantFolder, "conda": forms.WantFolder, "shared-env": forms.WantFolder,
	"container": forms.WantFile, "dockerfile": forms.WantFile, "handout": forms.WantFolder, "open": forms.WantFile,
}

// A field is one of settings.Fields, with what was found wrong with it.
type field struct {
	*forms.RequestField
	group    group
	isPath   bool
	findings frame.Slot
	// pinned keeps an option in the form while it is empty.
	pinned bool
}

func (e *editor) addFields() {
	var in group
	for _, spec := range settings.Fields {
		in = cmp.Or(groupFrom[spec.Name], in)
		f := &field{group: in, findings: frame.Slot{Container: ui.Column(4)}}
		owner := forms.FieldOwner{
			Old: e.old.Request, Send: e.send, Changed: func() { e.typedIn(f) },
			Choose: func(*forms.RequestField) { forms.Pick(e.Win, f.Label, e.choices.of(spec.Name)) },
		}
		if _, f.isPath = onCluster[spec.Name]; f.isPath || spec.Name == "requirements" || spec.Name == "environment" {
			f.isPath, owner.Browse = true, func() { e.browse(f) }
		}
		if owner.Narrow = spec.Name == "dir"; spec.Name == "project" {
			owner.Spell = e.spellProjectPath
			owner.Tidy, owner.Browse = e.wholeProjectPath, func() { forms.ChooseFolder(e.Win, msg.Text("project.choose"), e.typed().Project, e.setProject) }
		}
		f.RequestField = forms.NewRequestField(spec, owner)
		e.fields = append(e.fields, f)
	}
	first := slices.Concat(common, likeliest)
	// Those that are not among the first have the index -1, which is the largest without its sign.
	rank := func(f *field) uint { return uint(slices.Index(first, f.Spec.Name)) }
	slices.SortStableFunc(e.fields, func(a, b *field) int { return cmp.Compare(rank(a), rank(b)) })
}

// field is nil for a name that is none of settings.Fields.
func (e *editor) field(name string) *field {
	if i := slices.IndexFunc(e.fields, func(f *field) bool { return f.Spec.Name == name }); i >= 0 {
		return e.fields[i]
	}
	return nil
}

// isFolder holds for the project's folder and the one on the cluster, which share a row.
func (f *field) isFolder() bool { return f.Spec.Name == "project" || f.Spec.Name == "dir" }

// columns is how many such fields share a row.
func (f *field) columns() int {
	switch {
	case f.isFolder():
		return 2
	case f.isPath || f.Spec.Multiline || f.Spec.Kind == settings.Bool:
		return 1
	case f.group == resources && f.Spec.Kind == settings.Text:
		return 3
	}
	return 2
}

// groups has each group's title and starters on the left, and its fields on the right.
func (e *editor) groups() fyne.CanvasObject {
	sizes, kits := e.starters.lists()
	margin := max(sizes.MinSize().Width, kits.MinSize().Width)
	part := func(g group, starters fyne.CanvasObject, under ...fyne.CanvasObject) fyne.CanvasObject {
		var cells []ui.Cell
		for _, f := range e.fields {
			if f.group == g {
				cells = append(cells, ui.Cell{Columns: f.columns(), Field: f.Box.Container, Remark: f.findings.Container})
			}
		}
		left := ui.MinWidth(margin, ui.Column(2, ui.Title(msg.Text(i18n.ID(g))), starters))
		return ui.TopRow(14, left, ui.Grow(ui.Column(8, append([]fyne.CanvasObject{ui.Form(cells)}, under...)...)))
	}
	return ui.Card(ui.Column(7, part(resources, sizes, e.starters.lacks), ui.Rule(), part(software, kits), ui.Rule(), part(files, ui.Column(0))))
}

// showFields shows all that holds something, and the common fields, but for memory where none is asked for.
func (e *editor) showFields() {
	cluster := e.choices.known()
	for _, f := range e.fields {
		focused := e.Win.Canvas().Focused() == f.Control
		usual := slices.Contains(common, f.Spec.Name) && (f.Spec.Name != "mem" || cluster.ReservesMemory())
		ui.SetVisible(f.Box.Container, usual || f.pinned || focused || f.Text() != "" || len(f.findings.Objects) > 0)
	}
}

// goTo shows a field, with the keyboard after its text.
func (e *editor) goTo(f *field) {
	f.pinned = true
	e.body.Change(e.showFields)
	e.Win.Focus(f.Control)
	if entry, typed := f.Control.(*ui.Entry); typed {
		entry.Entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyPageDown}) // Only the entry knows where its text wraps.
	}
}

// askForOption lists the fields that are not shown, each with what it is for.
func (e *editor) askForOption() {
	var options []forms.Choice
	cluster := e.choices.known()
	for _, f := range e.fields {
		if f.Box.Visible() || cluster.Ignores(f.Spec.Name) {
			continue
		}
		id := i18n.ID("field." + f.Spec.Name)
		purpose := cmp.Or(msg.Optional(id+".purpose"), msg.Optional(id+".help"), msg.Optional(id+".tick"))
		options = append(options, forms.Choice{Label: f.Label, Note: purpose, Keywords: "--" + f.Spec.Name + " " + purpose, Take: func() {
			if f.Spec.Kind == settings.Bool {
				e.apply(settings.Change{f.Spec.Name: "true"})
			}
			e.goTo(f)
		}})
	}
	forms.Pick(e.Win, msg.Text("editor.add"), options)
}

func (e *editor) browse(f *field) {
	cluster := e.choices.cluster
	chosen := func(path string) {
		e.apply(settings.Change{f.Spec.Name: path})
		if e.choices.signedOut { // Browsing may have signed in.
			e.choices.survey(session.Quiet)
		}
	}
	switch want, there := onCluster[f.Spec.Name]; {
	case cluster.Name == "":
		e.Win.Ask(msg.Text("editor.choose-cluster"), ui.Body(msg.Text("editor.browse-where")), msg.Text("close"))
	case f.Spec.Name == "open":
		e.browseFirstNotebook(chosen)
	case there:
		forms.ChooseOnCluster(e.Frame, cluster, want, f.Text(), chosen)
	default:
		forms.ChooseOnEither(e.Frame, cluster, chosen)
	}
}
