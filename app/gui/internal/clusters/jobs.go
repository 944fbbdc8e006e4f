package clusters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

const (
	// jobsInterval is how often the broker is asked. It decides how often the scheduler is.
	jobsInterval = 5 * time.Second
	// jobsShown is how many rows are drawn, and jobsNamed how many jobs a question names.
	jobsShown, jobsNamed = 40, 200
)

// jobs lists all of the user's jobs on a cluster, to cancel one or all.
type jobs struct {
	frame.Frame
	page    *frame.Page
	cluster settings.Cluster

	search               *ui.Entry
	listFailure, outcome frame.Slot
	box                  frame.Slot
	rows                 map[string]*jobRow
	remark, age          *ui.Text
	all                  *ui.Button

	list session.JobList
	// failure is why list could not be brought up to date.
	failure             error
	loading, cancelling bool
}

func ShowJobs(fr frame.Frame, cluster settings.Cluster) {
	v := &jobs{
		Frame: fr, page: fr.Win.NewPage(msg.WithValue("jobs.title", cluster.Name)), cluster: cluster, search: ui.NewEntry(msg.Text("jobs.search")),
		listFailure: frame.NewSlot(), outcome: frame.NewSlot(), box: frame.NewSlot(), remark: ui.Body("").Coloured(ui.Quiet), age: ui.Small(""),
	}
	v.search.OnChanged = func(string) { v.draw() }
	v.all = ui.NewButton(msg.Text("jobs.cancel-all"), nil, func() { v.confirm(v.found()) })
	v.page.Update = v.draw
	v.load(session.JobQuery{})
	v.page.Open(nil, ui.Scrolled(ui.Column(8, v.listFailure.Container, v.search, v.box.Container, v.remark)), v.outcome.Container, ui.Row(10, ui.Grow(v.age), v.all))
	fr.Win.Every(v.page.Ctx, jobsInterval, func() { fr.Win.Post(v.refresh) })
}

// refresh asks nothing while nobody can see the list, and never signs in, as that can push to the user's phone.
func (v *jobs) refresh() {
	if v.Win.Shown && v.page.OnTop() {
		v.load(session.JobQuery{Unattended: true})
	}
}

func (v *jobs) load(q session.JobQuery) {
	if v.loading {
		return
	}
	v.loading = true
	cluster, fixes := forms.AsSaved(v.State, v.cluster), v.fixes()
	frame.Call(v.Win, func() (session.JobList, error) {
		return v.Broker.Jobs(v.page.Ctx, prompt.Caller(v.Frame, fixes.User), cluster, q)
	}, func(list session.JobList, err error) {
		v.loading = false
		if !list.ListedAt.IsZero() {
			v.list = list
		}
		// Why a sign-in failed says more than that there is no connection.
		if keep := q.Unattended && err != nil && v.failure != nil && msg.ProblemOf(err).Code == session.JobsOffline; !keep {
			v.fail(err)
		}
		v.draw()
	})
}

func (v *jobs) fixes() forms.SignInFixes {
	return forms.FixesFor(v.Frame, v.cluster, func() { v.load(session.JobQuery{}) })
}

func (v *jobs) fail(err error) {
	if err != nil && msg.Cancelled(err) {
		err = session.NewProblem(session.JobsOffline, i18n.Args{"Subject": v.cluster.Name}, "")
	}
	if fmt.Sprint(err) == fmt.Sprint(v.failure) {
		return
	}
	if v.failure = err; err == nil {
		v.listFailure.Set()
		return
	}
	problem := msg.ProblemOf(err)
	again := ui.NewButton(msg.Text("jobs.try-again"), nil, func() { v.load(session.JobQuery{}) })
	v.listFailure.Set(frame.ProblemPanel(problem, ui.Row(8, append(v.fixes().Buttons(problem), again)...)))
}

// found are the jobs that match the search.
func (v *jobs) found() []session.Job {
	wanted := strings.ToLower(strings.TrimSpace(v.search.Text))
	return slices.DeleteFunc(slices.Clone(v.list.Jobs), func(j session.Job) bool {
		return wanted != "" && !strings.Contains(strings.ToLower(i18n.Join(" ", j.ID, v.nameOf(j), j.State.Label(), j.Partition, j.Node)), wanted)
	})
}

func (v *jobs) draw() {
	found := v.found()
	ui.SetVisible(v.search, len(v.list.Jobs) >= forms.SearchFrom || v.search.Text != "")
	rows := map[string]*jobRow{}
	var boxes []fyne.CanvasObject
	for _, j := range found[:min(len(found), jobsShown)] {
		row := v.rows[j.ID]
		if row == nil {
			row = newJobRow(v)
		}
		row.show(j)
		rows[j.ID], boxes = row, append(boxes, row.box)
	}
	if v.rows = rows; !slices.Equal(boxes, v.box.Objects) {
		v.box.Set(boxes...)
	}
	v.remark.Set(v.remarkOn(found))
	v.age.Set(v.ageText())
	label := msg.IfElse(len(found) < len(v.list.Jobs), msg.WithValue("jobs.cancel-found", strconv.Itoa(len(found))), msg.Text("jobs.cancel-all"))
	if v.all.Text != label {
		v.all.SetText(label)
	}
	v.all.SetEnabled(len(found) > 0 && !v.cancelling)
}

func (v *jobs) remarkOn(found []session.Job) string {
	switch {
	case len(v.list.Jobs) == 0 && v.failure != nil:
		return ""
	case v.list.ListedAt.IsZero():
		return msg.Text("jobs.asking")
	case len(v.list.Jobs) == 0:
		return msg.WithValue("jobs.none", v.cluster.Name)
	case len(found) == 0:
		return msg.Text("jobs.no-match")
	case len(found) > jobsShown:
		return msg.Count("jobs.more", len(found)-jobsShown)
	}
	return ""
}

func (v *jobs) ageText() string {
	if v.list.ListedAt.IsZero() {
		return ""
	}
	id, moment := i18n.ID("jobs.as-of"), v.list.ListedAt.Local().Format(time.TimeOnly)
	if v.failure != nil {
		id, moment = "jobs.outdated", i18n.Moment(v.list.ListedAt)
	}
	return i18n.Join(" ", msg.WithValue(id, moment), i18n.When(v.list.Local, i18n.Text("job-list.local")))
}

// nameOf calls a session's job what its row does.
func (v *jobs) nameOf(j session.Job) string {
	if s, known := v.State.Session(j.Session); known {
		return status.Name(s)
	}
	return j.Name
}

// A jobRow is kept from one list to the next, so that it keeps the keyboard.
type jobRow struct {
	v                                *jobs
	job                              session.Job
	box                              *fyne.Container
	state, name, left, reason, facts *ui.Text
	cancel                           *ui.Button
}

func newJobRow(v *jobs) *jobRow {
	r := &jobRow{
		v: v, state: ui.Strong("").NoWrap(), name: ui.Strong("").Truncated(), left: ui.Body("").NoWrap(),
		reason: ui.Body(""), facts: ui.Small("").Truncated(),
	}
	r.cancel = ui.NewButton(msg.Text("jobs.cancel"), nil, func() { v.confirm([]session.Job{r.job}) })
	r.box = ui.Card(ui.Row(14, ui.Grow(ui.Column(3, ui.Row(10, r.state, ui.Grow(r.name)), r.facts, r.reason)), r.left, r.cancel))
	return r
}

var jobTones = map[session.JobState]ui.Tone{
	session.JobRunning: ui.Good, session.JobQueued: ui.Accent, session.JobSuspended: ui.Caution,
	session.JobUnknown: ui.Caution, session.JobEnding: ui.Quiet,
}

func (r *jobRow) show(j session.Job) {
	r.job = j
	tasks, own := i18n.When(j.Tasks > 1, msg.Count("jobs.tasks", j.Tasks)), msg.IfValue("jobs.session", string(j.Session))
	var left string
	if j.SecondsLeft != nil {
		d := time.Duration(*j.SecondsLeft) * time.Second
		if left = status.TimeLeft(session.Session{EndsAt: time.Now().Add(d + time.Second)}); j.State == session.JobQueued {
			left = msg.WithValue("jobs.asks-for", i18n.Duration(d))
		}
	}
	r.state.Coloured(jobTones[j.State]).Set(j.State.Label())
	r.name.Set(r.v.nameOf(j))
	r.facts.Set(i18n.Join(msg.Dot, status.Place(session.Session{JobID: i18n.Clip(j.ID, 40), Node: j.Node}), tasks, j.Partition, own))
	r.reason.Set(i18n.Join(" ", j.Status, msg.IfValue("jobs.expected", i18n.Moment(j.ExpectedStart))))
	r.left.Set(left)
	r.cancel.SetEnabled(j.State != session.JobEnding && !r.v.cancelling)
}

// confirm cancels the jobs as they are now, so one that turns up while the question is open is spared.
func (v *jobs) confirm(chosen []session.Job) {
	var ids, names []string
	var sessions []session.ID
	for _, j := range chosen {
		if ids = append(ids, j.ID); len(names) < jobsNamed {
			names = append(names, i18n.Join(msg.Dot, i18n.Clip(j.ID, 24), i18n.Clip(v.nameOf(j), 40), j.State.Label()))
		}
		if s, known := v.State.Session(j.Session); known && s.JobID == j.ID {
			sessions = append(sessions, s.ID)
		}
	}
	if more := len(ids) - len(names); more > 0 {
		names = append(names, msg.Count("jobs.and-more", more))
	}
	body := ui.Column(10, ui.Body(msg.Text("jobs.confirm-explain")), actions.BusyWarning(v.State, sessions...),
		ui.Panel(ui.Inset, ui.Body(strings.Join(names, "\n"))))
	v.Win.Ask(msg.Count("jobs.confirm-title", len(ids)), body, msg.Text("jobs.keep"),
		ui.NewButton(msg.Count("jobs.confirm", len(ids)), nil, func() { v.cancel(ids) }).Danger())
}

// cancel carries on when the page is left, and then tells of a failure in a dialog.
func (v *jobs) cancel(ids []string) {
	v.cancelling = true
	v.outcome.Note(msg.Text("jobs.cancelling"))
	v.draw()
	frame.Call(v.Win, func() ([]session.Cancellation, error) {
		return v.Broker.CancelJobs(v.Win.Ctx, v.Broker.Caller(), v.cluster, ids)
	}, func(results []session.Cancellation, err error) {
		v.cancelling = false
		done, unconfirmed := tally(results)
		if err == nil && unconfirmed != nil {
			err = unconfirmed
		}
		switch {
		case v.page.Ctx.Err() != nil || !v.Win.Shown:
			v.outcome.Set()
			v.Win.Report(msg.Text("jobs.failed"), err)
		case err != nil:
			v.outcome.Fail(err)
		case done == 0:
			v.outcome.Note(msg.Text("jobs.needless"))
		default:
			v.outcome.Note(msg.Count("jobs.cancelled", done))
		}
		v.draw()
		v.refresh()
	})
}

// tally counts the jobs that were cancelled, and names in one problem those that may still be running.
func tally(results []session.Cancellation) (done int, unconfirmed *session.Problem) {
	var ids []string
	for _, r := range results {
		if r.Outcome == session.CancelDone {
			done++
		} else if r.Problem != nil {
			ids, unconfirmed = append(ids, r.JobID), new(*r.Problem)
		}
	}
	if unconfirmed != nil {
		unconfirmed.Message = i18n.Join(" ", unconfirmed.Message, msg.WithValue("jobs.unconfirmed", i18n.Clip(i18n.Join(", ", ids...), 120)))
	}
	return done, unconfirmed
}
