package gui

import (
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// A jobRow is kept from one list to the next, so that it keeps the keyboard.
type jobRow struct {
	v                         *jobs
	job                       session.Job
	box                       *fyne.Container
	state, name, left, reason *look.Text
	facts                     *look.Text
	cancel                    *look.Button
}

func newJobRow(v *jobs) *jobRow {
	r := &jobRow{
		v: v, state: look.Strong("").Whole(), name: look.Strong("").Clipped(), left: look.Body("").Whole(),
		reason: look.Body(""), facts: look.Small("").Clipped(),
	}
	r.cancel = look.NewButton(say("jobs.cancel"), nil, func() { v.confirm([]session.Job{r.job}) })
	r.box = look.Card(look.Row(14, look.Grow(look.Column(3, look.Row(10, r.state, look.Grow(r.name)), r.facts, r.reason)), r.left, r.cancel))
	return r
}

var jobTones = map[session.JobState]look.Tone{
	session.JobRunning: look.Good, session.JobQueued: look.Accent, session.JobSuspended: look.Caution,
	session.JobUnknown: look.Caution, session.JobEnding: look.Quiet,
}

func (r *jobRow) show(j session.Job) {
	r.job = j
	var tasks, own, left string
	if j.Tasks > 1 {
		tasks = sayCount("jobs.tasks", j.Tasks)
	}
	if j.Session != "" {
		own = sayOf("jobs.session", string(j.Session))
	}
	if j.SecondsLeft != nil {
		d := time.Duration(*j.SecondsLeft) * time.Second
		if left = timeLeft(session.Session{EndsAt: time.Now().Add(d + time.Second)}); j.State == session.JobQueued {
			left = sayOf("jobs.asks-for", i18n.Duration(d))
		}
	}
	r.state.In(jobTones[j.State]).Set(j.State.Label())
	r.name.Set(r.v.nameOf(j))
	r.facts.Set(join(dot, placeOf(session.Session{JobID: i18n.Clip(j.ID, 40), Node: j.Node}), tasks, j.Partition, own))
	r.reason.Set(join(" ", j.Status, sayIf("jobs.expected", i18n.Moment(j.ExpectedStart))))
	r.left.Set(left)
	r.cancel.Allow(j.State != session.JobEnding && !r.v.cancelling)
}
