package clusters

import (
	"strings"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// confirm cancels the jobs as they are now, so one that turns up while the question is open is spared.
func (v *jobs) confirm(chosen []session.Job) {
	var ids, names []string
	var sessions []session.ID
	for _, j := range chosen {
		if ids = append(ids, j.ID); len(names) < jobsNamed {
			names = append(names, msg.Join(msg.Dot, i18n.Clip(j.ID, 24), i18n.Clip(v.nameOf(j), 40), j.State.Label()))
		}
		if s, known := v.State.Session(j.Session); known && s.JobID == j.ID {
			sessions = append(sessions, s.ID)
		}
	}
	if more := len(ids) - len(names); more > 0 {
		names = append(names, msg.Count("jobs.and-more", more))
	}
	body := ui.Column(10, ui.Body(msg.Text("jobs.confirm-explain")))
	if warning := actions.BusyWarning(v.State, sessions...); warning != nil {
		body.Add(warning)
	}
	body.Add(ui.Panel(ui.Inset, ui.Body(strings.Join(names, "\n"))))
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
		unconfirmed.Message = msg.Join(" ", unconfirmed.Message, msg.WithValue("jobs.unconfirmed", i18n.Clip(msg.Join(", ", ids...), 120)))
	}
	return done, unconfirmed
}
