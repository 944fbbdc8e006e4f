package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

func TestASecondComputerFindsSessionsAndItsStopIsSeenOnTheFirst(t *testing.T) {
	simulateEach(t, map[string]string{"the same login node": "login.cluster.test", "another": "login2.cluster.test"}, func(l *laptop, _, host string) {
		over := l.start().Session
		l.stop(over.ID)
		l.awaitClosedFolder(over.ID)
		ready, queued := l.start(), l.queued()

		other := newLaptop(l.T, l.site)
		other.cluster.Host = host
		other.signIn()
		found := other.snapshot().Sessions
		l.Len(found, 2)
		l.Equal([]any{session.Queued, queued.JobID, session.Ready}, []any{found[0].State, found[0].JobID, found[1].State})
		l.Equal(ready.Session.JobID, other.get(ready.URL))
		other.stop(ready.Session.ID)
		other.stop(queued.ID)
		l.awaitEnding(ready.Session.ID, session.Stopped)
		l.awaitEnding(queued.ID, session.Stopped)
	})
}

func TestAFolderOfAnotherClusterThatSharesTheHomeIsLeftAlone(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.start().Session
		l.quit()
		// This scheduler does not list the job, which is all that can be seen of another cluster's.
		l.site.LastJob().End(scheduler.NodeFailure)
		time.Sleep(10 * time.Minute)
		l.cluster.Host = "elsewhere.cluster.test"
		l.Empty(l.otherComputer().snapshot().Sessions)
		_, closed := l.site.HasFolder(string(s.ID))
		l.False(closed)
	})
}

func TestSessionsFollowTheirClusterToAnotherLoginNode(t *testing.T) {
	simulate(t, func(l *laptop) {
		ready, queued := l.start(), l.queued()
		l.site.Set(func(r *model.Rules) { r.Refusals[l.cluster.Host] = &tunnel.Error{Kind: tunnel.Unreachable} })
		l.site.Reset()
		l.await(queued.ID, session.Reconnecting)

		l.cluster.Host = "login2.cluster.test"
		l.stop(queued.ID)
		l.await(ready.Session.ID, session.Ready)
		l.restart()
		l.Equal(ready.Session.JobID, l.get(ready.URL))
		l.stop(ready.Session.ID)
	})
}

func TestAProfileKeepsItsLinkAfterAnEndingThatNobodySaw(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		first := l.start()
		l.quit()
		l.site.LastJob().End(scheduler.Cancelled)
		time.Sleep(time.Hour)
		l.restart()
		l.await(first.Session.ID, session.NeedsSignIn)
		second := l.start()
		l.Equal(first.URL, second.URL)
		l.Equal(second.Session.JobID, l.get(first.URL))

		// With the earlier folder gone, there is no token to keep.
		l.stop(second.Session.ID)
		l.awaitClosedFolder(second.Session.ID)
		l.site.RemoveFolder(string(second.Session.ID))
		third := l.start()
		l.Equal(first.Session.LocalPort, third.Session.LocalPort)
		l.NotEqual(first.URL, third.URL)
	})
}

func TestAStartWaitsForTheLinkOfASessionWhoseTabsAreSaving(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.SaveTakes = time.Hour })
		first := l.start()
		l.requestStop(first.Session.ID)
		second := l.start()
		l.Equal(first.URL, second.URL)
		l.stop(second.Session.ID)
	})
}

func TestALinkPassesBetweenComputersUntilANewOneIsAskedFor(t *testing.T) {
	simulate(t, func(l *laptop) {
		first := l.start()
		other := l.otherComputer()
		l.stop(first.Session.ID)
		other.awaitEnding(first.Session.ID, session.Stopped)
		second := other.start()
		l.signIn()
		l.Equal(second.Session.JobID, l.get(first.URL))
		l.stop(second.Session.ID)
		other.awaitEnding(second.Session.ID, session.Stopped)

		request := l.startRequest()
		request.NewLink = true
		fresh, err := l.broker.Start(l.ctx(), l.caller(), request)
		l.NoError(err)
		l.Equal(first.Session.LocalPort, fresh.Session.LocalPort)
		l.NotEqual(tokenOf(first), tokenOf(fresh))
		l.stop(fresh.Session.ID)
		l.NotEqual(tokenOf(first), tokenOf(other.start()))
	})
}

func (l *laptop) attach(pasted string) (session.Opened, error) {
	return l.broker.Attach(l.ctx(), l.caller(), l.cluster, pasted)
}

func TestAnAttachedJupyterIsOnlyEverDetached(t *testing.T) {
	simulate(t, func(l *laptop) {
		job, url := l.site.ByHand()
		opened, err := l.attach("Or copy and paste one of these URLs:\n    " + url + "\n")
		l.NoError(err)
		id := opened.Session.ID
		l.True(opened.Session.Attached)
		l.Equal(job.ID(), l.get(opened.URL))
		again, err := l.attach("  " + url + "\r\n")
		l.NoError(err)
		l.Equal(opened.URL, again.URL)
		l.restart()
		l.Equal(opened.URL, l.open(id).URL)
		l.problem(l.shell(id).wait(), session.ShellAttached)
		l.problem(errorOf(l.renew(id, false)), session.NotRenewable)
		l.problem(errorOf(l.broker.Usage(l.ctx(), l.caller(), id, session.Thorough)), session.NeverMeasured)

		l.site.Serve("c1", notebook.BindAll, 6006, "beside")
		f, other := l.forward(id, 6006, session.ForwardListening), l.otherComputer()
		l.Equal(job.ID(), other.get(opened.URL))
		l.NoError(l.tryStop(id))
		l.Equal(session.Detached, l.session(id).Ending)
		l.Equal(session.Detached, other.await(id, session.Ended).Ending)
		l.False(l.ports.Listening(f.LocalPort))
		l.wantJobs(job.ID())

		l.problem(errorOf(l.attach(url+"0")), session.AttachRefused)
		opened, err = l.attach(url)
		l.NoError(err)
		job.End(scheduler.Cancelled)
		l.awaitEnding(opened.Session.ID, session.AttachedGone)
		l.problem(errorOf(l.attach(url)), session.AttachSilent)
		l.Zero(l.site.Count(model.Cancel))
	})
}

func TestAJupyterThatIgnoresItsTokenIsNotAttached(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Unguarded = true })
		_, url := l.site.ByHand()
		l.problem(errorOf(l.attach(url)), session.AttachNoToken)
		l.problem(errorOf(l.attach("Submitted batch job 7")), session.AttachNoURL)
		l.Empty(l.snapshot().Sessions)
	})
}
