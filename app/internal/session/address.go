package session

import (
	"sync"
	"time"

	"nbferry/app/internal/session/port"
)

// An address is a notebook's local port. It passes from an ended session to the next one of the
// same profile without being closed, so that the requests of an open tab are still held.
type address struct {
	port *port.Port
	// shown is what its tabs are told of.
	shown tracker[shownSession]
	tabs  tracker[tabCount]
	work  tracker[tabWork]

	mu sync.Mutex
	// owner is the only session that may route or close the port. It is empty once that is closed.
	owner ID
}

// A shownSession is the outcome of a runner's last step.
type shownSession struct {
	outcome
	runner *runner
}

// A tabCount is how many signed-in pages are connected.
type tabCount struct {
	open   int
	leftAt time.Time
}

func (c *tabCount) add(n int) { c.open, c.leftAt = c.open+n, time.Now() }

// idle is how long there has been no tab.
func (c tabCount) idle() time.Duration {
	if c.open > 0 {
		return 0
	}
	return time.Since(c.leftAt)
}

// TabsIdle is how long no session has had an open tab.
func (b *Broker) TabsIdle() time.Duration { return b.tabs.get().idle() }

func listen(preferred int) (*port.Port, error) {
	p, err := port.Listen(preferred)
	if err != nil {
		return nil, NewProblem(noLocalPort, nil, err.Error())
	}
	return p, nil
}

// bind gives a session a new address, at the preferred port if that is free.
func (b *Broker) bind(preferred int, owner ID) (*address, error) {
	p, err := listen(preferred)
	if err != nil {
		return nil, err
	}
	a := &address{port: p, owner: owner}
	b.addresses.Store(p.Number(), a)
	return a, nil
}

// addressAt is nil unless the broker has that port.
func (b *Broker) addressAt(number int) *address {
	found, _ := b.addresses.Load(number)
	a, _ := found.(*address)
	return a
}

// takeOver gives a session the port of one that has ended, or else binds it as bind does.
// It returns nil where a live session has the port. It needs b.adding.
func (b *Broker) takeOver(number int, heir ID) (*address, error) {
	if a := b.addressAt(number); a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch shown := a.shown.get(); {
		case a.owner == "":
		case a.owner != shown.ID || !shown.ended():
			return nil, nil
		default:
			a.owner = heir
			return a, nil
		}
	}
	return b.bind(number, heir)
}

// asOwner runs do unless the address has passed to another session or is closed. a may be nil.
func (a *address) asOwner(id ID, do func()) {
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
func (b *Broker) release(a *address, id ID) {
	a.asOwner(id, func() {
		a.port.Close()
		a.owner = ""
		b.addresses.CompareAndDelete(a.port.Number(), a)
	})
}

func (r *runner) closePort() { r.broker.release(r.address.Load(), r.id) }

// hasTab holds while the session's address is its own and has a tab, or had one that may only be reloading.
func (r *runner) hasTab() (has bool) {
	a := r.address.Load()
	a.asOwner(r.id, func() { has = a.tabs.get().idle() < r.broker.timing.Linger })
	return has
}
