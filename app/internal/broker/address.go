package broker

import (
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/session"
)

// An address is a notebook's local port. It passes from an ended session to the next one of the
// same profile without being closed, so that the requests of an open tab are still held.
type address struct {
	port *port.Port
	tabs *tab.Server

	// busy guards owner. It is a channel as it is held while the port closes, which a test's clock must be able to wait out.
	busy chan struct{}
	// owner is the only session that may route or close the port. It is empty once that is closed.
	owner session.ID
}

// bind gives a session a new address, at the preferred port if that is free.
func (b *Broker) bind(preferred int, owner session.ID) (*address, error) {
	p, err := port.Listen(b.loopback, preferred)
	if err != nil {
		return nil, session.NewProblem(session.NoLocalPort, nil, err.Error())
	}
	a := &address{port: p, tabs: b.tabs.NewServer(), busy: make(chan struct{}, 1), owner: owner}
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
		a.busy <- struct{}{}
		defer func() { <-a.busy }()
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
	a.busy <- struct{}{}
	defer func() { <-a.busy }()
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
