package gui

import (
	"strings"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// confirm cancels the jobs as they are now, so one that turns up while the question is open is spared.
func (v *jobs) confirm(chosen []session.Job) {
	var ids, names []string
	var sessions []session.ID
	for _, j := range chosen {
		if ids = append(ids, j.ID); len(names) < jobsNamed {
			names = append(names, join(dot, i18n.Clip(j.ID, 24), i18n.Clip(v.nameOf(j), 40), j.State.Label()))
		}
		if s, known := v.u.session(j.Session); known && s.JobID == j.ID {
			sessions = append(sessions, s.ID)
		}
	}
	if more := len(ids) - len(names); more > 0 {
		names = append(names, sayCount("jobs.and-more", more))
	}
	body := look.Column(10, look.Body(say("jobs.confirm-explain")))
	if warning := v.u.actions.busyWarning(sessions...); warning != nil {
		body.Add(warning)
	}
	body.Add(look.Panel(look.Well, look.Body(strings.Join(names, "\n"))))
	v.u.ask(sayCount("jobs.confirm-title", len(ids)), body, say("jobs.keep"),
		look.NewButton(sayCount("jobs.confirm", len(ids)), nil, func() { v.cancel(ids) }).Danger())
}

// cancel carries on when the page is left, and then tells of a failure in a dialog.
func (v *jobs) cancel(ids []string) {
	v.cancelling = true
	v.outcome.note(say("jobs.cancelling"))
	v.draw()
	var results []session.Cancellation
	v.u.background(func() (err error) {
		results, err = v.u.service.CancelJobs(v.u.ctx, v.u.caller(), v.cluster, ids)
		return err
	}, func(err error) {
		v.cancelling = false
		done, unconfirmed := tally(results)
		if err == nil && unconfirmed != nil {
			err = unconfirmed
		}
		switch {
		case v.ctx.Err() != nil || !v.u.window.shown:
			v.outcome.set()
			v.u.report(say("jobs.failed"), err)
		case err != nil:
			v.outcome.fail(err)
		case done == 0:
			v.outcome.note(say("jobs.needless"))
		default:
			v.outcome.note(sayCount("jobs.cancelled", done))
		}
		v.draw()
		v.renew()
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
		unconfirmed.Message = join(" ", unconfirmed.Message, sayOf("jobs.unconfirmed", i18n.Clip(join(", ", ids...), 120)))
	}
	return done, unconfirmed
}
