package port

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// keptAhead connections cover those that a browser opens at once when a page has come.
	keptAhead = browserConnections - 1
	// aheadLife is well under the time after which Jupyter, or a firewall, drops a silent connection.
	aheadLife = 2 * time.Minute
	// firstRead holds any ordinary request's head.
	firstRead = 4 << 10
)

// A spare is a connection that was made ahead of need, which saves its user a round trip.
type spare struct {
	net.Conn
	// spoke is closed once the server has sent first, or has gone and left that empty.
	spoke chan struct{}
	first []byte
}

// spares are those of one route, and end with it.
type spares struct {
	life    context.Context
	dial    Dialer
	workers *sync.WaitGroup

	mu   sync.Mutex
	idle []*spare
	// count includes those that are being made.
	count int
}

// fill is called only when there is a new route or a new request, so that a server that refuses or hangs up is not pestered.
func (s *spares) fill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.count < keptAhead && s.life.Err() == nil; s.count++ {
		s.workers.Go(s.keep)
	}
}

// keep makes a spare, and watches it until its server speaks or goes.
func (s *spares) keep() {
	conn, err := s.dial(s.life)
	made := &spare{Conn: conn, spoke: make(chan struct{})}
	s.mu.Lock()
	if err != nil {
		s.count--
		s.mu.Unlock()
		return
	}
	s.idle = append(s.idle, made)
	s.mu.Unlock()

	defer context.AfterFunc(s.life, func() { s.drop(made, false) })()
	defer time.AfterFunc(aheadLife, func() { s.drop(made, true) }).Stop()
	first := make([]byte, firstRead)
	n, _ := conn.Read(first)
	s.drop(made, false)
	made.first = first[:n]
	close(made.spoke)
}

// drop closes a spare, unless it has been taken.
func (s *spares) drop(old *spare, replace bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.idle, old)
	if i < 0 {
		return
	}
	s.idle = slices.Delete(s.idle, i, i+1)
	// Its keeper runs until the Close below, so workers cannot have come to an end.
	if replace && s.life.Err() == nil {
		s.workers.Go(s.keep)
	} else {
		s.count--
	}
	_ = old.Close()
}

// serve joins the client to a spare until both have ended. It reports false, and the request is still in early, if none would do.
func (s *spares) serve(ctx context.Context, c *client) bool {
	if c.repeatable() {
		if server := s.take(); server != nil && c.try(ctx, server) {
			join(ctx, c, server.Conn, nil)
			return true
		}
	} else if server := s.takeLive(); server != nil {
		join(ctx, c, server.Conn, server)
		return true
	}
	return false
}

// take returns nil if none is ready.
func (s *spares) take() *spare { return s.takeIf(func(*spare) bool { return true }) }

func (s *spares) takeIf(fits func(*spare) bool) (taken *spare) {
	defer s.fill()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) > 0 && s.life.Err() == nil && fits(s.idle[0]) {
		taken = s.idle[0]
		s.idle = slices.Delete(s.idle, 0, 1)
		s.count--
	}
	return taken
}

// A pinger is a connection that can show that it is alive, in fewer round trips than a new one takes.
type pinger interface{ Ping() <-chan struct{} }

// pingWait is how long a spare may take to answer before a new connection is tried.
const pingWait = 2 * time.Second

// takeLive is take for a request that cannot be sent twice. It returns a spare only once that has answered a ping.
func (s *spares) takeLive() *spare {
	taken := s.takeIf(func(one *spare) bool {
		_, can := one.Conn.(pinger)
		return can
	})
	if taken == nil {
		return nil
	}
	select {
	case <-taken.Conn.(pinger).Ping():
		return taken
	case <-taken.spoke:
	case <-s.life.Done():
	case <-time.After(pingWait):
	}
	_ = taken.Close()
	return nil
}

// speaks waits for the client's first bytes. It reports false if the client leaves instead.
func (c *client) speaks(ctx context.Context) bool {
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.SetReadDeadline(time.Unix(1, 0))
		close(woken)
	})
	chunk := make([]byte, firstRead)
	n, _ := c.Read(chunk)
	c.early.Write(chunk[:n])
	c.readHead()
	if !stop() {
		<-woken
		_ = c.SetReadDeadline(time.Time{})
		return true
	}
	return n > 0
}

// repeatable holds where all that has come is one request that may be sent twice. A link can be
// dead for a while before that is known, and what went into it may or may not have arrived.
func (c *client) repeatable() bool {
	_, rest, _ := bytes.Cut(c.early.Bytes(), []byte("\r\n\r\n"))
	return c.request != nil && c.request.Method == http.MethodGet && c.request.ContentLength == 0 && len(rest) == 0
}

// try sends the client's request over a spare. It reports false, and the request is still
// in early, if the spare ends without a word. Otherwise the two are to be joined.
func (c *client) try(ctx context.Context, s *spare) bool {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	sent, err := s.Write(c.early.Bytes())
	if err != nil {
		_ = s.Close()
	}
	_, left, stop := c.listen()
	waits := true
	select {
	case <-s.spoke:
	case <-left:
		// The server is told, and may answer all the same. Nothing is sent again for a client that has finished.
		waits = false
	}
	stop()
	if waits && len(s.first) == 0 {
		_ = s.Close()
		return false
	}
	if !waits {
		if _, err := s.Write(c.early.Bytes()[sent:]); err != nil || !closeWrite(s.Conn) {
			_ = s.Close()
		}
		sent = c.early.Len()
		<-s.spoke
	}
	c.early.Next(sent)
	_, _ = c.Write(s.first) // If the client has gone, the copying finds that out.
	return true
}
