package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestAnEndingIsNamedAtOnceAndAfterTheSchedulerHasForgottenTheJob(t *testing.T) {
	causes := map[session.Code]func(*model.Job){}
	for _, ending := range []scheduler.Ending{scheduler.TimeLimit, scheduler.OutOfMemory, scheduler.Preempted, scheduler.NodeFailure, scheduler.Cancelled} {
		causes[session.Code(ending)] = func(j *model.Job) { j.End(ending) }
	}
	for code, exit := range map[session.Code]notebook.Exit{
		session.JupyterShutDown: notebook.ExitShutdown, session.JupyterCrashed: notebook.ExitCrash, session.JupyterKilled: notebook.ExitKilled,
	} {
		causes[code] = func(j *model.Job) { j.Exit(exit) }
	}
	simulateEach(t, causes, func(l *laptop, want session.Code, cause func(*model.Job)) {
		both := []session.Session{l.start("submit", "salloc", "time", "8h").Session, l.start("submit", "sbatch", "time", "8h").Session}
		away := l.otherComputer()
		away.quit()
		for _, s := range both {
			cause(l.site.Job(s.JobID))
		}
		named := func(computer *laptop) {
			for _, s := range both {
				l.Equal(want == session.JupyterShutDown, computer.awaitEnding(s.ID, want).Problem == nil)
				l.problem(errorOf(computer.broker.Open(l.ctx(), l.caller(), s.ID)), want)
			}
			computer.quit()
		}
		named(l)
		time.Sleep(3 * time.Hour)
		away.restart()
		named(away)
	})
}

func TestTheTimeLimitIsAnnouncedAt15And2MinutesAndTabsSaveBeforeIt(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.start().Session
		job := l.site.Job(s.JobID)
		job.SetLimit(17 * time.Minute)
		s = l.until(s.ID, "the new limit", func(s session.Session) bool { return time.Until(s.EndsAt) < 20*time.Minute })
		l.Empty(s.Alerts)
		l.WithinDuration(l.awaitAlert(s.ID, session.AlertTimeLow).EndsAt, time.Now().Add(15*time.Minute), 5*time.Second)
		time.Sleep(10 * time.Minute)
		s = l.awaitAlert(s.ID, session.AlertTimeCritical)
		l.WithinDuration(s.EndsAt, time.Now().Add(2*time.Minute), 5*time.Second)
		l.Len(s.Alerts, 1)
		l.Contains(s.Alerts[0].Message, "2 min")
		l.awaitEnding(s.ID, session.TimeLimit)
		l.Len(job.Saves(), 1)
		l.WithinDuration(s.EndsAt.Add(-25*time.Second), job.Saves()[0], 5*time.Second)
	})
}

func TestAnIdleNotebookIsOfferedStopThenWarnedAndItsEndIsNamed(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.start("idle-stop", "45m").Session
		job := l.site.Job(s.JobID)
		idle := func(d time.Duration) {
			job.Write(func(r *notebook.Report) { r.Status.Idle, r.Status.Busy = d, d == 0 })
		}
		idle(30 * time.Minute)
		l.awaitAlert(s.ID, session.AlertIdle)
		idle(0)
		l.until(s.ID, "a busy kernel and no alert", func(s session.Session) bool { return s.Busy && len(s.Alerts) == 0 })
		idle(40 * time.Minute)
		l.awaitAlert(s.ID, session.AlertIdleStopSoon)
		l.quit()
		job.Write(func(r *notebook.Report) {
			r.Notes = []notebook.Note{{Kind: notebook.NoteOutputKept, Subjects: []string{"a.kept.ipynb"}}}
		})
		job.Exit(notebook.ExitIdle)
		l.restart()
		s = l.awaitEnding(s.ID, session.IdleStopped)
		l.Contains(s.Status, "45 min")
		l.Contains(s.Alerts[0].Message, "a.kept.ipynb", "a note on the user's work outlasts the job")
		l.Zero(l.site.Count(model.Cancel))
	})
}

func TestASuspendedOrFrozenJupyterIsNotReadyAndKeepsItsJob(t *testing.T) {
	simulateEach(t, map[session.State]func(*model.Job) func(){
		session.Suspended: (*model.Job).Suspend, session.Unresponsive: (*model.Job).Freeze,
	}, func(l *laptop, state session.State, pause func(*model.Job) func()) {
		opened := l.start()
		id, job := opened.Session.ID, l.site.LastJob()
		resume := pause(job)
		l.await(id, state)
		l.restart()
		if time.Sleep(3 * time.Minute); state == session.Unresponsive {
			l.problem(l.awaitAlert(id, session.AlertUnresponsive).Problem, session.JupyterFrozen)
			l.problem(errorOf(l.broker.Open(l.ctx(), l.caller(), id)), session.JupyterFrozen)
		} else {
			l.problem(l.shell(id).wait(), session.ShellSuspended)
		}
		resume()
		l.Nil(l.await(id, session.Ready).Problem)
		l.Equal(opened.Session.JobID, l.get(opened.URL))
		pause(job)
		l.await(id, state)
		l.stop(id)
	})
}

func TestNothingIsForwardedOnceTheJobHasEnded(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		s, job := opened.Session, l.site.LastJob()

		// The job ends, and a stranger takes its port, while the laptop is away.
		restore := l.site.Outage()
		l.await(s.ID, session.Reconnecting)
		job.End(scheduler.Cancelled)
		stranger := l.site.Serve(s.Node, notebook.BindAll, job.Port(), "stranger")
		held := inBackground(func() string { return l.get(opened.URL) })
		restore()
		l.awaitEnding(s.ID, session.CancelledElsewhere)
		l.Contains(held(), "error: ")
		l.Zero(stranger.Requests())
		page := l.page(opened.URL)
		l.Contains(page, "cancelled from outside")
		l.NotContains(page, `"refresh"`)
		l.NoError(l.broker.Dismiss(l.ctx(), s.ID))
		l.False(l.ports.Listening(s.LocalPort))
	})
}

func (l *laptop) reserve(opens, closes time.Duration) {
	l.site.Set(func(r *model.Rules) {
		r.Reservations["class"] = model.Reservation{Start: time.Now().Add(opens), End: time.Now().Add(closes)}
	})
}

func TestAJobEndsWithItsReservationWhereverThatIsMoved(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.reserve(0, 10*time.Minute)
		ends := time.Now().Add(10 * time.Minute)
		s := l.awaitAlert(l.start("reservation", "class").Session.ID, session.AlertTimeLow)
		l.WithinDuration(ends, s.EndsAt, 2*time.Second)
		l.Contains(s.Alerts[0].Message, "reservation")
		l.True(s.LeavesReservation)
		l.reserve(0, 3*time.Minute)
		l.WithinDuration(ends.Add(-7*time.Minute), l.awaitAlert(s.ID, session.AlertTimeCritical).EndsAt, 10*time.Second)
		p := l.awaitEnding(s.ID, session.TimeLimit).Problem
		l.Equal("The reservation ended, and the job with it.", p.Message)
		l.Equal([]settings.Change{{"reservation": ""}}, offers(*p))
	})
}

func TestAStartBeforeItsReservationGivesTheDate(t *testing.T) {
	simulate(t, func(l *laptop) {
		begins := time.Now().Add(48 * time.Hour)
		l.reserve(48*time.Hour, 48*time.Hour+30*time.Minute)
		p := l.refused(session.ReservationLater, "reservation", "class")
		l.Contains(p.Message, i18n.Moment(begins))
		l.Equal([]session.Offer{{Label: "Start without the reservation", Change: settings.Change{"reservation": ""}}}, p.Offers)

		// A batch job is meant to wait.
		s, err := l.run(l.batch("reservation", "class").WithCommand([]string{"true"}))
		l.NoError(err)
		l.Contains(s.Estimate, i18n.Moment(begins))
		l.Contains(s.Estimate, i18n.Moment(begins.Add(30*time.Minute)))

		l.site.Set(func(r *model.Rules) { r.ExportedReservation = "class" })
		outside := l.startRequest()
		outside.Request, err = l.refused(session.ReservationLater).Offers[0].Change.Apply(outside.Request)
		l.NoError(err)
		l.NoError(errorOf(l.broker.Start(l.ctx(), l.caller(), outside)))
	})
}
