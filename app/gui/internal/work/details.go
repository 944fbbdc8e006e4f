package work

import (
	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// A tab is one part of Details.
type tab int

const (
	outputTab tab = iota
	usageTab
	filesTab
	portsTab
	connectTab
	requestTab
)

// details is all that there is to say of one session.
type details struct {
	frame.Frame
	s    session.Session
	tabs *ui.Tabs

	// A sweep has tasks in the place of output.
	tasks   *tasksView
	output  *outputView
	usage   *usageView
	project *projectView
	ports   *portList
	connect *connectView
	request *requestView
}

// ShowOutput opens a session's details at its job's output.
func ShowOutput(fr frame.Frame, acts *actions.Actions, s session.Session) {
	showDetails(fr, acts, s, outputTab)
}

// ShowUsage opens them at what the job has used.
func ShowUsage(fr frame.Frame, acts *actions.Actions, s session.Session) {
	showDetails(fr, acts, s, usageTab)
}

// ShowConnect opens them at the ways into the job from an editor.
func ShowConnect(fr frame.Frame, acts *actions.Actions, s session.Session) {
	showDetails(fr, acts, s, connectTab)
}

func showDetails(fr frame.Frame, acts *actions.Actions, s session.Session, at tab) {
	fr.Win.Raise()
	title, single := status.Name(s), s.Sweep() == nil
	if s.Work != nil && s.Work.Task != nil {
		title, single = i18n.Clip(msg.Printable(taskName(s.Work.Task.Number, s.Work.Task.Values)), 60), false
	}
	page := fr.Win.NewPage(title)
	d := &details{Frame: fr, s: s, usage: newUsageView(page.Ctx, fr), ports: newPortList(fr.Win, fr.Broker), request: newRequestView(page.Ctx, fr)}
	d.project, d.connect = newProjectView(fr, acts), &connectView{Frame: fr, actions: acts, Slot: frame.NewSlot()}
	var download func()
	if !s.Attached && s.JobID != "" {
		download = func() { acts.Download(d.s) }
	}
	d.output = newOutputView(page.Ctx, fr, download, func() string { return d.request.shown })
	first := ui.Tab{Label: msg.Text("details.output"), Content: d.output.box}
	if s.Sweep() != nil {
		d.tasks = newTasksView(page.Ctx, fr, acts, s)
		first = ui.Tab{Label: msg.Text("sweep.tasks"), Content: d.tasks.box}
	}
	d.tabs = ui.NewTabs(int(at), []ui.Tab{
		outputTab:  first,
		usageTab:   {Label: i18n.When(!s.Attached && single, msg.Text("usage.open")), Content: ui.Scrolled(d.usage.box)},
		filesTab:   {Label: i18n.When(s.Project != nil, msg.Text("folder.title")), Content: ui.Scrolled(d.project.box)},
		portsTab:   {Label: i18n.When(s.State != session.Ended && single, msg.Text("ports.label")), Content: ui.Scrolled(d.ports.box)},
		connectTab: {Label: i18n.When(offersConnect(s), msg.Text("connect.label")), Content: ui.Scrolled(d.connect.Container)},
		requestTab: {Label: msg.Text("details.request"), Content: ui.Scrolled(d.request.box)},
	})
	page.Update, d.tabs.OnChosen = d.update, d.update
	page.Open(d.tabs.Button(), d.tabs.Container)
}

func (d *details) update() {
	if s, found := d.State.Session(d.s.ID); found {
		d.s = s
	}
	chosen := tab(d.tabs.Chosen())
	if d.tasks != nil {
		d.tasks.show(d.s)
	} else {
		d.output.show(d.s)
	}
	d.usage.show(d.s, chosen == usageTab)
	d.project.show(d.s)
	d.ports.show(d.s)
	d.connect.show(d.s, chosen == connectTab)
	d.request.show(d.s, chosen == requestTab)
}
