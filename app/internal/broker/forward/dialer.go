package forward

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

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// A nodeDialer connects to one port of one job's node over one sign-in, on whichever address
// its program listens and by whichever way the site allows.
type nodeDialer struct {
	life   context.Context
	end    context.CancelFunc
	timing *timing.Timing
	conn   *cluster.Conn
	node   tunnel.Node
	target machine.Node
	number int
	viaSSH cluster.NodePorts
	// searching is held while every approach is tried, so that a browser's connections make one sign-in between them.
	searching chan struct{}

	mu sync.Mutex
	// last is the approach that got through last, if it has not failed since.
	last *approach
	// sshWorked is set once SSH to the node has worked. Until then a failure is kept in
	// sshFailure and not repeated unasked, since failed sign-ins can get an account banned.
	sshWorked  bool
	sshFailure error
	// directBlocked is set once a firewall has let the direct route time out.
	directBlocked bool
	// relay is the last resort. Its failure is kept in relayFailure, since each try is work for the scheduler.
	relay        *notebook.Relay
	relayFailure error
}

// An approach is one way to one address.
type approach struct {
	// host is dialled from the login node. If it is empty, address is dialled from the job's node.
	host    string
	address tunnel.NodeAddress
	// relay, if set, is on host and leads to the port.
	relay *notebook.Relay
}

// dialResult is what came of a search.
type dialResult struct {
	state  session.ForwardState
	detail string
}

func newNodeDialer(ctx context.Context, t *timing.Timing, to target, number int) *nodeDialer {
	d := &nodeDialer{timing: t, conn: to.conn, target: to.Node, number: number, searching: make(chan struct{}, 1)}
	d.node = tunnel.Node{Host: to.Name, HostKeys: strings.FieldsFunc(to.HostKeys, func(c rune) bool { return c == '\n' })}
	d.life, d.end = context.WithCancel(ctx)
	d.viaSSH = d.conn.NodePorts(d.node)
	return d
}

func (d *nodeDialer) resetFailures() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sshFailure, d.directBlocked, d.relayFailure = nil, false, nil
}

// dial returns an error only if it was cut short, and so has found nothing out.
func (d *nodeDialer) dial(ctx context.Context) (net.Conn, dialResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	if conn := d.repeat(ctx); conn != nil {
		return conn, dialResult{state: session.ForwardListening}, nil
	}
	select {
	case d.searching <- struct{}{}:
		defer func() { <-d.searching }()
	case <-ctx.Done():
		return nil, dialResult{}, ctx.Err()
	}
	if conn := d.repeat(ctx); conn != nil {
		return conn, dialResult{state: session.ForwardListening}, nil
	}
	return d.search(ctx)
}

func (d *nodeDialer) repeat(ctx context.Context) net.Conn {
	d.mu.Lock()
	last := d.last
	d.mu.Unlock()
	if last == nil {
		return nil
	}
	conn, err := d.try(ctx, *last, d.timing.Probe)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil && d.last == last {
		d.last = nil
	}
	return conn
}

func (d *nodeDialer) try(ctx context.Context, a approach, limit time.Duration) (net.Conn, error) {
	if a.host == "" {
		return d.viaSSH.Dial(ctx, a.address, d.number)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if a.relay == nil {
		return d.conn.Dial(ctx, net.JoinHostPort(a.host, strconv.Itoa(d.number)))
	}
	conn, err := d.conn.Dial(ctx, net.JoinHostPort(a.host, strconv.Itoa(a.relay.Port)))
	if err == nil {
		err = a.relay.Handshake(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// approaches are those to try, best first. isLoginNode is set if the node is the machine that is signed in to.
func (d *nodeDialer) approaches(ctx context.Context) (all []approach, isLoginNode bool) {
	host, _ := d.conn.Detected(ctx) // If the connection is lost, the first dial says so.
	direct, local := []approach{{host: d.node.Host}}, []approach{{host: "127.0.0.1"}, {host: "::1"}}
	inside := []approach{{address: tunnel.Loopback}, {address: tunnel.Loopback6}, {address: tunnel.Hostname}}
	switch routes := d.conn.Cluster.Routes(); {
	case d.node.Host == host.HostName || net.ParseIP(d.node.Host).IsLoopback():
		return append(local, approach{host: cmp.Or(host.HostName, d.node.Host)}), true
	case !slices.Contains(routes, settings.RouteDirect):
		return inside, false
	case routes[0] == settings.RouteNode:
		return append(inside, direct...), false
	}
	// Even where Jupyter keeps to the direct route, only the node itself can reach its loopback.
	return append(direct, inside...), false
}

func (d *nodeDialer) search(ctx context.Context) (net.Conn, dialResult, error) {
	all, isLoginNode := d.approaches(ctx)
	t := d.timing
	d.mu.Lock()
	sshFailure, directBlocked := d.sshFailure, d.directBlocked
	d.mu.Unlock()
	for _, a := range all {
		// With no way on to the node, a slow direct route is all that there is.
		if a.host == "" && sshFailure != nil || a.host != "" && directBlocked && sshFailure == nil {
			continue
		}
		limit := t.DirectDial
		if isLoginNode {
			limit = t.Probe
		}
		conn, err := d.try(ctx, a, limit)
		if interrupted := cmp.Or(ctx.Err(), d.conn.Err()); err != nil && interrupted != nil {
			return nil, dialResult{}, interrupted
		}
		d.mu.Lock()
		switch {
		case a.host != "":
			d.directBlocked = !isLoginNode && errors.Is(err, context.DeadlineExceeded)
		case err == nil || errors.Is(err, tunnel.ErrPortClosed):
			d.sshWorked = true
		default:
			if sshFailure = err; !d.sshWorked {
				d.sshFailure = err
			}
		}
		if err == nil {
			d.last = &a
		}
		d.mu.Unlock()
		if err == nil {
			return conn, dialResult{state: session.ForwardListening}, nil
		}
	}
	if sshFailure == nil {
		return nil, dialResult{state: session.ForwardNotListening}, nil
	}
	conn, err := d.dialViaRelay(ctx)
	switch interrupted := cmp.Or(ctx.Err(), d.conn.Err()); {
	case err == nil:
		return conn, dialResult{state: session.ForwardListening}, nil
	case interrupted != nil:
		return nil, dialResult{}, interrupted
	case errors.Is(err, notebook.ErrNoListener):
		return nil, dialResult{state: session.ForwardNotListening}, nil
	case errors.Is(err, errors.ErrUnsupported):
		return nil, dialResult{session.ForwardNoLoopback, session.Explain(sshFailure).Detail}, nil
	}
	return nil, dialResult{session.ForwardNoLoopback, session.Explain(sshFailure).Detail + "\n" + session.Explain(err).Detail}, nil
}

// dialViaRelay goes through the relay, and opens one if need be. It needs d.searching.
func (d *nodeDialer) dialViaRelay(ctx context.Context) (net.Conn, error) {
	t := d.timing
	d.mu.Lock()
	relay, err := d.relay, d.relayFailure
	if d.directBlocked || !slices.Contains(d.conn.Cluster.Routes(), settings.RouteDirect) {
		err = errors.ErrUnsupported
	}
	d.mu.Unlock()
	if err != nil {
		return nil, err
	}
	old := relay != nil
	if !old {
		opening, cancel := context.WithTimeout(ctx, t.Survey)
		relay, err = d.conn.Site(ctx, d.target.Scheduler).OpenRelay(opening, d.target.JobID, d.node.Host, d.number)
		cancel()
	}
	var conn net.Conn
	a := approach{host: d.node.Host, relay: relay}
	if err == nil {
		conn, err = d.try(ctx, a, t.Probe)
	}
	broken := err != nil && ctx.Err() == nil && !errors.Is(err, notebook.ErrNoListener)
	if broken && relay != nil {
		relay.Close(ctx)
		relay = nil
	}
	d.mu.Lock()
	if d.relay = relay; err == nil {
		d.last = &a
	} else if broken && !old {
		d.relayFailure = err
	}
	d.mu.Unlock()
	if broken && old {
		// Someone may have cancelled the step.
		return d.dialViaRelay(ctx)
	}
	return conn, err
}

// close waits for the dialer's end, and ends what it began on the cluster.
func (d *nodeDialer) close() {
	<-d.life.Done()
	d.viaSSH.Close()
	// d.searching is kept, so that no search opens another relay.
	d.searching <- struct{}{}
	if d.relay != nil {
		d.relay.Close(d.life)
	}
}
