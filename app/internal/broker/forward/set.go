// Package forward leads local ports to the other ports of a session's node, by whichever route the site
// allows, and runs the SOCKS proxies into clusters. It knows no Broker.
package forward

import (
	"context"
	"sync"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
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
			f = &forwarder{set: s, number: wanted.Port, port: local}
			f.life, f.end = context.WithCancel(ctx)
		}
		to := target{Node: o.Node(s.Timing)}
		if to.Certainty == machine.Confirmed {
			to.conn = conn
		} else {
			to.page = port.Page{Title: o.Session.State.Label(), Status: o.Session.Status, Hint: i18n.Text("forward.page")}
		}
		f.setTarget(to)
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
