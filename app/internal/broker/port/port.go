// Package port owns the loopback ports that a browser talks to. It copies raw
// bytes through a dialer that can be replaced, and knows nothing of SSH or jobs.
package port

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"nbferry/app/internal/broker/port/peer"
)

// Ports are drawn from below every system's ephemeral range, so that no outgoing
// connection takes a session's port while nbferry is not running.
const firstPort, lastPort = 20000, 32000

// pause keeps a dial or an accept that fails at once from spinning.
const pause = 250 * time.Millisecond

// A Loopback binds a port of this computer's, or for 0 any. Tests pass one that needs no socket.
type Loopback func(number int) (net.Listener, error)

// TCP is the real Loopback. It accepts only the connections of the user who runs nbferry.
func TCP(number int) (net.Listener, error) {
	listener, err := net.Listen("tcp4", Address(number))
	if err != nil {
		return nil, err
	}
	return peer.OwnerOnly(listener.(*net.TCPListener), forbidden), nil
}

// Address is a local port as HOST:PORT.
func Address(number int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(number)) }

// A Dialer reaches the server. Its context bounds only the dial.
type Dialer func(context.Context) (net.Conn, error)

// A Route says what becomes of connections.
type Route struct {
	// Server tells one server from the next. When it changes, open connections are cut.
	Server int
	// Dial is nil while connections are to be held.
	Dial Dialer
	// Page answers a page load while they are.
	Page Page
	// Ahead, if set beside Dial, keeps a few connections to an HTTP server ready. Nobody waits for its dials.
	Ahead Dialer
	// Status, if set, answers the connections that begin with a GET of StatusPath, held or not. Beside Dial, it needs Ahead.
	Status http.Handler
	// NoticeWait is how long Close waits for the pages that have such a connection.
	NoticeWait time.Duration
}

// A Port is one session's listener.
type Port struct {
	listener net.Listener
	serving  sync.WaitGroup
	held     heldRequests
	// pages counts the open status connections. noticed takes one item for each page that has noticed the cut.
	pages   atomic.Int32
	noticed chan struct{}

	mu    sync.Mutex
	route Route
	// spares is nil unless the route has them.
	spares *spares
	// routeLife ends when the route is replaced, serverLife when its server is, life as Close begins, and bound as it ends.
	routeLife, serverLife, life, bound lifetime
}

type lifetime struct {
	context.Context
	end context.CancelFunc
}

func begin(parent context.Context) lifetime {
	ctx, end := context.WithCancel(parent)
	return lifetime{ctx, end}
}

// Listen binds the preferred port if that is free, and otherwise another. It holds connections until Set.
func Listen(on Loopback, preferred int) (*Port, error) {
	listener, err := bind(on, preferred)
	if err != nil {
		return nil, err
	}
	p := &Port{listener: listener, noticed: make(chan struct{}), bound: begin(context.Background())}
	p.life = begin(p.bound)
	p.serverLife = begin(p.life)
	p.routeLife = begin(p.serverLife)
	p.serving.Go(func() { accept(listener, &p.serving, p.serve) })
	return p, nil
}

func bind(on Loopback, number int) (listener net.Listener, err error) {
	for range 100 {
		if number > 0 {
			if listener, err = on(number); err == nil {
				break
			}
		}
		number = firstPort + rand.IntN(lastPort-firstPort)
	}
	return listener, err
}

// Number is the port's number.
func (p *Port) Number() int { return p.listener.Addr().(*net.TCPAddr).Port }

// Set replaces the route.
func (p *Port) Set(route Route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routeLife.end()
	if route.Server != p.route.Server {
		p.serverLife.end()
		p.serverLife = begin(p.life)
	}
	p.route, p.routeLife, p.spares = route, begin(p.serverLife), nil
	if route.Dial != nil && route.Ahead != nil {
		p.spares = &spares{life: p.routeLife, dial: route.Ahead, workers: &p.serving}
		p.spares.fill()
	}
}

// Close cuts the port's connections, and frees it once the open pages have noticed. Until a page has,
// it goes on sending its requests, which must not reach whoever takes the port.
func (p *Port) Close() {
	p.mu.Lock()
	pages, wait := p.pages.Load(), p.route.NoticeWait
	p.life.end()
	p.mu.Unlock()
	p.awaitNotice(pages, wait)
	_ = p.listener.Close()
	p.bound.end()
	p.serving.Wait()
}

func (p *Port) awaitNotice(pages int32, wait time.Duration) {
	timeout := time.After(wait)
	for range pages {
		select {
		case <-p.noticed:
		case <-timeout:
			return
		}
	}
}

// turnAway takes a connection that came after the cut.
func (p *Port) turnAway(c *client) {
	if c.speaks(p.bound) && c.begins(NoticePath) {
		select {
		case p.noticed <- struct{}{}:
		case <-p.bound.Done():
		}
	}
}

func (p *Port) current() (route Route, ready *spares, routeLife, serverLife context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.route, p.spares, p.routeLife, p.serverLife
}

// accept serves each connection in a goroutine of serving, until the listener is closed.
func accept(listener net.Listener, serving *sync.WaitGroup, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			serving.Go(func() { serve(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(pause)
		}
	}
}

func (p *Port) serve(conn net.Conn) {
	c := &client{Conn: conn}
	defer c.Close()
	if p.life.Err() != nil {
		p.turnAway(c)
		return
	}
	for tried := false; p.life.Err() == nil; {
		route, ready, routeLife, serverLife := p.current()
		if route.Status != nil && c.wantsStatus() {
			p.pages.Add(1)
			defer p.pages.Add(-1)
			c.handle(p.life, route.Status)
			return
		}
		if route.Dial == nil {
			if !p.hold(routeLife, c, route) {
				return
			}
			continue
		}
		if ready != nil && c.early.Len() == 0 {
			if !c.speaks(routeLife) {
				return
			}
			continue
		}
		if ready != nil && !tried {
			if tried = true; ready.serve(serverLife, c) {
				return
			}
			continue
		}
		if server, err := route.Dial(routeLife); err == nil {
			join(serverLife, c, server, nil)
			return
		}
		select {
		case <-routeLife.Done():
		case <-time.After(pause):
		}
	}
}

// join copies both ways until both have ended, or ctx has. unheard is set where server is a spare that has yet to speak.
func join(ctx context.Context, c *client, server net.Conn, unheard *spare) {
	cut := func() { _, _ = c.Close(), server.Close() }
	defer cut()
	if ctx.Err() != nil {
		return
	}
	defer context.AfterFunc(ctx, cut)()
	var upload sync.WaitGroup
	upload.Go(func() {
		_, err := c.early.WriteTo(server)
		c.early, c.request = bytes.Buffer{}, nil
		if err != nil || !pass(server, c.Conn) {
			cut()
		}
	})
	if unheard != nil {
		<-unheard.spoke
		_, _ = c.Write(unheard.first) // If the client has gone, the copying finds that out.
	}
	if pass(c.Conn, server) {
		// A lost SSH connection reads as a clean end, and the browser need never close its own side.
		_ = c.SetReadDeadline(time.Now().Add(lastRead))
	} else {
		cut()
	}
	upload.Wait()
}

// lastRead is how long a client may go on sending once the server has finished.
const lastRead = 5 * time.Second

// pass copies to the end, and reports whether that end could be passed on as a half-close.
func pass(to net.Conn, from io.Reader) bool {
	_, err := io.Copy(to, from)
	return err == nil && closeWrite(to)
}

func closeWrite(conn net.Conn) bool {
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

// EndWrites is for a wrapper's CloseWrite. It closes a connection that cannot be half closed.
func EndWrites(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
