package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
)

func (l *laptop) tryStop(id session.ID) error { return errorOf(l.broker.Stop(l.ctx(), l.caller(), id)) }

func TestAnUndeliveredStopSaysSoAndOutlivesARestart(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		s := l.queued()
		l.problem(l.broker.Dismiss(l.ctx(), s.ID), session.StillLive)
		restore := l.site.Outage()
		l.await(s.ID, session.NeedsSignIn)
		l.problem(l.tryStop(s.ID), session.StopUndelivered)
		restore()
		l.student.answers(dismissPrompt)
		l.problem(l.tryStop(s.ID), session.SignInCancelled)

		l.restart()
		s = l.session(s.ID)
		l.Equal("Still running: sign in to stop it.", s.Status)
		l.True(s.StopWanted)
		l.wantJobs(s.JobID)
		l.student.answers(nil)
		l.signIn()
		l.awaitEnding(s.ID, session.Stopped)
	})
}

func TestAStopThatWasDismissedIsStillDelivered(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.queued()
		restore := l.site.Outage()
		l.await(s.ID, session.Reconnecting)
		l.problem(l.tryStop(s.ID), session.StopUnconfirmed)
		l.NoError(l.broker.Dismiss(l.ctx(), s.ID))
		l.restart()
		l.Empty(l.snapshot().Sessions)
		restore()
		l.awaitClosedFolder(s.ID)
		l.wantJobs()
		l.eventually("the store to drop it", func() bool { return l.broker.Dismiss(l.ctx(), s.ID) != nil })
	})
}

func TestAStopIsDoneOnlyOnTheSchedulersWord(t *testing.T) {
	simulate(t, func(l *laptop) {
		kept, stopped := l.start(), l.start().Session
		l.site.Set(func(r *model.Rules) { r.ControllerDown = true })
		l.problem(l.tryStop(stopped.ID), session.StopUnconfirmed)
		s := l.session(stopped.ID)
		l.Equal(session.Stopping, s.State)
		l.problem(s.Problem, session.SchedulerDown)
		l.Equal(kept.Session.JobID, l.get(kept.URL))

		// It then takes cancels and does nothing.
		l.site.Set(func(r *model.Rules) { r.ControllerDown, r.IgnoreCancels = false, true })
		l.problem(l.tryStop(stopped.ID), session.StopUnconfirmed)
		l.site.Set(func(r *model.Rules) { r.IgnoreCancels = false })
		l.Equal(session.Stopped, l.await(stopped.ID, session.Ended).Ending)
		l.wantJobs(kept.Session.JobID)
		l.Equal(session.Ready, l.session(kept.Session.ID).State)
	})
}

func TestTabsSaveBeforeAStopButCannotPutItOffForEver(t *testing.T) {
	simulateEach(t, map[string]time.Duration{"they answer": 10 * time.Second, "they never answer": time.Hour}, func(l *laptop, _ string, takes time.Duration) {
		l.site.Set(func(r *model.Rules) { r.SaveTakes = takes })
		s, began := l.start().Session, time.Now()
		l.stop(s.ID)
		l.InDelta(min(takes, 20*time.Second), time.Since(began), float64(5*time.Second))
		l.Equal(takes < time.Minute, len(l.site.Job(s.JobID).Saves()) == 1)
	})
}

func TestAStopOutlastsALaptopThatGoesDuringTheSave(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.SaveTakes = 10 * time.Second })
		id := l.start().Session.ID
		l.requestStop(id)
		time.Sleep(time.Second)
		l.quit()
		l.eventually("the job to end itself", func() bool { return len(l.site.Live()) == 0 })
		l.Zero(l.site.Count(model.Cancel))
		l.restart()
		l.awaitEnding(id, session.Stopped)
	})
}

func TestAnEndingIsListedForADayAndItsFolderKeptForAWeek(t *testing.T) {
	simulate(t, func(l *laptop) {
		old, live := l.start().Session, l.queued()
		l.stop(old.ID)
		l.awaitClosedFolder(old.ID)
		after := func(d time.Duration) (listed, hasFolder bool) {
			l.quit()
			time.Sleep(d)
			l.restart()
			l.signIn()
			hasFolder, _ = l.site.HasFolder(string(old.ID))
			return l.session(old.ID).ID != "", hasFolder
		}
		for _, c := range []struct {
			hours             int
			listed, hasFolder bool
		}{{23, true, true}, {2, false, true}, {6 * 24, false, false}} {
			listed, hasFolder := after(time.Duration(c.hours) * time.Hour)
			l.Equal([]bool{c.listed, c.hasFolder}, []bool{listed, hasFolder})
		}
		l.Equal(session.Queued, l.session(live.ID).State, "a queued job never times out")
	})
}

func TestCallsOnAnUnknownSessionOrABadClusterDialNothing(t *testing.T) {
	simulate(t, func(l *laptop) {
		b, ctx, c := l.broker, l.ctx(), l.caller()
		for _, err := range []error{
			errorOf(b.Open(ctx, c, "nosuch")), errorOf(b.Stop(ctx, c, "nosuch")), b.Dismiss(ctx, "nosuch"), errorOf(b.Logs(ctx, c, "nosuch", 0)),
			errorOf(b.History(ctx, c, "nosuch")), errorOf(b.Renew(ctx, c, "nosuch", session.RenewRequest{})), errorOf(b.CancelRenewal(ctx, c, "nosuch")),
			errorOf(b.Usage(ctx, c, "nosuch", session.Thorough)), errorOf(b.Forward(ctx, c, "nosuch", 80)), b.StopForward(ctx, "nosuch", 80), l.shell("nosuch").wait(),
		} {
			l.problem(err, session.UnknownSession)
		}
		l.cluster.Host = "-two words"
		for _, err := range []error{
			errorOf(l.try()), b.SignIn(ctx, c, l.cluster), errorOf(b.Check(ctx, c, l.cluster)), errorOf(b.Attach(ctx, c, l.cluster, "")),
			errorOf(b.Survey(ctx, c, l.cluster, session.Thorough)), errorOf(b.Preview(ctx, l.startRequest())), errorOf(b.Export(ctx, c, l.startRequest(), nil)),
			errorOf(b.Jobs(ctx, c, l.cluster, session.JobQuery{})), errorOf(b.CancelJobs(ctx, c, l.cluster, nil)), errorOf(b.Proxy(ctx, c, l.cluster, 0)),
			errorOf(b.Space(ctx, c, l.cluster, false)), errorOf(l.run(l.batch().WithCommand([]string{"true"}))),
		} {
			l.problem(err, session.BadRequest)
		}
		l.Zero(l.site.Count(model.Dial))
	})
}
