package broker

import (
	"context"
	"net"
	"sync"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// routing is all that a port's route depends on.
type routing struct {
	job  int
	path machine.NodePath
	conn *cluster.Conn
	page port.Page
}

// route points the session's port at its server, or has it hold connections.
func (r *runner) route(o *machine.Snapshot) {
	a := r.address.Load()
	if a == nil {
		return
	}
	server, job := o.Route()
	next := routing{job: job, path: server.Path, page: pageFor(&o.Session)}
	if next.path != (machine.NodePath{}) {
		next.conn = r.conn
	}
	a.asOwner(r.id, func() {
		if a.tabs.Shown.Get().ID == "" {
			a.tabs.Shown.Set(o) // A tab that has been waiting for the port must find the session there.
		}
		if next != r.routed {
			route := port.Route{Server: job, Page: next.page}
			if o.Kind() != machine.KindAttached {
				route.Status = a.tabs
			}
			if next.conn != nil {
				route.Ahead = func(ctx context.Context) (net.Conn, error) {
					ctx, cancel := context.WithTimeout(ctx, r.broker.timing.Probe)
					defer cancel()
					return next.conn.DialServer(ctx, server)
				}
				route.Dial = r.reportingFailure(route.Ahead, job)
			}
			a.port.Set(route)
		}
		// A tab that is told of a ready session loads it, so this comes after the route.
		a.tabs.Shown.Set(o)
	})
	if r.routed = next; o.Ended() && o.Dismissed && !r.hasTab() {
		r.closePort()
	}
}

// reportingFailure has a dial that fails tell the state machine, which probes the server again.
func (r *runner) reportingFailure(dial port.Dialer, job int) port.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil && ctx.Err() == nil {
			// The runner may be closing this very port, which ends ctx.
			select {
			case r.events <- delivery{machine.DialFailed{Job: job}, make(chan struct{})}:
			case <-ctx.Done():
			}
		}
		return conn, err
	}
}

func pageFor(s *session.Session) port.Page {
	page := port.Page{Title: s.State.Label(), Status: s.Status, Hint: i18n.Text("page.wait"), Final: s.State == session.Ended}
	switch {
	case s.State == session.NeedsSignIn:
		page.Hint = i18n.With("page.sign-in", i18n.Args{"Subject": string(s.ID)})
	case page.Final && s.Attached:
		page.Hint = i18n.Text("page.ended")
	case page.Final:
		page.Hint, page.Revivable = i18n.Text("tab.page-ended"), true
	}
	if !s.Attached {
		page.Script = s.Request.App().TabScript()
	}
	return page
}

// An address is a notebook's local port. It passes from an ended session to the next one of the
// same profile without being closed, so that the requests of an open tab are still held.
type address struct {
	port *port.Port
	tabs *tab.Server

	mu sync.Mutex
	// owner is the only session that may route or close the port. It is empty once that is closed.
	owner session.ID
}

// bind gives a session a new address, at the preferred port if that is free.
func (b *Broker) bind(preferred int, owner session.ID) (*address, error) {
	p, err := port.Listen(b.loopback, preferred)
	if err != nil {
		return nil, session.NewProblem(session.NoLocalPort, nil, err.Error())
	}
	a := &address{port: p, tabs: b.tabs.NewServer(), owner: owner}
	b.addresses.Store(p.Number(), a)
	return a, nil
}

// addressAt is nil unless the broker has that port.
func (b *Broker) addressAt(number int) *address {
	found, _ := b.addresses.Load(number)
	a, _ := found.(*address)
	return a
}

// runnerAt is nil unless that port shows a session.
func (b *Broker) runnerAt(number int) (r *runner) {
	if a := b.addressAt(number); a != nil {
		r, _ = b.runner(a.tabs.Shown.Get().ID)
	}
	return r
}

// takeOver gives a session the port of one that has ended, or else binds it as bind does.
// It returns nil where a live session has the port. It needs b.adding.
func (b *Broker) takeOver(number int, next session.ID) (*address, error) {
	if a := b.addressAt(number); a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch shown := a.tabs.Shown.Get(); {
		case a.owner == "":
		case a.owner != shown.ID || !shown.Ended():
			return nil, nil
		default:
			a.owner = next
			return a, nil
		}
	}
	return b.bind(number, next)
}

// asOwner runs do unless the address has passed to another session or is closed. a may be nil.
func (a *address) asOwner(id session.ID, do func()) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owner == id {
		do()
	}
}

// release closes an address that is still the session's.
func (b *Broker) release(a *address, id session.ID) {
	a.asOwner(id, func() {
		a.port.Close()
		a.tabs.Shown.Set(new(machine.Snapshot))
		a.owner = ""
		b.addresses.CompareAndDelete(a.port.Number(), a)
	})
}

func (r *runner) closePort() { r.broker.release(r.address.Load(), r.id) }

// hasTab holds while the session's address is its own and has a tab, or had one that may only be reloading.
func (r *runner) hasTab() (has bool) {
	a := r.address.Load()
	a.asOwner(r.id, func() { has = a.tabs.Idle() < r.broker.timing.Linger })
	return has
}
