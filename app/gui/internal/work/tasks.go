package work

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

const (
	tasksOnAPage = 20
	// tasksInterval is how often a running task's step is looked at, which changes no count.
	tasksInterval = 3 * time.Second
)

var taskMarks = map[session.TaskState]stateMark{
	session.TaskQueued:   {theme.IconNameHistory, ui.Accent},
	session.TaskRunning:  {theme.IconNameMediaPlay, ui.Good},
	session.TaskFinished: {theme.IconNameConfirm, ui.Good},
	session.TaskFailed:   {theme.IconNameError, ui.Bad},
	session.TaskStopped:  {theme.IconNameMediaStop, ui.Quiet},
}

// tasksView is the part of a sweep's Details that lists its tasks, a page at a time.
type tasksView struct {
	frame.Frame
	ctx     context.Context
	actions *actions.Actions
	box     *fyne.Container
	s       session.Session
	tasks   []session.Task
	// first is the place of the page's first task among those that are listed.
	first int

	counts, place            *ui.Text
	problem                  frame.Slot
	onlyFailed               *ui.Check
	lines                    []*taskLine
	list, pager              *fyne.Container
	previous, next, download *ui.Button
}

// A taskLine lasts as long as the view does, so that its buttons keep the keyboard.
type taskLine struct {
	box            *fyne.Container
	task           session.Task
	mark           *widget.Icon
	name, status   *ui.Text
	output, result *ui.Button
}

func newTasksView(ctx context.Context, fr frame.Frame, acts *actions.Actions, s session.Session) *tasksView {
	d := &tasksView{
		Frame: fr, ctx: ctx, actions: acts, s: s, counts: ui.Strong(""), place: ui.Small("").NoWrap(), problem: frame.NewSlot(),
		onlyFailed: ui.NewCheck(msg.Text("sweep.only-failed")), list: ui.Column(8),
	}
	turn := func(by int) func() {
		return func() {
			d.first += by
			d.draw()
		}
	}
	d.onlyFailed.OnChanged = func(bool) { turn(-d.first)() }
	d.previous, d.next = ui.NewButton(msg.Text("sweep.previous"), nil, turn(-tasksOnAPage)), ui.NewButton(msg.Text("sweep.next"), nil, turn(tasksOnAPage))
	d.download = ui.NewButton(msg.Text("sweep.download"), theme.DownloadIcon(), func() { acts.Download(d.s) })
	d.pager = ui.Row(8, d.previous, d.place, d.next)
	for range min(tasksOnAPage, s.Sweep().Counts.Total) {
		line := d.newLine()
		d.lines = append(d.lines, line)
		d.list.Add(line.box)
	}
	head := ui.Pad(4, ui.PageMargin, ui.Row(8, ui.Grow(d.counts), d.onlyFailed))
	foot := ui.Pad(6, ui.PageMargin, ui.Row(8, d.pager, ui.Grow(), d.download))
	d.box = ui.Border(ui.Column(0, head), ui.Scrolled(ui.Column(8, d.problem.Container, ui.Card(d.list))), ui.Column(0, foot))
	d.draw()
	d.ask()
	d.askLater()
	return d
}

func (d *tasksView) newLine() *taskLine {
	line := &taskLine{mark: widget.NewIcon(nil), name: ui.Body(""), status: ui.Small("")}
	line.output = ui.NewButton(msg.Text("sweep.output"), nil, func() { ShowOutput(d.Frame, d.actions, d.s.OfTask(line.task)) })
	line.result = ui.NewButton(msg.Text("sweep.result"), nil, func() { d.actions.ViewResult(d.s.OfTask(line.task)) })
	line.box = ui.Row(8, line.mark, ui.Grow(ui.Column(1, line.name, line.status)), line.result, line.output)
	return line
}

func (d *tasksView) show(s session.Session) {
	before := d.s
	if d.s = s; s.Sweep().Counts != before.Sweep().Counts || s.State != before.State {
		d.ask()
	}
}

// ask needs no connection, as the broker answers from what it last saw.
func (d *tasksView) ask() {
	id := d.s.ID
	frame.Call(d.Win, func() ([]session.Task, error) { return d.Broker.Tasks(d.ctx, id) }, func(tasks []session.Task, err error) {
		// A sweep that has left the list stays as it was last seen.
		if err == nil {
			d.tasks = tasks
			d.draw()
		}
	})
}

func (d *tasksView) askLater() {
	d.Win.After(tasksInterval, func() {
		if d.ctx.Err() != nil {
			return
		}
		if d.askLater(); d.Win.Shown && d.s.State != session.Ended {
			d.ask()
		}
	})
}

func (d *tasksView) draw() {
	counts, listed := d.s.Sweep().Counts, d.tasks
	if d.onlyFailed.Checked && counts.Failed > 0 {
		listed = slices.DeleteFunc(slices.Clone(listed), func(t session.Task) bool { return t.State != session.TaskFailed })
	}
	d.first = max(0, min(d.first, (len(listed)-1)/tasksOnAPage*tasksOnAPage))
	page := listed[d.first:min(len(listed), d.first+tasksOnAPage)]
	for i, line := range d.lines {
		if ui.SetVisible(line.box, i < len(page)); i < len(page) {
			line.show(page[i])
		}
	}
	d.counts.Set(counts.String())
	d.place.Set(msg.With("sweep.page", i18n.Args{"First": strconv.Itoa(d.first + 1), "Last": strconv.Itoa(d.first + len(page)), "Total": strconv.Itoa(len(listed))}))
	d.previous.SetEnabled(d.first > 0)
	d.next.SetEnabled(d.first+len(page) < len(listed))
	d.download.SetEnabled(slices.ContainsFunc(d.tasks, func(t session.Task) bool { return t.JobID != "" }))
	ui.SetVisible(d.pager, len(listed) > tasksOnAPage)
	ui.SetVisible(d.onlyFailed, counts.Failed > 0)
	// The lines say why tasks failed.
	if p := d.s.Problem; p != nil && p.Code != session.SweepFailed {
		d.problem.Set(frame.ProblemPanel(*p))
	} else {
		d.problem.Set()
	}
	d.box.Refresh()
}

func (line *taskLine) show(t session.Task) {
	if mark := taskMarks[t.State]; t.State != line.task.State {
		line.mark.SetResource(theme.NewColoredResource(theme.Icon(mark.icon), mark.tone))
	}
	line.task = t
	line.name.Set(i18n.Clip(msg.Printable(taskName(t.Number, t.Values)), 200))
	var last string
	if t.Problem != nil {
		last = lastWords(*t.Problem)
	}
	line.status.Set(i18n.Join(" ", msg.Printable(cmp.Or(t.Status, t.State.Label())), last))
	line.output.SetEnabled(t.JobID != "")
	ui.SetVisible(line.result, t.Result != "")
}

func taskName(number int, values []string) string {
	return i18n.Join(msg.Dot, msg.WithValue("sweep.task", strconv.Itoa(number)), strings.Join(values, ", "))
}
