package broker_test

import (
	"context"
	"testing"
	"time"

	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// waitsForUser checks that nothing is dialled for a session that needs a sign-in, even by the next broker.
func (l *laptop) waitsForUser(id session.ID) {
	l.Helper()
	l.awaitAlert(id, session.AlertSignIn)
	before := l.site.Count(model.Dial, model.Push, model.Rejected)
	time.Sleep(2 * time.Minute)
	l.restart()
	time.Sleep(2 * time.Minute)
	l.Equal(session.NeedsSignIn, l.session(id).State)
	l.Equal(before, l.site.Count(model.Dial, model.Push, model.Rejected), "dialled with nobody there")
}

func TestNothingIsDialledUnattendedAfterASignInThatNeededAPerson(t *testing.T) {
	simulateEach(t, map[string]func(*model.Rules){
		"a code": secondFactor, "a push": func(r *model.Rules) { r.Push = true }, "a push for the shell": func(r *model.Rules) { r.PushForShell = true },
	}, func(l *laptop, name string, rules func(*model.Rules)) {
		l.site.Set(func(r *model.Rules) { r.Password = password })
		l.site.Set(rules)
		opened := l.start()
		for range 2 {
			l.site.Reset()
			l.waitsForUser(opened.Session.ID)
			l.Contains(l.page(opened.URL), "This page then reloads by itself.")
			l.Equal(opened.URL, l.open(opened.Session.ID).URL)
		}
		l.Equal(3, l.site.Count(model.Dial))
		l.Equal(3, l.student.asked()-1+l.site.Count(model.Push), "the password is asked for once, and the %s at each sign-in", name)
	})
}

func TestAnUnattendedCallDialsOnlyWhereThatNeedsNobody(t *testing.T) {
	simulateEach(t, map[string]bool{"a saved password": false, "a push": true}, func(l *laptop, _ string, push bool) {
		l.site.Set(func(r *model.Rules) { r.Password, r.Push = password, push })
		unattended := func() error {
			caller := l.caller()
			caller.Unattended = true
			return l.broker.SignIn(l.ctx(), caller, l.cluster)
		}
		l.problem(unattended(), session.SignInNeeded)
		l.Zero(l.site.Count(model.Dial))
		l.signIn()
		l.NoError(unattended(), "the connection that is there is used")

		time.Sleep(time.Minute)
		l.restart()
		if err := unattended(); push {
			l.problem(err, session.SignInNeeded)
			l.Equal([]int{1, 1}, []int{l.site.Count(model.Dial), l.site.Count(model.Push)})
		} else {
			l.NoError(err)
			l.Equal([]int{2, 1}, []int{l.site.Count(model.Dial), l.student.asked()})
		}
	})
}

func TestASignInThatTheFirstReleaseJudgedSendsNoPush(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Password, r.Push = password, true })
		id := l.queued().ID
		l.quit()
		kept, _, err := store.Open(l.config.StateDir, func(error) {})
		l.NoError(err)
		kept.Remember(l.ctx(), store.KeyOf(l.cluster), func(m *store.ClusterMemory) { m.Unattended, m.PushChecked = true, false })
		kept.Close()
		l.restart()
		l.waitsForUser(id)
		l.Equal([]int{2, 1}, []int{l.site.Count(model.Dial), l.site.Count(model.Push)})
	})
}

func TestAJumpHostThatPushedIsNotDialledAgainThoughTheLoginNodeWasDown(t *testing.T) {
	simulate(t, func(l *laptop) {
		id := l.queued().ID
		l.site.Set(func(r *model.Rules) { r.Refusals[""] = &tunnel.Error{Kind: tunnel.Unreachable, Attended: true} })
		l.site.Reset()
		l.waitsForUser(id)
		l.Equal(2, l.site.Count(model.Dial))
	})
}

func TestAPushThatIsMissedFailsTheCallAndIsNotRepeated(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.PushForShell, r.PushMissed = true, true })
		l.refused(session.Code(tunnel.NoShell))
		time.Sleep(time.Minute)
		l.Equal(1, l.site.Count(model.Push))
	})
}

func TestASavedPasswordReconnectsUntilItIsRejectedOnce(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Password = password })
		id := l.queued().ID
		l.site.Reset()
		l.eventually("a new sign-in", func() bool { return l.site.Count(model.SignIn) == 2 })
		l.await(id, session.Queued)
		l.Equal(1, l.student.asked())
		l.NotContains(l.stored()+l.log.String(), password)

		l.site.Set(func(r *model.Rules) { r.Password = "changed" })
		l.site.Reset()
		l.waitsForUser(id)
		l.student.answers(func(context.Context) (tunnel.Answer, error) { return tunnel.Answer{Text: "changed"}, nil })
		l.stop(id)
		l.Equal(1, l.site.Count(model.Rejected))
	})
}

func TestStartsThatWaitOnOneSignInShareItsFailure(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Password = "another" })
		start := func() error { return errorOf(l.try()) }
		first, second := inBackground(start), inBackground(start)
		l.problem(first(), "denied")
		l.problem(second(), "denied")
		l.Equal(1, l.student.asked())
	})
}

func TestAControlMasterThatHasEndedIsNotReplacedUnasked(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Master = true })
		opened := l.start()
		l.restart()
		l.await(opened.Session.ID, session.Ready)
		l.site.Set(func(r *model.Rules) { r.Master = false })
		l.site.Reset()
		l.waitsForUser(opened.Session.ID)
		l.Zero(l.site.Count(model.Dial))
		l.Equal(opened.Session.JobID, l.get(l.open(opened.Session.ID).URL))
	})
}

func TestAServerThatHangsUpIsDialledEverLessOften(t *testing.T) {
	simulateEach(t, map[tunnel.Kind][2]int{tunnel.Unreachable: {100, 130}, tunnel.Closed: {5, 12}}, func(l *laptop, kind tunnel.Kind, dials [2]int) {
		id := l.queued().ID
		l.site.Set(func(r *model.Rules) { r.Refusals[""] = &tunnel.Error{Kind: kind} })
		l.site.Reset()
		time.Sleep(5 * time.Minute)
		l.GreaterOrEqual(l.site.Count(model.Dial), dials[0])
		l.LessOrEqual(l.site.Count(model.Dial), dials[1])
		l.problem(l.session(id).Problem, session.Code(kind))
		l.site.Set(func(r *model.Rules) { clear(r.Refusals) })
		l.await(id, session.Queued)
	})
}

// The end of a simulation fails if a goroutine or a sign-in is left.
func TestTwoHundredReconnectsKeepOneSignIn(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		for range 200 {
			time.Sleep(5 * time.Second)
			l.site.Reset()
			l.await(opened.Session.ID, session.Reconnecting)
			l.Equal(opened.Session.JobID, l.get(opened.URL))
			l.await(opened.Session.ID, session.Ready)
		}
		l.Equal([]int{201, 1, 1}, []int{l.site.Count(model.SignIn), l.site.Connections(), l.site.Count(model.Submit)})
	})
}

func (l *laptop) check() map[session.StepName]session.CheckStep {
	l.Helper()
	report, err := l.broker.Check(l.ctx(), l.caller(), l.cluster)
	l.NoError(err)
	l.Len(report.Steps, 9)
	steps := map[session.StepName]session.CheckStep{}
	for _, step := range report.Steps {
		steps[step.Name] = step
	}
	return steps
}

func TestTheDoctorGoesOnAfterAFaultThatIsNotTheSignIns(t *testing.T) {
	simulate(t, func(l *laptop) {
		for _, step := range l.check() {
			l.Equal(session.Passed, step.Outcome, step.Name)
		}
		l.Contains(l.check()[session.CheckHostKey].Found, model.Fingerprint)
		l.site.Set(func(r *model.Rules) {
			r.ControllerDown, r.NoForwarding, r.NoPython, r.Disk = true, true, true, notebook.FreeSpace{FreeBytes: 1 << 20}
		})
		steps := l.check()
		for name, want := range map[session.StepName]session.Code{
			session.CheckScheduler: session.SchedulerDown, session.CheckForwarding: "forwarding-off", session.CheckFolder: session.ClusterDiskLow, session.CheckPython: session.PythonMissing,
		} {
			l.problem(steps[name].Problem, want)
		}
		l.Equal(session.Warned, steps[session.CheckPython].Outcome)
		l.Equal(1, l.site.Count(model.SignIn))
	})
}

func TestAFailedSignInIsBlamedOnItsStep(t *testing.T) {
	simulateEach(t, map[tunnel.Kind]session.StepName{
		tunnel.HostUnknown: session.CheckName, tunnel.Closed: session.CheckPort, tunnel.HostKeyChanged: session.CheckHostKey, tunnel.Denied: session.CheckSignIn,
	}, func(l *laptop, kind tunnel.Kind, blamed session.StepName) {
		l.cluster.Site = "rorqual"
		l.site.Set(func(r *model.Rules) { r.Refusals[""] = &tunnel.Error{Kind: kind, Detail: "Down for maintenance"} })
		p := l.refused(session.Code(kind))
		l.Contains(p.Message, l.cluster.Host)
		l.Contains(p.Detail, "maintenance")
		l.Equal(kind == tunnel.Closed || kind == tunnel.HostUnknown, p.Link == "https://status.alliancecan.ca")
		report, err := l.broker.Check(l.ctx(), l.caller(), l.cluster)
		l.NoError(err)
		want := session.Passed
		for _, step := range report.Steps {
			if step.Name == blamed {
				want = session.Skipped
				l.problem(step.Problem, session.Code(kind))
			} else {
				l.Equal(want, step.Outcome, step.Name)
			}
		}
	})
}

func TestAClusterIsNotForgottenWhileASessionIsLive(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Password = password })
		id, twin := l.queued().ID, l.cluster
		twin.Name = "twin"
		forget := func(cluster settings.Cluster, keep ...settings.Cluster) error {
			return l.broker.ForgetCluster(l.ctx(), l.caller(), cluster, keep)
		}
		secrets := func() []tunnel.SecretName {
			names, err := l.broker.Secrets(l.ctx())
			l.NoError(err)
			return names
		}
		l.problem(forget(l.cluster), session.ClusterInUse)
		l.Len(secrets(), 1)
		l.stop(id)
		l.NoError(forget(l.cluster, twin))
		l.Len(secrets(), 1, "a twin shares the password")
		l.Empty(l.snapshot().Sessions)
		l.eventually("the sign-out", func() bool { return l.site.Connections() == 0 })
		l.NoError(forget(twin))
		l.Empty(secrets())

		l.signIn()
		l.NoError(l.broker.ForgetSecret(l.ctx(), secrets()[0]))
		l.Empty(secrets())
	})
}

func TestAClusterThatIsOutOfReachCanBeForgottenOnceItsJobsTimeIsUp(t *testing.T) {
	simulate(t, func(l *laptop) {
		id := l.start("time", "5m").Session.ID
		l.site.Outage()
		l.await(id, session.Reconnecting)
		l.problem(l.broker.ForgetCluster(l.ctx(), l.caller(), l.cluster, nil), session.ClusterInUse)
		l.quit()
		time.Sleep(6 * time.Minute)
		l.restart()
		l.NoError(l.broker.ForgetCluster(l.ctx(), l.caller(), l.cluster, nil))
		l.restart()
		l.Empty(l.snapshot().Sessions)
	})
}

func TestACallSignsInAgainOnlyWhileItsUserIsSureToBeThere(t *testing.T) {
	simulateEach(t, map[string]time.Duration{"at once": 5 * time.Second, "later": time.Minute}, func(l *laptop, _ string, after time.Duration) {
		l.site.Set(secondFactor)
		id, goOn := l.holdAt(session.Queued)
		opened := inBackground(func() error { return errorOf(l.broker.Open(l.ctx(), l.caller(), id)) })
		time.Sleep(after)
		l.site.Reset()
		if goOn(); after < time.Minute {
			l.NoError(opened())
		} else {
			l.problem(opened(), session.SignInNeeded)
			l.Equal(1, l.site.Count(model.Dial))
		}
	})
}
