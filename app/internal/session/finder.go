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
}

// An approach is one way to one address.
type approach struct {
	// host is dialled from the login node. If it is empty, address is dialled from the job's node.
	host    string
	address tunnel.NodeAddress
}

// found is what came of a search.
type found struct {
	state  ForwardState
	detail string
}

func newFinder(ctx context.Context, l *link, to aim, number int) *finder {
	f := &finder{link: l, over: to.over, number: number, searching: make(chan struct{}, 1)}
	f.node = tunnel.Node{Host: to.node, HostKeys: strings.FieldsFunc(to.hostKeys, func(c rune) bool { return c == '\n' })}
	f.life, f.end = context.WithCancel(ctx)
	f.visit = f.over.Visit(f.node)
	context.AfterFunc(f.life, f.visit.Close)
	return f
}

func (f *finder) forgive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shutOut, f.dropped = nil, false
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
	return f.over.Dial(ctx, net.JoinHostPort(a.host, strconv.Itoa(f.number)))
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
	if barred != nil {
		return nil, found{ForwardNoLoopback, explain(barred).Detail}, nil
	}
	return nil, found{state: ForwardNotListening}, nil
}
