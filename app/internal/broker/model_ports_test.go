package broker_test

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/scheduler"
)

func TestFirewalledNodesAreReachedBySSHAndThatIsRememberedUntilItFails(t *testing.T) {
	simulateEach(t, map[model.Firewall]bool{model.Drops: true, model.Rejects: true}, func(l *laptop, firewall model.Firewall, _ bool) {
		l.site.Set(func(r *model.Rules) { r.Firewall = firewall })
		began, first := time.Now(), l.start()
		l.Less(time.Since(began), 10*time.Second)
		l.Equal(first.Session.JobID, l.get(first.URL))
		l.Equal(notebook.BindAll, l.site.LastJob().Bind)
		l.stop(first.Session.ID)
		l.eventually("the node to be left", func() bool { return l.site.NodeRoutes() == 0 })

		l.restart()
		second := l.start("partition", "gpu")
		l.Equal(second.Session.JobID, l.get(second.URL))
		l.Equal(notebook.BindLoopback, l.site.LastJob().Bind)

		l.site.Set(func(r *model.Rules) { r.Firewall, r.NoNodeSSH = "", true })
		l.refused(session.NodeUnreachable)
		l.start()
	})
}

func TestAChosenRouteIsKeptTo(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.cluster.Route = settings.RouteNode
		id := l.start().Session.ID
		l.Equal(notebook.BindLoopback, l.site.LastJob().Bind)

		// A job that listens on loopback is reached there, whatever is chosen later.
		l.cluster.Route = settings.RouteDirect
		l.NoError(l.broker.SignIn(l.ctx(), l.caller(), l.cluster))
		l.forward(id, 6006, session.ForwardNotListening)
		l.stop(id)
		l.site.Set(func(r *model.Rules) { r.Firewall = model.Rejects })
		tried := l.refused(session.NodeUnreachable).Detail
		l.Contains(tried, "direct, c1")
		l.NotContains(tried, "node, c1")
	})
}

func TestAJupyterThatWasInUseIsNeverCancelledForBeingOutOfReach(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		l.site.Set(func(r *model.Rules) { r.Firewall, r.NoNodeSSH = model.Rejects, true })
		l.site.Reset()
		l.await(opened.Session.ID, session.Reconnecting)
		l.problem(errorOf(l.broker.Open(l.ctx(), l.caller(), opened.Session.ID)), session.NodeUnreachable)
		time.Sleep(2 * time.Minute)
		l.site.Set(func(r *model.Rules) { r.Firewall = "" })
		l.Equal(opened.Session.JobID, l.get(opened.URL))
	})
}

func (l *laptop) forward(id session.ID, port int, want session.ForwardState) session.Forward {
	l.Helper()
	f, err := l.broker.Forward(l.ctx(), l.caller(), id, port)
	l.NoError(err)
	l.Equal(want, f.State)
	l.Contains(f.Status, strconv.Itoa(port))
	return f
}

// refuses checks that a browser is told why, and that anything else is hung up on.
func (l *laptop) refuses(f session.Forward, why string) {
	l.Helper()
	l.Contains(l.page(f.URL), why)
	began := time.Now()
	l.Contains(l.get(f.URL), "error: ")
	l.Less(time.Since(began), 10*time.Second)
}

func TestAForwardFindsItsProgramByWhicheverRouteTheSiteAllows(t *testing.T) {
	simulateEach(t, map[string]func(*model.Rules){
		"any":          func(*model.Rules) {},
		"SSH":          func(r *model.Rules) { r.Firewall = model.Drops },
		"no SSH":       func(r *model.Rules) { r.NoNodeSSH = true },
		"no scheduler": func(r *model.Rules) { r.Scheduler = "none" },
	}, func(l *laptop, _ string, rules func(*model.Rules)) {
		l.site.Set(rules)
		s := l.start().Session
		for port, bind := range map[int]notebook.Bind{6006: notebook.BindAll, 6007: notebook.BindLoopback} {
			l.site.Serve(s.Node, bind, port, string(bind))
			l.Equal(string(bind), l.get(l.forward(s.ID, port, session.ForwardListening).URL))
		}
		strangers := l.site.ServeAsStranger(s.Node, 6009)
		l.refuses(l.forward(s.ID, 6009, session.ForwardNotYours), "another user")
		l.Zero(strangers.Requests())
		late := l.forward(s.ID, 6008, session.ForwardNotListening)
		l.refuses(late, "Nothing listens")
		program := l.site.Serve(s.Node, notebook.BindLoopback, late.Port, "late")
		l.until(s.ID, "the late program", func(s session.Session) bool { return s.Forwards[3].State == session.ForwardListening })
		l.Equal("late", l.get(late.URL))
		program.Stop()
		l.refuses(late, "Nothing listens")
		l.NoError(l.broker.StopForward(l.ctx(), s.ID, late.Port))
		l.False(l.ports.Listening(late.LocalPort))

		forwards := l.session(s.ID).Forwards
		l.stop(s.ID)
		l.False(l.ports.Listening(forwards[0].LocalPort))
		l.Zero(l.site.Count(model.StartAgent))
	})
}

func TestAForwardOfABatchJobKnowsItsNodesHostKey(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Firewall = model.Rejects })
		l.site.Serve("c1", notebook.BindLoopback, 6006, "board")
		l.Equal("board", l.get(l.forward(l.runs("train").ID, 6006, session.ForwardListening).URL))
	})
}

func TestAForwardDoesNotRepeatARefusedSignInToANode(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.NoNodeSSH = true })
		id := l.start().Session.ID
		l.site.Set(func(r *model.Rules) { r.Firewall = model.Rejects })
		l.Contains(l.forward(id, 6007, session.ForwardNoLoopback).Detail, "Permission denied")
		time.Sleep(2 * time.Minute)
		l.Equal(1, l.site.Count(model.NodeSSH))
		l.site.Set(func(r *model.Rules) { r.NoNodeSSH = false })
		l.forward(id, 6007, session.ForwardNotListening)
	})
}

func TestAnAgentThatComesBackOnAnotherPortIsFound(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start()
		l.site.Serve("c1", notebook.BindLoopback, 6006, "board")
		f := l.forward(opened.Session.ID, 6006, session.ForwardListening)
		l.site.LastJob().KillAgent()
		l.Equal(opened.Session.JobID, l.get(opened.URL))
		l.Equal("board", l.get(f.URL))
		l.wantJobs(opened.Session.JobID)
	})
}

func TestWorkWithNoAgentGetsOneForItsPorts(t *testing.T) {
	simulateEach(t, map[string]func(*laptop) session.ID{
		"a job of 0.1.0": func(l *laptop) session.ID {
			l.site.Set(func(r *model.Rules) { r.EarlierRelease = true })
			opened := l.start()
			l.Equal(opened.Session.JobID, l.get(opened.URL))
			return opened.Session.ID
		},
		"a job that found no Python": func(l *laptop) session.ID {
			l.site.Set(func(r *model.Rules) { r.NoPython = true })
			return l.runs("train").ID
		},
		"an attached Jupyter": func(l *laptop) session.ID {
			_, url := l.site.ByHand()
			opened, err := l.broker.Attach(l.ctx(), l.caller(), l.cluster, url)
			l.NoError(err)
			return opened.Session.ID
		},
	}, func(l *laptop, _ string, begin func(*laptop) session.ID) {
		id := begin(l)
		l.site.Serve("c1", notebook.BindLoopback, 6006, "board")
		f := l.forward(id, 6006, session.ForwardListening)
		l.Equal("board", l.get(f.URL))
		l.site.EndIdleAgents()
		l.Equal("board", l.get(f.URL))
		l.Equal(2, l.site.Count(model.StartAgent))

		l.site.Set(func(r *model.Rules) { r.Errors[model.StartAgent] = &agent.StartError{Detail: "Access denied"} })
		l.Contains(l.forward(id, 6007, session.ForwardNoLoopback).Detail, "Access denied")
		time.Sleep(5 * time.Minute)
		l.Equal(3, l.site.Count(model.StartAgent))
	})
}

func TestAForwardLastsAsLongAsItsSession(t *testing.T) {
	simulate(t, func(l *laptop) {
		id, goOn := l.holdAt(session.Queued)
		for _, bad := range []int{0, -1, 65536} {
			l.problem(errorOf(l.broker.Forward(l.ctx(), l.caller(), id, bad)), session.BadPort)
		}
		// This program is there before and after the job.
		program := l.site.Serve("c1", notebook.BindAll, 6006, "board")
		l.refuses(l.forward(id, 6006, session.ForwardWaiting), session.Queued.Label())
		l.Zero(program.Requests())
		goOn()
		l.open(id)
		f := l.forward(id, 6006, session.ForwardListening)
		l.Equal(f, l.forward(id, 6006, session.ForwardListening))
		l.Len(l.session(id).Forwards, 1)

		restore := l.site.Outage()
		l.await(id, session.Reconnecting)
		held := inBackground(func() string { return l.get(f.URL) })
		l.Contains(l.page(f.URL), session.Reconnecting.Label())
		restore()
		l.Equal("board", held())
		l.restart()
		l.Equal("board", l.get(f.URL))
		renewed, err := l.renew(id, true)
		l.NoError(err)
		l.Equal("board", l.get(f.URL))

		restore = l.site.Outage()
		l.await(id, session.Reconnecting)
		l.site.Job(renewed.JobID).End(scheduler.Cancelled)
		held = inBackground(func() string { return l.get(f.URL) })
		restore()
		l.Contains(held(), "error: ")
		l.await(id, session.Ended)
		l.False(l.ports.Listening(f.LocalPort))
		l.problem(errorOf(l.broker.Forward(l.ctx(), l.caller(), id, f.Port)), session.NothingForward)
	})
}

func TestFoundPortsAreShownWhileTheyCanBeOpenedAndTheirForwardsFollowThem(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.runs("train")
		lists := func(ports ...notebook.Port) {
			l.site.Job(s.JobID).Write(func(r *notebook.Report) { r.Ports = ports })
		}
		shows := func(want ...session.JobPort) {
			l.Helper()
			time.Sleep(3 * time.Second)
			l.Equal(want, l.session(s.ID).AllPorts())
		}
		board, found := notebook.Port{Number: 6007, Name: "TensorBoard"}, session.JobPort{Number: 6007, Name: "TensorBoard"}
		program := l.site.Serve("c1", notebook.BindLoopback, 6007, "board")
		lists(board)
		shows(found)
		l.Empty(l.session(s.ID).Forwards, "nothing is forwarded unasked")

		restore := l.site.Outage()
		l.await(s.ID, session.Reconnecting)
		l.Empty(l.session(s.ID).Ports)
		restore()
		l.await(s.ID, session.Running)
		f := l.forward(s.ID, 6007, session.ForwardListening)
		found.Address, found.URL, found.Status = f.Address, f.URL, f.Status
		shows(found)

		program.Stop()
		lists()
		time.Sleep(10 * time.Minute)
		l.Equal(session.ForwardNotListening, l.session(s.ID).Forwards[0].State)
		l.Empty(l.session(s.ID).Ports)
		l.site.Serve("c1", notebook.BindLoopback, 6007, "board")
		lists(board)
		shows(found)

		l.stop(s.ID)
		shows()
	})
}

func (l *laptop) proxy(localPort int) (session.Proxy, error) {
	return l.broker.Proxy(l.ctx(), l.caller(), l.cluster, localPort)
}

func (l *laptop) through(p session.Proxy, address string) string {
	transport := l.transport()
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(p.URL) }
	return fetch(l.ctx(), transport, "http://"+address, "*/*")
}

func (l *laptop) awaitProxy(state session.State) {
	l.Helper()
	l.eventually("the proxy to be "+string(state), func() bool { return l.snapshot().Proxies[0].State == state })
}

func TestAProxyComesBackAndFollowsItsCluster(t *testing.T) {
	simulate(t, func(l *laptop) {
		const taken = 1080
		l.NoError(errorOf(l.ports.Listen(taken)))
		l.problem(errorOf(l.proxy(taken)), session.PortTaken)
		p, err := l.proxy(0)
		l.NoError(err)
		l.problem(errorOf(l.proxy(taken)), session.ProxyElsewhere)
		l.site.Serve("c1", notebook.BindAll, 80, "inside")
		l.Equal("inside", l.through(p, "c1.cluster.test"))
		l.Contains(l.through(p, "c1:81"), "connection refused")
		l.Contains(l.through(p, "refused.cluster.test"), "host unreachable")

		restore := l.site.Outage()
		l.awaitProxy(session.Reconnecting)
		l.Contains(l.through(p, "c1"), "network unreachable")
		held := inBackground(func() string { return l.through(p, "c1") })
		restore()
		l.Equal("inside", held())

		for _, l.cluster.Host = range []string{l.cluster.Host, "login2.cluster.test"} {
			again, err := l.proxy(0)
			l.NoError(err)
			l.Equal(p, again)
		}
		l.NoError(l.broker.ForgetCluster(l.ctx(), l.caller(), l.cluster, nil))
		l.False(l.ports.Listening(p.LocalPort))
		l.Empty(l.snapshot().Proxies)
	})
}

func TestAProxyWaitsForAPersonWhereTheSignInNeededOne(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		p, err := l.proxy(0)
		l.NoError(err)
		l.site.Reset()
		l.awaitProxy(session.NeedsSignIn)
		l.Contains(l.through(p, "c1"), "network unreachable")
		again, err := l.proxy(0)
		l.NoError(err)
		l.Equal([]any{p, 2}, []any{again, l.site.Count(model.Dial)})
		l.NoError(l.broker.StopProxy(l.ctx(), "UNI"))
		l.False(l.ports.Listening(p.LocalPort))

		l.site.Set(func(r *model.Rules) { r.NoForwarding = true })
		l.problem(errorOf(l.proxy(0)), "forwarding-off")
	})
}
