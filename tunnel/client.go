package tunnel

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/link"
)

// A transport is what a client's channels run over: SSH of our own, or a ControlMaster.
type transport interface {
	OpenChannel(kind string, payload []byte) (ssh.Channel, <-chan *ssh.Request, error)
	// Received grows whenever something comes from the server.
	Received() int64
	Wait() error
	Close() error
}

type sshTransport struct {
	ssh.Conn
	stream *link.Watched
}

func (s sshTransport) Received() int64 { return s.stream.Received() }
func (s sshTransport) Close() error    { return s.stream.Close() }

// A client is one SSH connection that has signed in: to a jump host, the login node or a compute node.
type client struct {
	hop  string
	conn transport
	// ping returns when the server has answered, or the connection has ended. A ControlMaster has none, and so no pacer.
	ping  func()
	pacer *link.Pacer
	// lifetime ends with the connection. Its cause is an *Error of kind Lost.
	lifetime context.Context
	cancel   context.CancelCauseFunc

	mu      sync.Mutex
	workers sync.WaitGroup
}

func newClient(hop string, conn transport) *client {
	c := &client{hop: hop, conn: conn}
	c.lifetime, c.cancel = context.WithCancelCause(context.Background())
	c.workers.Go(func() { c.end(conn.Wait()) })
	return c
}

func newSSHClient(hop string, conn sshTransport, channels <-chan ssh.NewChannel, requests <-chan *ssh.Request) *client {
	c := newClient(hop, conn)
	// The library has them take turns too, but on a mutex, which would stop the clock of testing/synctest.
	turn := make(chan struct{}, 1)
	c.ping = func() {
		turn <- struct{}{}
		_, _, _ = conn.SendRequest("keepalive@openssh.com", true, nil)
		<-turn
	}
	c.pacer = link.NewPacer(conn.stream, c.ping, c.spawn)
	c.workers.Go(func() { ssh.DiscardRequests(requests) })
	c.workers.Go(func() {
		for channel := range channels {
			_ = channel.Reject(ssh.Prohibited, "") // fails only once the connection has ended
		}
	})
	return c
}

func (c *client) end(cause error) {
	c.mu.Lock()
	c.cancel(&Error{Kind: Lost, Hop: c.hop, Err: cause})
	c.mu.Unlock()
	c.conn.Close()
}

func (c *client) close() {
	c.end(net.ErrClosed)
	c.workers.Wait()
}

func (c *client) err() error { return context.Cause(c.lifetime) }

// spawn starts work that the end of the connection will end, unless that has come already.
func (c *client) spawn(work func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() != nil {
		return false
	}
	c.workers.Go(work)
	return true
}

// open returns the server's refusal as an *ssh.OpenChannelError, and any other failure as an *Error.
func (c *client) open(ctx context.Context, kind string, payload []byte) (ssh.Channel, <-chan *ssh.Request, error) {
	type outcome struct {
		channel  ssh.Channel
		requests <-chan *ssh.Request
		err      error
	}
	if ctx.Err() != nil {
		return nil, nil, &Error{Kind: Cancelled, Hop: c.hop, Err: ctx.Err()}
	}
	opened := make(chan outcome)
	c.spawn(func() {
		channel, requests, err := c.conn.OpenChannel(kind, payload)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); err != nil && !refused {
			c.end(err)
			return
		}
		select {
		case opened <- outcome{channel, requests, err}:
			return
		case <-ctx.Done():
		case <-c.lifetime.Done():
		}
		if err == nil {
			channel.Close()
			ssh.DiscardRequests(requests)
		}
	})
	select {
	case o := <-opened:
		return o.channel, o.requests, o.err
	case <-ctx.Done():
		return nil, nil, &Error{Kind: Cancelled, Hop: c.hop, Err: ctx.Err()}
	case <-c.lifetime.Done():
		return nil, nil, c.err()
	}
}

// dial connects from the server to a TCP address, waiting no longer than limit.
func (c *client) dial(ctx context.Context, host string, port int, limit time.Duration) (net.Conn, error) {
	request := struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{host, uint32(port), "127.0.0.1", 0}
	return c.forward(ctx, "direct-tcpip", ssh.Marshal(request), net.JoinHostPort(host, strconv.Itoa(port)), limit)
}

// dialSocket connects from the server to one of its Unix sockets.
func (c *client) dialSocket(ctx context.Context, path string, limit time.Duration) (net.Conn, error) {
	request := struct {
		Path, Reserved string
		Zero           uint32
	}{Path: path}
	return c.forward(ctx, "direct-streamlocal@openssh.com", ssh.Marshal(request), path, limit)
}

func (c *client) forward(ctx context.Context, kind string, payload []byte, addr string, limit time.Duration) (net.Conn, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	asked := time.Now()
	channel, requests, err := c.open(bounded, kind, payload)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, &Error{Kind: ForwardingOff, Hop: c.hop, Detail: addr + ": " + refusal.Reason.String()}
	case refused:
		return nil, &Error{Kind: NodeUnreachable, Hop: c.hop, Detail: addr + ": " + refusal.Message}
	case kindOf(err) == Cancelled && !errors.Is(ctx.Err(), context.Canceled):
		return nil, &Error{Kind: NodeUnreachable, Hop: c.hop, Err: context.DeadlineExceeded, Detail: addr + ": no answer"}
	case err != nil:
		return nil, err
	}
	if c.pacer != nil {
		c.pacer.Saw(time.Since(asked))
	}
	conn, carry := link.Forward(channel, requests, c.pacer)
	if !c.spawn(carry) {
		return nil, c.err()
	}
	return conn, nil
}

// keepAlive ends the connection when it falls silent and probe brings no answer.
func (c *client) keepAlive(t Timing, probe func()) {
	// A probe that falls due while the last is still returning must still go out, or a live link would seem dead.
	due := make(chan struct{}, 1)
	c.spawn(func() {
		defer close(due)
		c.spawn(func() {
			for range due {
				if c.lifetime.Err() == nil {
					probe()
				}
			}
		})
		k := link.Keepalive{Quiet: t.Keepalive, Dead: t.Dead, Wake: t.Wake}
		if err := k.Run(c.lifetime, c.conn.Received, due); err != nil {
			c.end(err)
		}
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
