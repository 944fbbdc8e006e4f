package session

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// A finder connects to one port of one job's node over one sign-in, on whichever address
// its program listens and by whichever way the site allows.
type finder struct {
	life   context.Context
	end    context.CancelFunc
	link   *link
	over   *connection
	node   tunnel.Node
	place  place
	number int
	visit  *tunnel.Visit
	// searching is held while every approach is tried, so that a browser's connections make one sign-in between them.
	searching chan struct{}

	mu sync.Mutex
	// last is the approach that got through last, if it has not failed since.
	last *approach
	// entered is set once SSH to the node has worked. Until then a failure is kept in
	// shutOut and not repeated unasked, since failed sign-ins can get an account banned.
	entered bool
	shutOut error
	// dropped is set once a firewall has let the direct route time out.
	dropped bool
	// door is the last resort. Its failure is kept in noDoor, since each try is work for the scheduler.
	door   *notebook.Door
	noDoor error
}

// An approach is one way to one address.
type approach struct {
	// host is dialled from the login node. If it is empty, address is dialled from the job's node.
	host    string
	address tunnel.NodeAddress
	// door, if set, is on host and leads to the port.
	door *notebook.Door
}

// found is what came of a search.
type found struct {
	state  ForwardState
	detail string
}

func newFinder(ctx context.Context, l *link, to aim, number int) *finder {
	f := &finder{link: l, over: to.over, place: to.place, number: number, searching: make(chan struct{}, 1)}
	f.node = tunnel.Node{Host: to.node, HostKeys: strings.FieldsFunc(to.hostKeys, func(c rune) bool { return c == '\n' })}
	f.life, f.end = context.WithCancel(ctx)
	f.visit = f.over.Visit(f.node)
	return f
}

func (f *finder) forgive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shutOut, f.dropped, f.noDoor = nil, false, nil
}

// dial returns an error only if it was cut short, and so has found nothing out.
func (f *finder) dial(ctx context.Context) (net.Conn, found, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	if conn := f.repeat(ctx); conn != nil {
		return conn, found{state: ForwardListening}, nil
	}
	select {
	case f.searching <- struct{}{}:
		defer func() { <-f.searching }()
	case <-ctx.Done():
		return nil, found{}, ctx.Err()
	}
	if conn := f.repeat(ctx); conn != nil {
		return conn, found{state: ForwardListening}, nil
	}
	return f.search(ctx)
}

func (f *finder) repeat(ctx context.Context) net.Conn {
	f.mu.Lock()
	last := f.last
	f.mu.Unlock()
	if last == nil {
		return nil
	}
	conn, err := f.try(ctx, *last, f.link.broker.timing.Probe)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && f.last == last {
		f.last = nil
	}
	return conn
}

func (f *finder) try(ctx context.Context, a approach, limit time.Duration) (net.Conn, error) {
	if a.host == "" {
		return f.visit.Dial(ctx, a.address, f.number)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if a.door == nil {
		return f.over.Dial(ctx, net.JoinHostPort(a.host, strconv.Itoa(f.number)))
	}
	conn, err := f.over.Dial(ctx, net.JoinHostPort(a.host, strconv.Itoa(a.door.Port)))
	if err == nil {
		err = a.door.Enter(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// approaches are those to try, best first. own is set if the node is the machine that is signed in to.
func (f *finder) approaches(ctx context.Context) (all []approach, own bool) {
	host, _ := f.over.finding(ctx) // If the connection is lost, the first dial says so.
	direct, local := []approach{{host: f.node.Host}}, []approach{{host: "127.0.0.1"}, {host: "::1"}}
	inside := []approach{{address: tunnel.Loopback}, {address: tunnel.Loopback6}, {address: tunnel.OwnName}}
	switch routes := f.link.routes(); {
	case f.node.Host == host.HostName || net.ParseIP(f.node.Host).IsLoopback():
		return append(local, approach{host: cmp.Or(host.HostName, f.node.Host)}), true
	case !slices.Contains(routes, settings.RouteDirect):
		return inside, false
	case routes[0] == settings.RouteNode:
		return append(inside, direct...), false
	}
	// Even where Jupyter keeps to the direct route, only the node itself can reach its loopback.
	return append(direct, inside...), false
}

func (f *finder) search(ctx context.Context) (net.Conn, found, error) {
	all, own := f.approaches(ctx)
	t := &f.link.broker.timing
	f.mu.Lock()
	barred, dropped := f.shutOut, f.dropped
	f.mu.Unlock()
	for _, a := range all {
		// With no way on to the node, a slow direct route is all that there is.
		if a.host == "" && barred != nil || a.host != "" && dropped && barred == nil {
			continue
		}
		limit := t.DirectDial
		if own {
			limit = t.Probe
		}
		conn, err := f.try(ctx, a, limit)
		if cut := cmp.Or(ctx.Err(), f.over.Err()); err != nil && cut != nil {
			return nil, found{}, cut
		}
		f.mu.Lock()
		switch {
		case a.host != "":
			f.dropped = !own && errors.Is(err, context.DeadlineExceeded)
		case err == nil || errors.Is(err, tunnel.ErrPortClosed):
			f.entered = true
		default:
			if barred = err; !f.entered {
				f.shutOut = err
			}
		}
		if err == nil {
			f.last = &a
		}
		f.mu.Unlock()
		if err == nil {
			return conn, found{state: ForwardListening}, nil
		}
	}
	if barred == nil {
		return nil, found{state: ForwardNotListening}, nil
	}
	conn, err := f.knock(ctx)
	switch cut := cmp.Or(ctx.Err(), f.over.Err()); {
	case err == nil:
		return conn, found{state: ForwardListening}, nil
	case cut != nil:
		return nil, found{}, cut
	case errors.Is(err, notebook.ErrNothingBehind):
		return nil, found{state: ForwardNotListening}, nil
	case errors.Is(err, errors.ErrUnsupported):
		return nil, found{ForwardNoLoopback, explain(barred).Detail}, nil
	}
	return nil, found{ForwardNoLoopback, explain(barred).Detail + "\n" + explain(err).Detail}, nil
}

// knock goes through the door, and opens one if need be. It needs the search's turn.
func (f *finder) knock(ctx context.Context) (net.Conn, error) {
	t := &f.link.broker.timing
	f.mu.Lock()
	door, err := f.door, f.noDoor
	if f.dropped || !slices.Contains(f.link.routes(), settings.RouteDirect) {
		err = errors.ErrUnsupported
	}
	f.mu.Unlock()
	if err != nil {
		return nil, err
	}
	old := door != nil
	if !old {
		opening, cancel := context.WithTimeout(ctx, t.Survey)
		door, err = f.link.siteOf(ctx, f.over, f.place.scheduler).OpenDoor(opening, f.place.jobID, f.node.Host, f.number)
		cancel()
	}
	var conn net.Conn
	a := approach{host: f.node.Host, door: door}
	if err == nil {
		conn, err = f.try(ctx, a, t.Probe)
	}
	broken := err != nil && ctx.Err() == nil && !errors.Is(err, notebook.ErrNothingBehind)
	if broken && door != nil {
		door.Close(ctx)
		door = nil
	}
	f.mu.Lock()
	if f.door = door; err == nil {
		f.last = &a
	} else if broken && !old {
		f.noDoor = err
	}
	f.mu.Unlock()
	if broken && old {
		// Someone may have cancelled the step.
		return f.knock(ctx)
	}
	return conn, err
}

// close waits for the finder's end, and ends what it began on the cluster.
func (f *finder) close() {
	<-f.life.Done()
	f.visit.Close()
	// The turn is kept, so that no search opens another door.
	f.searching <- struct{}{}
	if f.door != nil {
		f.door.Close(f.life)
	}
}
