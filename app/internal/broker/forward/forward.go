// Package forward leads local ports to the user's own programs on a session's node, through the job's
// agent, and runs the SOCKS proxies into clusters. It knows no Broker.
package forward

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/agent"
)

// A Set is one session's forwards. Only one goroutine may call Update and Close.
type Set struct {
	Loopback port.Loopback
	Timing   *timing.Timing
	// Latest is the session, and Send tells it of a forward's state.
	Latest *tracker.Value[*machine.Snapshot]
	Send   func(machine.Event)

	running sync.WaitGroup
	mu      sync.Mutex
	open    map[int]*forwarder
}

// Update opens, routes and closes ports so that they are as the session has them. conn is the one that it speaks of.
func (s *Set) Update(ctx context.Context, o *machine.Snapshot, conn *cluster.Conn) {
	open := map[int]*forwarder{}
	for _, wanted := range o.Session.Forwards {
		f := s.find(wanted.Port)
		if f == nil {
			local, err := port.Listen(s.Loopback, wanted.LocalPort)
			if err != nil {
				continue // The next Update tries again.
			}
			f = &forwarder{set: s, number: wanted.Port, port: local, cookies: cookieFilter{localPort: local.Number()}}
			f.life, f.end = context.WithCancel(ctx)
		}
		to := target{Node: o.Node(s.Timing)}
		if to.Certainty == machine.Confirmed {
			to.conn = conn
		} else {
			to.page = port.Page{Title: o.Session.State.Label(), Status: o.Session.Status, Hint: i18n.Text("forward.page")}
		}
		f.setTarget(to)
		f.setFound(o.Session.Found(wanted.Port))
		open[wanted.Port] = f
	}
	s.replace(open)
}

// Check tries a node's port now, also by the routes that were given up. It reports whether that port is forwarded.
func (s *Set) Check(ctx context.Context, number int) (session.Forward, bool) {
	if f := s.find(number); f != nil {
		return f.checkNow(ctx), true
	}
	return session.Forward{}, false
}

// Close closes every port, and waits until what was begun on the cluster has been ended.
func (s *Set) Close() {
	s.replace(nil)
	s.running.Wait()
}

func (s *Set) find(number int) *forwarder {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[number]
}

func (s *Set) replace(open map[int]*forwarder) {
	s.mu.Lock()
	before := s.open
	s.open = open
	s.mu.Unlock()
	for number, f := range before {
		if open[number] == nil {
			f.end()
			f.port.Close()
		}
	}
}

// A target is all that a forwarder's route depends on.
type target struct {
	machine.Node
	conn *cluster.Conn
	page port.Page
}

// A forwarder is one local port, and what is known of the program behind it.
type forwarder struct {
	set     *Set
	number  int
	port    *port.Port
	life    context.Context
	end     context.CancelFunc
	status  tracker.Value[status]
	cookies cookieFilter
	// target is nil until the first setTarget.
	target *target
	// found is whether the job lists the port.
	found bool
}

// A status is a Forward as it stands, with the dialer that may change that.
type status struct {
	session.Forward
	// dialer is nil unless the node is confirmed.
	dialer *nodeDialer
}

// A nodeDialer serves one target, and its life ends with that.
type nodeDialer struct {
	*cluster.AgentDialer
	node string
	life context.Context
	end  context.CancelFunc
}

func (f *forwarder) describe(state session.ForwardState, detail string) session.Forward {
	address := port.Address(f.port.Number())
	return session.Forward{
		Port: f.number, LocalPort: f.port.Number(), Address: address, URL: "http://" + address + "/", State: state, Detail: detail,
		Status: i18n.With(i18n.ID("forward."+state), i18n.Args{"Port": strconv.Itoa(f.number)}),
	}
}

func (f *forwarder) setTarget(to target) {
	if f.target != nil && *f.target == to {
		return
	}
	route, next := port.Route{Server: to.Job, Page: to.page}, status{Forward: f.describe(session.ForwardConnecting, "")}
	switch to.Certainty {
	case machine.NotRunning:
		next.Forward = f.describe(session.ForwardWaiting, "")
		route.Dial = func(context.Context) (net.Conn, error) { return port.Refusal(to.page), nil }
	case machine.Confirmed:
		next.dialer = &nodeDialer{AgentDialer: to.conn.AgentDialer(to.Node), node: to.Name}
		next.dialer.life, next.dialer.end = context.WithCancel(f.life)
		route.Dial = func(ctx context.Context) (net.Conn, error) { return f.serve(ctx, next.dialer) }
	case machine.Unconfirmed:
	}
	before := f.status.Get().dialer
	f.status.Set(next)
	f.port.Set(route)
	if before != nil {
		before.end()
	}
	if next.dialer != nil {
		f.set.running.Go(func() { f.keepChecking(next.dialer) })
	}
	if f.target == nil {
		f.set.running.Go(f.report)
	}
	f.target = &to
}

// setFound checks again when the job says that the program has begun or ended, and that is news.
func (f *forwarder) setFound(found bool) {
	seen := f.status.Get()
	settled := seen.dialer != nil && seen.State != session.ForwardConnecting
	if found != f.found && settled && found != (seen.State == session.ForwardListening) {
		f.set.running.Go(func() { f.check(seen.dialer.life, seen.dialer) })
	}
	f.found = found
}

// report keeps the session's record in line with what is seen.
func (f *forwarder) report() {
	for f.life.Err() == nil {
		seen, changed := f.status.Watch()
		o, stepped := f.set.Latest.Watch()
		if i := o.ForwardIndex(f.number); i >= 0 && o.Forwards[i] != seen.Forward {
			f.set.Send(machine.ForwardChanged{To: seen.Forward})
		}
		select {
		case <-changed:
		case <-stepped:
		case <-f.life.Done():
		}
	}
}

// dial notes what it finds. With no error and no connection, the program does not answer.
func (f *forwarder) dial(ctx context.Context, dialer *nodeDialer) (net.Conn, session.Forward, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(dialer.life, cancel)()
	conn, err := dialer.Connect(ctx, f.number)
	var now session.Forward
	switch {
	case err == nil:
		conn, now = &filteredConn{Conn: conn, filter: &f.cookies}, f.describe(session.ForwardListening, "")
	case errors.Is(err, agent.ErrNoListener):
		now = f.describe(session.ForwardNotListening, "")
	case errors.Is(err, agent.ErrNotOwn):
		now = f.describe(session.ForwardNotYours, "")
	case errors.Is(err, cluster.ErrNoAgent):
		now = f.describe(session.ForwardNoLoopback, session.CleanDetail(err.Error()))
	default:
		return nil, session.Forward{}, err
	}
	f.status.Update(func(s *status) {
		if s.dialer == dialer {
			s.Forward = now
		}
	})
	return conn, now, nil
}

// serve fails, which has the port hold the client, only when the connection or the route is gone.
func (f *forwarder) serve(ctx context.Context, dialer *nodeDialer) (net.Conn, error) {
	conn, now, err := f.dial(ctx, dialer)
	if err == nil && conn == nil {
		title := i18n.With("forward.title", i18n.Args{"Port": strconv.Itoa(f.number), "Node": dialer.node})
		conn = port.Refusal(port.Page{Title: title, Status: now.Status, Hint: i18n.Text("forward.page")})
	}
	return conn, err
}

func (f *forwarder) check(ctx context.Context, dialer *nodeDialer) {
	if conn, _, _ := f.dial(ctx, dialer); conn != nil {
		_ = conn.Close()
	}
}

// keepChecking notices a program that starts later. One that was found is not dialled again.
func (f *forwarder) keepChecking(dialer *nodeDialer) {
	defer dialer.Close()
	t := f.set.Timing
	for misses := 1; dialer.life.Err() == nil; misses++ {
		if f.status.Get().State != session.ForwardListening {
			f.check(dialer.life, dialer)
		}
		select {
		case <-dialer.life.Done():
		case <-time.After(timing.Backoff(t.Retry, t.RetryMax, misses)):
		}
	}
}

// checkNow is the user's own check, which also tries the routes that were given up.
func (f *forwarder) checkNow(ctx context.Context) session.Forward {
	if seen := f.status.Get(); seen.dialer != nil && seen.State != session.ForwardConnecting {
		seen.dialer.Retry()
		f.check(ctx, seen.dialer)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	return f.status.Wait(ctx, func(seen status) bool { return seen.dialer == nil || seen.State != session.ForwardConnecting }).Forward
}
