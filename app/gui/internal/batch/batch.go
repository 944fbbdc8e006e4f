// Package batch is the section that starts batch jobs: a notebook overnight, or any command or script. It knows no other section.
package batch

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// runForm asks what a batch job is to run, and for how long.
type runForm struct {
	frame.Frame
	page    *frame.Page
	actions *actions.Actions
	profile settings.Profile
	// scheduler is the one that the cluster is known to have, if any.
	scheduler settings.Scheduler
	// given holds the offers that have been taken, and what was set for the job that is run again.
	given settings.Change

	kind                     *ui.Select
	command, file, time, dir *forms.Input
	sweep                    *sweepFields
	body                     *fyne.Container
	failure                  frame.Slot
	button                   *ui.Button
}

const (
	runsCommand = iota
	runsFile
)

// Show asks what to run with a profile's request.
func Show(fr frame.Frame, acts *actions.Actions, profile settings.Profile) {
	fr.Win.Raise()
	newRunForm(fr, acts, profile, nil).open()
}

func newRunForm(fr frame.Frame, acts *actions.Actions, profile settings.Profile, given settings.Change) *runForm {
	cluster, _ := fr.State.ClusterOf(profile)
	f := &runForm{
		Frame: fr, page: fr.Win.NewPage(msg.WithValue("run.title", msg.OnCluster(profile.Name, cluster.Name))), actions: acts,
		profile: profile, given: settings.Change{}, failure: frame.NewSlot(), kind: ui.NewSelect([]string{msg.Text("run.command"), msg.Text("run.file")}),
	}
	f.command, f.file = forms.NewInput("run.command-field", "", f.send), forms.NewInput("run.file-field", "", f.send)
	f.time, f.dir = forms.NewInput("run.time-field", "", f.send), forms.NewInput("run.dir-field", profile.Request.Dir, f.send)
	f.sweep = newSweepFields(f.send)
	f.file.OnLeft, f.time.OnLeft = f.explainFile, func() { f.explainTime() }
	f.file.AddBrowse("run.file-field.label", func() {
		fr.Win.LastFolder = cmp.Or(profile.Request.Project, fr.Win.LastFolder)
		forms.ChooseOnEither(fr, cluster, func(path string) {
			f.file.Fill(path)
			f.explainFile()
		})
	})
	f.dir.AddBrowse("run.dir-field.label", func() { forms.ChooseOnCluster(fr, cluster, forms.WantFolder, f.dir.Value(), f.dir.Fill) })
	if profile.Request.Project != "" {
		f.dir.Help = msg.Text("project.run-dir-help")
		f.dir.Field.Note(f.dir.Help, ui.Quiet)
		f.dir.SetPlaceHolder(msg.Text("project.dir.example"))
	}
	f.button = ui.NewButton(msg.Text("run.submit"), theme.MediaPlayIcon(), f.send).Primary()
	maps.Copy(f.given, given)
	asks, _ := given.Apply(profile.Request) // Submit tells of a mistake.
	asks.Time, asks.IdleStop = 0, 0
	f.body = ui.Card(ui.Column(12, ui.Body(msg.Text("run.explain")), ui.Body(session.SpellRequest(asks)).Coloured(ui.Quiet),
		ui.NewField(msg.Text("run.what"), f.kind, "").Container, f.command.Field.Container, f.file.Field.Container,
		ui.EqualRow(f.time.Field.Container, f.dir.Field.Container), f.sweep.Container))
	f.kind.OnChanged = func(string) {
		ui.SetVisible(f.command.Field.Container, f.kind.SelectedIndex() == runsCommand)
		ui.SetVisible(f.file.Field.Container, f.kind.SelectedIndex() == runsFile)
		f.body.Refresh()
	}
	f.kind.SetSelectedIndex(runsCommand)
	frame.Call(fr.Win, func() (session.Preview, error) {
		return fr.Broker.Preview(f.page.Ctx, session.StartRequest{Cluster: cluster, Request: profile.Request})
	}, func(preview session.Preview, _ error) {
		if f.scheduler = preview.Scheduler; f.unlimited() {
			f.time.Help = msg.Text("run.time-unlimited")
			f.time.Field.Note(f.time.Help, ui.Quiet)
		}
	})
	return f
}

func (f *runForm) open() {
	f.page.Open(f.work().Entry, ui.Scrolled(f.body), f.failure.Container, ui.Row(8, ui.Grow(f.sweep.total), f.button))
}

// work is the field that says what to run.
func (f *runForm) work() *forms.Input {
	if f.kind.SelectedIndex() == runsFile {
		return f.file
	}
	return f.command
}

func showFormAgain(fr frame.Frame, acts *actions.Actions, j job, s session.Session) {
	f := newRunForm(fr, acts, j.profile, j.given)
	// The directives are read again, and may have been edited.
	if f.time.SetText(s.Request.Time.String()); s.Work.Directed {
		f.time.SetText(withUnits(s.Work.Given["time"]))
	}
	if text, isFile := s.Work.AsTyped(); isFile {
		f.kind.SetSelectedIndex(runsFile)
		f.file.SetText(text)
	} else {
		f.command.SetText(text)
	}
	f.sweep.fill(j.work.Sweep)
	f.open()
}

// withUnits respells a time that was given as Slurm has it, such as 90 on the command line, as the form needs it.
func withUnits(text string) string {
	var d scheduler.Duration
	if d.UnmarshalText([]byte(text)) != nil {
		return text
	}
	return d.String()
}

// unlimited holds on a server with no scheduler, where a job needs no time limit.
func (f *runForm) unlimited() bool {
	cluster, _ := f.State.ClusterOf(f.profile)
	return cmp.Or(cluster.NamedScheduler(), f.scheduler).Kind().Local
}

func (f *runForm) takeOffer(change settings.Change) {
	f.given = job{given: f.given}.with(change).given
	if text, changed := change["time"]; changed {
		f.time.SetText(withUnits(text))
	}
	f.send()
}

// explainFile says where the file was found, and what time it asks for.
func (f *runForm) explainFile() {
	typed := f.file.Value()
	if typed == "" {
		return
	}
	frame.Call(f.Win, func() (session.RunRequest, error) { return session.RunRequest{}.WithFile(typed) }, func(request session.RunRequest, err error) {
		switch {
		case typed != f.file.Value():
			return
		case err != nil:
			f.file.Field.Note(msg.ProblemOf(err).Message, ui.Bad)
			return
		case request.Source == "":
			f.file.Field.Note(msg.Text("run.remote"), ui.Quiet)
		case forms.Within(request.Source, f.profile.Request.Project):
			f.file.Field.Note(msg.Text("project.run-file"), ui.Good)
		default:
			f.file.Field.Note(msg.Text("run.local"), ui.Good)
		}
		switch asked, known := request.ScriptTime(); {
		case f.time.Value() != "":
		case !known && !f.unlimited():
			otherwise := cmp.Or(f.profile.Request.Time, settings.StarterRequest().Time)
			f.time.Field.Note(msg.WithValue("run.time-is-scripts", i18n.Duration(time.Duration(otherwise))), ui.Quiet)
		case asked > 0:
			f.time.Field.Note(msg.WithValue("run.time-from-script", i18n.Duration(time.Duration(asked))), ui.Good)
		}
	})
}

func readTime(typed string) (scheduler.Duration, error) {
	var r notebook.Request
	field, _ := settings.FieldNamed("time")
	err := field.SetFromForm(&r, strings.TrimSpace(typed))
	return r.Time, err
}

// explainTime shows how the time was read, and reports whether it could be.
func (f *runForm) explainTime() bool {
	asked, err := readTime(f.time.Value())
	if err != nil {
		f.time.Field.Note(msg.Sentence(err.Error()), ui.Bad)
	} else if asked > 0 {
		f.time.Field.Note(msg.WithValue("editor.read-as", i18n.Duration(time.Duration(asked))), ui.Good)
	}
	return err == nil
}

func (f *runForm) send() {
	what := f.work()
	switch {
	case f.button.Disabled():
		return
	case what.Value() == "":
		what.Reject(f.Win, msg.Text("run.nothing"))
		return
	case !f.explainTime():
		f.Win.Focus(f.time.Entry)
		return
	}
	sweep, ok := f.sweep.take(f.Win)
	if !ok {
		return
	}
	profile, given, typed := f.profile, maps.Clone(f.given), what.Value()
	if given["time"] = f.time.Value(); given["time"] == "" {
		delete(given, "time")
		if f.unlimited() {
			profile.Request.Time = 0
		}
	}
	if profile.Request.Dir = f.dir.Value(); given["dir"] != "" {
		given["dir"] = profile.Request.Dir
	}
	cluster, _ := f.State.ClusterOf(profile)
	var request session.RunRequest
	f.button.Disable()
	f.Win.Background(func() (err error) {
		if profile.Request, err = given.Apply(profile.Request); err != nil {
			return err
		}
		if request.StartRequest, err = f.actions.StartRequest(cluster, profile); err != nil {
			return err
		}
		if request = request.WithCommand([]string{typed}); what == f.file {
			request, err = request.WithFile(typed)
		}
		request.Given, request.Work.Sweep = given, sweep
		return err
	}, func(err error) {
		asked, known := request.ScriptTime()
		switch f.failure.Fail(err); {
		case err != nil:
			f.button.Enable()
		case given["time"] == "" && known && asked == 0 && !f.unlimited():
			f.button.Enable()
			f.time.Reject(f.Win, msg.Text("run.time-missing"))
		default:
			f.submit(request)
		}
	})
}

// submit leaves the form once the job has a row, which tells the rest.
func (f *runForm) submit(request session.RunRequest) {
	submit(f.actions, func() (session.RunRequest, error) { return request, nil }, f.page.Leave, func(err error) {
		f.button.Enable()
		f.failure.Set(frame.ProblemPanel(msg.ProblemOf(err), forms.OfferRow(f.Win, msg.ProblemOf(err), f.takeOffer)))
	})
}
