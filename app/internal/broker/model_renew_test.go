package broker_test

import (
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// renew asks for the same again where there are no changes.
func (l *laptop) renew(id session.ID, agree bool, changes ...string) (session.Session, error) {
	request := session.RenewRequest{Switch: agree}
	if changes != nil {
		request.Request = new(l.request(changes...))
	}
	return l.broker.Renew(l.ctx(), l.caller(), id, request)
}

func (l *laptop) cancelRenewal(id session.ID) error {
	return errorOf(l.broker.CancelRenewal(l.ctx(), l.caller(), id))
}

func TestARenewalWaitsForTheUsersYesAndKeepsTheLink(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		id, first := opened.Session.ID, opened.Session.JobID
		// A double click queues one successor.
		l.NoError(errorOf(l.renew(id, false)))
		l.NoError(errorOf(l.renew(id, false)))
		next := l.awaitAlert(id, session.AlertRenewalReady).Renewal.JobID
		time.Sleep(time.Minute)
		l.wantJobs(first, next)
		l.Equal(first, l.get(opened.URL))

		l.NoError(errorOf(l.renew(id, true)))
		l.wantJobs(next)
		l.Len(l.site.Job(first).Saves(), 1)
		l.Equal(next, l.get(opened.URL))
	})
}

func TestAQueuedSuccessorTakesOverWhenTheOldJobEnds(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		id, first, release := opened.Session.ID, opened.Session.JobID, l.hold()
		s, err := l.renew(id, false)
		l.NoError(err)
		long := strings.Repeat("a line\n", model.OutputPart)
		l.site.Job(first).Print(long)
		l.site.Job(first).End(scheduler.Cancelled)
		l.await(id, session.Queued)
		release()
		l.await(id, session.Ready)
		l.Equal(s.Renewal.JobID, l.get(opened.URL))
		l.Equal("job "+first+" began\n"+long+"job "+s.Renewal.JobID+" began\n", l.printed(id))
		l.stop(id)
	})
}

func TestARenewalWithAnotherRequestIsCheckedCancelledAndTakenUpElsewhere(t *testing.T) {
	simulate(t, func(l *laptop) {
		first := l.start().Session
		id := first.ID
		l.NotEmpty(l.problem(errorOf(l.renew(id, true, "mem", "900000G")), "refused-size").Offers)
		l.problem(errorOf(l.renew(id, true, "requirements", "absent.txt")), session.RequirementsUnread)
		l.wantJobs(first.JobID)

		release := l.hold()
		for _, cancel := range []func(string){
			func(string) { l.NoError(l.cancelRenewal(id)) }, func(job string) { l.cancel([]string{job}, session.CancelDone) },
		} {
			s, err := l.renew(id, false, "gpus", "1")
			l.NoError(err)
			l.Equal("gpu", s.Renewal.Request.Partition)
			l.NoError(errorOf(l.renew(id, false, "gpus", "1")))
			l.problem(errorOf(l.renew(id, false, "time", "2h")), session.RenewalExists)
			cancel(s.Renewal.JobID)
			l.wantJobs(first.JobID)
			s = l.session(id)
			l.True(s.State == session.Ready && s.Renewal == nil && s.Alerts == nil, "%+v", s)
		}
		l.problem(l.cancelRenewal(id), session.NoRenewal)

		release()
		l.site.Set(func(r *model.Rules) { r.CutAfter = model.Estimate })
		s, err := l.renew(id, true, "time", "2h", "mem", "1500M")
		l.NoError(err)
		l.quit()
		l.wantJobs(s.JobID)
		l.Equal(l.request("time", "2h", "mem", "1500M"), l.site.Job(s.JobID).Request)
		other := l.otherComputer()
		l.Equal(s.Request, other.open(id).Session.Request)
		other.stop(id)
	})
}

func TestAFailedRenewalKeepsTheNotebookAndStopEndsBothJobs(t *testing.T) {
	simulate(t, func(l *laptop) {
		first := l.start().Session
		l.site.Set(func(r *model.Rules) { r.RefuseJobs = "One job each, please" })
		l.Contains(l.problem(errorOf(l.renew(first.ID, true)), "refused-other").Detail, "One job each")
		s := l.awaitAlert(first.ID, session.AlertRenewalFailed)
		l.Equal([]any{session.Ready, first.JobID}, []any{s.State, s.JobID})

		l.site.Set(func(r *model.Rules) { r.RefuseJobs = "" })
		l.hold()
		s, err := l.renew(first.ID, false)
		l.NoError(err)
		l.wantJobs(first.JobID, s.Renewal.JobID)
		l.stop(first.ID)
		l.problem(errorOf(l.renew(first.ID, false)), session.NotRenewable)
		l.wantJobs()
	})
}

func TestTheCancelOfARenewalOutlivesItsCall(t *testing.T) {
	simulateEach(t, map[string]func(*laptop) func(){
		"an outage": func(l *laptop) func() { return l.site.Outage() },
		"a controller that is down": func(l *laptop) func() {
			l.site.Set(func(r *model.Rules) { r.ControllerDown = true })
			return func() { l.site.Set(func(r *model.Rules) { r.ControllerDown = false }) }
		},
	}, func(l *laptop, _ string, strike func(*laptop) func()) {
		first := l.start().Session
		l.hold()
		l.NoError(errorOf(l.renew(first.ID, false)))
		mend := strike(l)
		l.problem(l.cancelRenewal(first.ID), session.RenewalUnconfirmed)
		l.restart()
		mend()
		l.eventually("the renewal to end", func() bool { return len(l.site.Live()) == 1 })
		l.wantJobs(first.JobID)
	})
}

func TestCancellingOnlyTheCurrentJobLeavesTheSessionToItsRenewal(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		s, err := l.renew(opened.Session.ID, false)
		l.NoError(err)
		l.cancel([]string{s.JobID}, session.CancelDone)
		l.Len(l.site.Job(s.JobID).Saves(), 1)
		l.Equal(s.Renewal.JobID, l.get(opened.URL))
	})
}
