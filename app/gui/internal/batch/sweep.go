package batch

import (
	"strings"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// sweepFields are the part of the form that has the work run many times.
type sweepFields struct {
	*ui.Fold
	each, tasks *forms.Input
	// total belongs beside the button that submits.
	total *ui.Text
}

func newSweepFields(submit func()) *sweepFields {
	f := &sweepFields{tasks: forms.NewInput("sweep.range", "", submit), total: ui.Body("")}
	f.each = &forms.Input{Entry: ui.NewLines(msg.Text("sweep.each.example"), 3), Help: msg.Text("sweep.each.help")}
	f.each.Field = ui.NewField(msg.Text("sweep.each.label"), f.each.Entry, f.each.Help)
	for _, in := range []*forms.Input{f.each, f.tasks} {
		in.OnChanged = func(string) {
			in.Field.Note(in.Help, ui.Quiet)
			f.count()
		}
	}
	f.Fold = ui.NewFold(msg.Text("sweep.fold"), ui.Column(12, f.each.Field.Container, f.tasks.Field.Container))
	return f
}

// read gives nil where both are empty. With an error comes the field at fault.
func (f *sweepFields) read() (*notebook.Sweep, *forms.Input, error) {
	if _, err := session.ParseSweep(nil, f.tasks.Text); err != nil {
		return nil, f.tasks, err
	}
	sweep, err := session.ParseSweep(strings.Split(f.each.Text, "\n"), f.tasks.Text)
	return sweep, f.each, err
}

// count says how many tasks that makes, as each costs the group its own share.
func (f *sweepFields) count() {
	if sweep, _, err := f.read(); err == nil && sweep != nil && len(sweep.Tasks()) > 0 {
		f.total.Set(msg.Count("sweep.makes", len(sweep.Tasks())))
	} else {
		f.total.Set("")
	}
}

// take is read for a form that is being sent. It shows what is wrong.
func (f *sweepFields) take(win *frame.Window) (_ *notebook.Sweep, ok bool) {
	sweep, at, err := f.read()
	if err != nil {
		f.SetOpen(true)
		at.Reject(win, msg.Sentence(err.Error()))
	}
	return sweep, err == nil
}

func (f *sweepFields) fill(sweep *notebook.Sweep) {
	if sweep == nil {
		return
	}
	var lines []string
	for _, v := range sweep.Each {
		lines = append(lines, v.String())
	}
	f.each.SetText(strings.Join(lines, "\n"))
	f.tasks.SetText(sweep.Range)
	f.SetOpen(true)
}

// retry runs again those of a sweep's tasks that did not finish. Its row gives way to the new one.
func retry(acts *actions.Actions, s session.Session, change settings.Change) {
	cluster, found := acts.State.Settings.Cluster(s.Cluster)
	refused := func(err error) { acts.Win.Report(msg.Text("run.failed"), err) }
	if !found {
		refused(&session.Problem{Message: msg.Text("launcher.no-cluster"), Hint: msg.Text("launcher.choose-cluster")})
		return
	}
	submit(acts, func() (session.RunRequest, error) { return s.Retry(cluster, change) }, func() {}, refused)
}
