package gui

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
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
	u       *ui
	ctx     context.Context
	page    *page
	cluster settings.Cluster

	search           *look.Entry
	trouble, outcome slot
	box              *fyne.Container
	rows             map[string]*jobRow
	remark, age      *look.Text
	all              *look.Button

	list session.JobList
	// failure is why list could not be brought up to date.
	failure             error
	loading, cancelling bool
}

func newJobs(u *ui, cluster settings.Cluster) *jobs {
	ctx, cancel := context.WithCancel(u.ctx)
	v := &jobs{
		u: u, ctx: ctx, cluster: cluster, search: look.NewEntry(say("jobs.search")), trouble: newSlot(), outcome: newSlot(),
		box: look.Column(8), remark: look.Body("").In(look.Quiet), age: look.Small(""),
	}
	v.search.OnChanged = func(string) { v.draw() }
	v.all = look.NewButton(say("jobs.cancel-all"), nil, func() { v.confirm(v.found()) })
	v.page = u.window.frame(&page{leave: cancel, update: v.draw}, sayOf("jobs.title", cluster.Name),
		scrolled(look.Column(8, v.trouble.Container, v.search, v.box, v.remark)),
		v.outcome.Container, look.Row(10, look.Grow(v.age), v.all))
	v.load(session.JobQuery{})
	u.workers.Go(func() {
		for sleep(ctx, jobsInterval) {
			u.post(v.renew)
		}
	})
	return v
}

// renew asks nothing while nobody can see the list, and never signs in, as that can push to the user's phone.
func (v *jobs) renew() {
	if v.ctx.Err() == nil && v.u.window.shown && v.u.window.top() == v.page {
		v.load(session.JobQuery{Unattended: true})
	}
}

func (v *jobs) load(q session.JobQuery) {
	if v.loading {
		return
	}
	v.loading = true
	var list session.JobList
	v.u.background(func() (err error) {
		list, err = v.u.service.Jobs(v.ctx, v.u.caller(), v.cluster, q)
		return err
	}, func(err error) {
		v.loading = false
		if !list.ListedAt.IsZero() {
			v.list = list
		}
		// Why a sign-in failed says more than that there is no connection.
		if keep := q.Unattended && err != nil && v.failure != nil && problemOf(err).Code == session.JobsOffline; !keep {
			v.fail(err)
		}
		v.draw()
	})
}

func (v *jobs) fail(err error) {
	if err != nil && calledOff(err) {
		err = session.NewProblem(session.JobsOffline, i18n.Args{"Subject": v.cluster.Name}, "")
	}
	if errorText(err) == errorText(v.failure) {
		return
	}
	if v.failure = err; err == nil {
		v.trouble.set()
		return
	}
	again := look.NewButton(say("jobs.try-again"), nil, func() { v.load(session.JobQuery{}) })
	v.trouble.set(problemPanel(problemOf(err), look.Row(8, again)))
}

// found are the jobs that the search leaves.
func (v *jobs) found() []session.Job {
	wanted := strings.ToLower(strings.TrimSpace(v.search.Text))
	return slices.DeleteFunc(slices.Clone(v.list.Jobs), func(j session.Job) bool {
		return wanted != "" && !strings.Contains(strings.ToLower(join(" ", j.ID, v.nameOf(j), j.State.Label(), j.Partition, j.Node)), wanted)
	})
}

func (v *jobs) draw() {
	found := v.found()
	look.Reveal(v.search, len(v.list.Jobs) >= searchFrom || v.search.Text != "")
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
		v.box.Objects = boxes
		v.box.Refresh()
	}
	v.remark.Set(v.remarkOn(found))
	v.age.Set(v.spellAge())
	label := say("jobs.cancel-all")
	if len(found) < len(v.list.Jobs) {
		label = sayOf("jobs.cancel-found", strconv.Itoa(len(found)))
	}
	if v.all.Text != label {
		v.all.SetText(label)
	}
	v.all.Allow(len(found) > 0 && !v.cancelling)
}

func (v *jobs) remarkOn(found []session.Job) string {
	switch {
	case len(v.list.Jobs) == 0 && v.failure != nil:
		return ""
	case v.list.ListedAt.IsZero():
		return say("jobs.asking")
	case len(v.list.Jobs) == 0:
		return sayOf("jobs.none", v.cluster.Name)
	case len(found) == 0:
		return say("jobs.no-match")
	case len(found) > jobsShown:
		return sayCount("jobs.more", len(found)-jobsShown)
	}
	return ""
}

func (v *jobs) spellAge() string {
	if v.list.ListedAt.IsZero() {
		return ""
	}
	id, moment := i18n.ID("jobs.as-of"), v.list.ListedAt.Local().Format(time.TimeOnly)
	if v.failure != nil {
		id, moment = "jobs.outdated", i18n.Moment(v.list.ListedAt)
	}
	if v.list.Local {
		return sayOf(id, moment) + " " + i18n.Text("job-list.local")
	}
	return sayOf(id, moment)
}

// nameOf calls a session's job what its card does.
func (v *jobs) nameOf(j session.Job) string {
	if s, known := v.u.session(j.Session); known {
		return nameOf(s)
	}
	return j.Name
}
