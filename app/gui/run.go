package gui

import (
	"cmp"
	"maps"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// runForm asks what a batch job is to run, and for how long.
type runForm struct {
	u       *ui
	page    *page
	profile settings.Profile
	// given holds the offers that have been taken, and what was set for the job that is run again.
	given settings.Change

	kind                     *look.Select
	command, file, time, dir *input
	fileRow                  *fyne.Container
	failure                  slot
	button                   *look.Button
}

const (
	runsCommand = iota
	runsFile
)

func newRunForm(u *ui, profile settings.Profile, given settings.Change) *runForm {
	f := &runForm{
		u: u, profile: profile, given: settings.Change{}, failure: newSlot(), kind: look.NewSelect([]string{say("run.command"), say("run.file")}),
		command: newInput("run.command-field", ""), file: newInput("run.file-field", ""),
		time: newInput("run.time-field", ""), dir: newInput("run.dir-field", profile.Request.Dir),
	}
	for _, in := range []*input{f.command, f.file, f.time, f.dir} {
		in.OnSubmitted = func(string) { f.send() }
	}
	f.file.OnLeft, f.time.OnLeft = f.explainFile, func() { f.readTime() }
	choose := look.NewButton(say("run.choose"), theme.FolderOpenIcon(), func() {
		u.chooseFile(func(path string) {
			f.file.SetText(path)
			f.explainFile()
		})
	})
	f.fileRow = look.Column(6, f.file.field.Container, look.Row(0, choose))
	f.button = look.NewButton(say("run.submit"), theme.MediaPlayIcon(), f.send).Primary()
	maps.Copy(f.given, given)
	asks, _ := given.Apply(profile.Request) // Submit tells of a mistake.
	asks.Time, asks.IdleStop = 0, 0
	body := look.Card(look.Column(12, look.Body(say("run.explain")), look.Body(session.SpellRequest(asks)).In(look.Quiet),
		look.NewField(say("run.what"), f.kind, "").Container, f.command.field.Container, f.fileRow,
		look.Side(f.time.field.Container, f.dir.field.Container)))
	f.kind.OnChanged = func(string) {
		look.Reveal(f.command.field.Container, f.kind.SelectedIndex() == runsCommand)
		look.Reveal(f.fileRow, f.kind.SelectedIndex() == runsFile)
		body.Refresh()
	}
	f.kind.SetSelectedIndex(runsCommand)
	if f.endless() {
		f.time.help = say("run.time-unlimited")
		f.time.field.Note(f.time.help, look.Quiet)
	}
	f.page = u.window.frame(&page{focus: f.command.Entry}, sayOf("run.title", u.home.launcher.label(profile)), scrolled(body),
		f.failure.Container, look.Row(0, look.Grow(), f.button))
	return f
}

// runAgain opens the form as it was for s. With a change, which mends why s failed, it submits at once.
func (a *actions) runAgain(s session.Session, change settings.Change) {
	profile, found := a.u.config.Profile(s.Profile)
	if !found || change != nil {
		profile = settings.Profile{Name: s.Profile, Cluster: s.Cluster, Request: s.Request}
	}
	f := newRunForm(a.u, profile, s.Work.Given)
	f.dir.SetText(cmp.Or(s.Work.StartDir, s.Request.Dir))
	// The directives are read again, and may have been edited.
	if f.time.SetText(s.Request.Time.String()); s.Work.Directed {
		f.time.SetText(withUnits(s.Work.Given["time"]))
	}
	if text, isFile := s.Work.AsTyped(); isFile {
		f.kind.SetSelectedIndex(runsFile)
		f.file.SetText(text)
		f.page.focus = f.file.Entry
	} else {
		f.command.SetText(text)
	}
	if a.u.window.push(f.page); change != nil {
		f.take(change)
	}
}

// withUnits respells a time that was given as Slurm has it, such as 90 on the command line, as the form needs it.
func withUnits(text string) string {
	var d scheduler.Duration
	if d.UnmarshalText([]byte(text)) != nil {
		return text
	}
	return d.String()
}

func (f *runForm) endless() bool {
	cluster, _ := f.u.clusterOf(f.profile)
	return cmp.Or(cluster.NamedScheduler(), f.u.home.launcher.preview.scheduler).Kind().Local
}

func (f *runForm) take(change settings.Change) {
	maps.Copy(f.given, change)
	if text, changed := change["time"]; changed {
		f.time.SetText(withUnits(text))
	}
	f.send()
}

// explainFile says where the file was found, and what time it asks for.
func (f *runForm) explainFile() {
	var request session.RunRequest
	typed := f.file.value()
	if typed == "" {
		return
	}
	f.u.background(func() (err error) {
		request, err = request.WithFile(typed)
		return err
	}, func(err error) {
		switch {
		case typed != f.file.value():
			return
		case err != nil:
			f.file.field.Note(problemOf(err).Message, look.Bad)
			return
		case request.Source == "":
			f.file.field.Note(say("run.remote"), look.Quiet)
		default:
			f.file.field.Note(say("run.local"), look.Good)
		}
		switch asked, known := request.ScriptTime(); {
		case f.time.value() != "":
		case !known && !f.endless():
			otherwise := cmp.Or(f.profile.Request.Time, settings.StarterRequest().Time)
			f.time.field.Note(sayOf("run.time-is-scripts", i18n.Duration(time.Duration(otherwise))), look.Quiet)
		case asked > 0:
			f.time.field.Note(sayOf("run.time-from-script", i18n.Duration(time.Duration(asked))), look.Good)
		}
	})
}

// readTime shows how the time was read, and reports whether it could be.
func (f *runForm) readTime() bool {
	var r notebook.Request
	field, _ := settings.FieldNamed("time")
	err := field.SetFromForm(&r, f.time.value())
	if err != nil {
		f.time.field.Note(sentence(err.Error()), look.Bad)
	} else if r.Time > 0 {
		f.time.field.Note(sayOf("editor.read-as", i18n.Duration(time.Duration(r.Time))), look.Good)
	}
	return err == nil
}

func (f *runForm) complain(in *input, text string) {
	in.field.Note(text, look.Bad)
	f.u.window.focus(in.Entry)
}

func (f *runForm) send() {
	u, what := f.u, f.command
	if f.kind.SelectedIndex() == runsFile {
		what = f.file
	}
	switch {
	case f.button.Disabled():
		return
	case what.value() == "":
		f.complain(what, say("run.nothing"))
		return
	case !f.readTime():
		u.window.focus(f.time.Entry)
		return
	}
	profile, given, typed := f.profile, maps.Clone(f.given), what.value()
	if given["time"] = f.time.value(); given["time"] == "" {
		delete(given, "time")
		if f.endless() {
			profile.Request.Time = 0
		}
	}
	if profile.Request.Dir = f.dir.value(); given["dir"] != "" {
		given["dir"] = profile.Request.Dir
	}
	cluster, _ := u.clusterOf(profile)
	var request session.RunRequest
	f.button.Disable()
	u.background(func() (err error) {
		if profile.Request, err = given.Apply(profile.Request); err != nil {
			return err
		}
		if request.StartRequest, err = u.startRequest(cluster, profile); err != nil {
			return err
		}
		if request = request.WithCommand([]string{typed}); what == f.file {
			request, err = request.WithFile(typed)
		}
		request.Given = given
		return err
	}, func(err error) {
		asked, known := request.ScriptTime()
		switch f.failure.fail(err); {
		case err != nil:
			f.button.Enable()
		case given["time"] == "" && known && asked == 0 && !f.endless():
			f.button.Enable()
			f.complain(f.time, say("run.time-missing"))
		default:
			f.submit(request)
		}
	})
}

// submit leaves the form once the job has a card, which tells the rest.
func (f *runForm) submit(request session.RunRequest) {
	u, hasCard := f.u, false
	u.background(func() error {
		caller := u.caller()
		caller.Progress = func(session.Session) {
			u.post(func() {
				hasCard = true
				u.window.leave(f.page)
			})
		}
		_, err := u.service.Run(u.ctx, caller, request)
		return err
	}, func(err error) {
		if err != nil && !hasCard {
			f.button.Enable()
			f.failure.set(problemPanel(problemOf(err), u.offerRow(problemOf(err), f.take)))
		}
	})
}
