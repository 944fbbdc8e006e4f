package broker_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/broker/testdata/sshclient"
	"nbferry/app/internal/session"
)

func (l *laptop) ssh(alias session.SSHAlias) sshclient.Client {
	c, err := sshclient.Dial(l.ctx(), l.broker, alias)
	l.NoError(err)
	return c
}

// leadsTo is the id of the job that a command of the client's runs in.
func (l *laptop) leadsTo(c sshclient.Client) string {
	out, err := c.Run("true")
	l.ErrorContains(err, "status 7", out)
	return strings.TrimSuffix(out, "$ ")
}

// sshFails checks that a client is turned away at once.
func (l *laptop) sshFails(alias session.SSHAlias, want session.Code) {
	began := time.Now()
	l.problem(errorOf(sshclient.Dial(l.ctx(), l.broker, alias)), want)
	l.Zero(time.Since(began))
}

func (l *laptop) startProfile(name string) session.Session {
	r := l.startRequest()
	r.Profile = name
	opened, err := l.broker.Start(l.ctx(), l.caller(), r)
	l.NoError(err)
	return opened.Session
}

func TestAProfilesAliasFollowsItsJobsAndSubmitsNone(t *testing.T) {
	simulate(t, func(l *laptop) {
		alias := session.ProfileAlias("thesis")
		l.sshFails(alias, session.SSHNoJob)
		l.Zero(l.site.Count(model.SignIn))

		first, second := l.startProfile("Thesis"), l.startProfile("Thesis")
		c := l.ssh(alias)
		l.Equal([]string{first.JobID, second.JobID}, []string{l.leadsTo(c), l.leadsTo(l.ssh(second.ID.Alias()))})

		renewed, err := l.renew(first.ID, true)
		l.NoError(err)
		l.problem(<-c.Ended, session.ShellTooLate)
		c = l.ssh(alias)
		l.Equal(renewed.JobID, l.leadsTo(c))
		l.NoError(c.Close())
		l.NoError(<-c.Ended)

		l.stop(first.ID)
		l.Equal(second.JobID, l.leadsTo(l.ssh(alias)))
		l.stop(second.ID)
		l.sshFails(alias, session.SSHNoJob)
		l.sshFails(second.ID.Alias(), session.ShellTooLate)
		l.wantJobs()
	})
}

func TestSSHIsRefusedUntilTheJobIsSetUpAndEnterWaitsForThat(t *testing.T) {
	simulateEach(t, map[session.State]bool{session.Queued: true, session.Starting: true}, func(l *laptop, state session.State, _ bool) {
		id, goOn := l.holdAt(state)
		l.sshFails(id.Alias(), session.SSHNotReady)
		entered := inBackground(func() error { return errorOf(l.broker.Enter(l.ctx(), l.caller(), id)) })
		time.Sleep(time.Minute)
		goOn()
		l.NoError(entered())
		l.Equal(l.session(id).JobID, l.leadsTo(l.ssh(id.Alias())))

		l.stop(id)
		l.problem(errorOf(l.broker.Enter(l.ctx(), l.caller(), id)), session.ShellTooLate)
	})
}

func TestAnEditorsRetriesNeverSignIn(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		s := l.start().Session
		c := l.ssh(s.ID.Alias())
		l.site.Reset()
		l.await(s.ID, session.NeedsSignIn)
		for range 100 {
			l.sshFails(s.ID.Alias(), session.SSHOffline)
			time.Sleep(time.Second)
		}
		out, err := c.Run("true")
		l.ErrorContains(err, "status 255")
		l.Contains(out, "not connected")
		l.Equal(1, l.site.Count(model.SignIn))

		// A client that has stayed goes on once the user has signed in.
		l.NoError(errorOf(l.broker.Enter(l.ctx(), l.caller(), s.ID)))
		l.Equal(s.JobID, l.leadsTo(c))
		l.Equal(2, l.site.Count(model.SignIn))
	})
}

func TestSSHWaitsForAConnectionThatComesBackByItself(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.start().Session
		time.Sleep(time.Minute)
		l.site.Reset()
		l.await(s.ID, session.Reconnecting)
		l.Equal(s.JobID, l.leadsTo(l.ssh(s.ID.Alias())))
	})
}

func TestANodeThatRefusesTheUserIsAskedOnceHoweverOftenAnEditorRetries(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.runs("sleep 1000")
		l.await(s.ID, session.Running)
		l.site.Set(func(r *model.Rules) { r.Firewall, r.NoNodeSSH = model.Rejects, true })
		for range 5 {
			out, _ := l.ssh(s.ID.Alias()).Run("true")
			l.Contains(out, "cannot get into the job")
		}
		l.Equal(1, l.site.Count(model.NodeSSH))

		l.site.Set(func(r *model.Rules) { r.NoNodeSSH = false })
		l.NoError(errorOf(l.broker.Enter(l.ctx(), l.caller(), s.ID)))
		l.Equal(s.JobID, l.leadsTo(l.ssh(s.ID.Alias())))
		l.stop(s.ID)
		l.eventually("the node to be left", func() bool { return l.site.NodeRoutes() == 0 })
	})
}

func TestSSHServesOnlyWhatItShould(t *testing.T) {
	simulate(t, func(l *laptop) {
		c := l.ssh(l.start().Session.ID.Alias())
		l.Error(errorOf(c.Listen("tcp", "127.0.0.1:8000")))
		l.ErrorContains(errorOf(c.Dial("tcp", "127.0.0.1:6006")), "nothing listens")
		l.ErrorContains(errorOf(c.Dial("tcp", "127.0.0.1:0")), "no address")
		_, _, err := c.OpenChannel("x11", nil)
		l.Error(err)

		shell, err := c.NewSession()
		l.NoError(err)
		l.Error(shell.Setenv("LD_PRELOAD", "x"))
		l.Error(shell.RequestSubsystem("other"))
		// Sizes that nothing takes yet must not stall the connection.
		for range 100 {
			l.NoError(shell.WindowChange(24, 80))
		}
		out, err := shell.StdoutPipe()
		l.NoError(err)
		l.NoError(shell.Shell())
		printed, err := io.ReadAll(out)
		l.NoError(err)
		l.Equal(l.site.LastJob().ID()+"$ ", string(printed))
	})
}

func TestASiteThatForbidsEditorsRefusesSSHWithItsRule(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.runs("sleep 1000")
		l.cluster.Site = "edge-nd1"
		l.NoError(l.broker.SignIn(l.ctx(), l.caller(), l.cluster))
		l.sshFails(s.ID.Alias(), session.NoEditors)
		l.Contains(l.problem(errorOf(l.broker.Enter(l.ctx(), l.caller(), s.ID)), session.NoEditors).Detail, "interactive services are forbidden")
	})
}
