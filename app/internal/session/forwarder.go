package session

import (
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session/port"
)

// otherPorts are a session's forwards. Only its runner changes them.
type otherPorts struct {
	mu   sync.Mutex
	open map[int]*forwarder
}

func (o *otherPorts) find(number int) *forwarder {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.open[number]
}

// follow opens, points and closes ports so that they are as the session's record has them.
func (o *otherPorts) follow(ctx context.Context, r *runner, s Session) {
	k, open := &r.known, map[int]*forwarder{}
	for _, wish := range s.Forwards {
		f := o.find(wish.Port)
		if f == nil {
			var err error
			if f, err = newForwarder(ctx, r, wish); err != nil {
				continue // The next step tries again.
			}
		}
		to := aim{place: k.place(&r.broker.timing)}
		if to.trust == vouched {
			to.over = r.over
		} else {
			to.page = port.Page{Title: s.State.Label(), Status: s.Status, Hint: i18n.Text("forward.page")}
		}
		f.point(to)
		open[wish.Port] = f
	}
	o.replace(open)
}

func (o *otherPorts) close() { o.replace(nil) }

func (o *otherPorts) replace(open map[int]*forwarder) {
	o.mu.Lock()
	before := o.open
	o.open = open
	o.mu.Unlock()
	for number, f := range before {
		if open[number] == nil {
			f.end()
			f.port.Close()
		}
	}
}

// An aim is all that a forwarder's route depends on.
type aim struct {
	place
	over *connection
	page port.Page
}

// A forwarder is one local port, and what is known of the program behind it.
type forwarder struct {
	runner *runner
	number int
	port   *port.Port
	life   context.Context
	end    context.CancelFunc
	seen   tracker[sighting]
	// aim is nil until the first point.
	aim *aim
}

// A sighting is a Forward as it stands, with the finder that may change that.
type sighting struct {
	Forward
	// finder is nil unless the node is vouched for.
	finder *finder
}

func newForwarder(ctx context.Context, r *runner, wish Forward) (*forwarder, error) {
	p, err := listen(wish.LocalPort)
	if err != nil {
		return nil, err
	}
	f := &forwarder{runner: r, number: wish.Port, port: p}
	f.life, f.end = context.WithCancel(ctx)
	return f, nil
}

func (f *forwarder) describe(state ForwardState, detail string) Forward {
	address := localAddress(f.port.Number())
	return Forward{
		Port: f.number, LocalPort: f.port.Number(), Address: address, URL: "http://" + address + "/", State: state, Detail: detail,
		Status: i18n.With(i18n.ID("forward."+state), i18n.Args{"Port": strconv.Itoa(f.number)}),
	}
}

func (f *forwarder) point(to aim) {
	if f.aim != nil && *f.aim == to {
		return
	}
	route, next := port.Route{Server: to.job, Page: to.page}, sighting{Forward: f.describe(ForwardConnecting, "")}
	switch to.trust {
	case notRunning:
		next.Forward = f.describe(ForwardWaiting, "")
		route.Dial = func(context.Context) (net.Conn, error) { return port.Refusal(to.page), nil }
	case vouched:
		next.finder = newFinder(f.life, f.runner.link(), to, f.number)
		route.Dial = func(ctx context.Context) (net.Conn, error) { return f.serve(ctx, next.finder) }
	case inDoubt:
	}
	before := f.seen.get().finder
	f.seen.set(next)
	f.port.Set(route)
	if before != nil {
		before.end()
	}
	if next.finder != nil {
		f.runner.effects.Go(func() { f.keepLooking(next.finder) })
		f.runner.effects.Go(next.finder.close)
	}
	if f.aim == nil {
		f.runner.effects.Go(f.report)
	}
	f.aim = &to
}

// report keeps the session's record in line with what is seen.
func (f *forwarder) report() {
	for f.life.Err() == nil {
		seen, changed := f.seen.watch()
		o, stepped := f.runner.latest.watch()
		if i := o.forwardOf(f.number); i >= 0 && o.Forwards[i] != seen.Forward {
			f.runner.send(forwardChanged{seen.Forward})
		}
		select {
		case <-changed:
		case <-stepped:
		case <-f.life.Done():
		}
	}
}

// dial notes what it finds. With no error and no connection, the program is not to be had.
func (f *forwarder) dial(ctx context.Context, by *finder) (net.Conn, Forward, error) {
	conn, found, err := by.dial(ctx)
	if err != nil {
		return nil, Forward{}, err
	}
	now := f.describe(found.state, found.detail)
	f.seen.update(func(s *sighting) {
		if s.finder == by {
			s.Forward = now
		}
	})
	return conn, now, nil
}

// serve fails, which has the port hold the client, only when the link or the route is gone.
func (f *forwarder) serve(ctx context.Context, by *finder) (net.Conn, error) {
	conn, now, err := f.dial(ctx, by)
	if err == nil && conn == nil {
		title := i18n.With("forward.title", i18n.Args{"Port": strconv.Itoa(f.number), "Node": by.node.Host})
		conn = port.Refusal(port.Page{Title: title, Status: now.Status, Hint: i18n.Text("forward.page")})
	}
	return conn, err
}

func (f *forwarder) look(ctx context.Context, by *finder) {
	if conn, _, _ := f.dial(ctx, by); conn != nil {
		_ = conn.Close()
	}
}

// keepLooking notices a program that starts later. One that was found is left in peace.
func (f *forwarder) keepLooking(by *finder) {
	t := &f.runner.broker.timing
	for misses := 1; by.life.Err() == nil; misses++ {
		if f.seen.get().State != ForwardListening {
			f.look(by.life, by)
		}
		select {
		case <-by.life.Done():
		case <-time.After(doubled(t.Retry, t.RetryMax, misses)):
		}
	}
}

// lookAgain is the user's own look, which also tries the ways that were given up.
func (f *forwarder) lookAgain(ctx context.Context) Forward {
	if seen := f.seen.get(); seen.finder != nil && seen.State != ForwardConnecting {
		seen.finder.forgive()
		f.look(ctx, seen.finder)
	}
	for {
		seen, changed := f.seen.watch()
		if seen.finder == nil || seen.State != ForwardConnecting {
			return seen.Forward
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return seen.Forward
		case <-f.life.Done():
			return seen.Forward
		}
	}
}
