package port

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"time"

	"github.com/armon/go-socks5"
)

// greetingWait is how long a SOCKS client has to say where it wants to go.
const greetingWait = 30 * time.Second

// What a Reach can fail with. Any other failure is given to the client as "host unreachable".
// The SOCKS library picks its reply by these very words.
var (
	ErrRefused   = errors.New("connection refused")
	ErrNoNetwork = errors.New("network is unreachable")
)

// A Reach connects to HOST:PORT, with the host as the client gave it. Its context bounds only the dial.
type Reach func(ctx context.Context, address string) (net.Conn, error)

// A SOCKS is a SOCKS5 proxy on loopback. It takes only CONNECT, and resolves no name.
type SOCKS struct {
	listener net.Listener
	reach    Reach
	life     lifetime
	serving  sync.WaitGroup
}

// ListenSOCKS binds that very port, or for 0 any.
func ListenSOCKS(on Loopback, number int, reach Reach) (s *SOCKS, err error) {
	s = &SOCKS{reach: reach}
	if number == 0 {
		s.listener, err = bind(on, 0)
	} else {
		s.listener, err = on(number)
	}
	if err != nil {
		return nil, err
	}
	s.life = begin(context.Background())
	s.serving.Go(func() { accept(s.listener, &s.serving, s.serve) })
	return s, nil
}

// Number is the port's number.
func (s *SOCKS) Number() int { return s.listener.Addr().(*net.TCPAddr).Port }

// Close frees the port and cuts its connections.
func (s *SOCKS) Close() {
	_ = s.listener.Close()
	s.life.end()
	s.serving.Wait()
}

func (s *SOCKS) serve(client net.Conn) {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	_ = client.SetDeadline(time.Now().Add(greetingWait))
	// New has no way to fail.
	server, _ := socks5.New(&socks5.Config{
		Resolver: unresolved{},
		// Where the user goes is nothing for a log.
		Logger: log.New(io.Discard, "", 0),
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			_ = client.SetDeadline(time.Time{})
			target, err := s.reach(ctx, address)
			if err != nil {
				return nil, replyError(err)
			}
			context.AfterFunc(ctx, func() { _ = target.Close() })
			return unbound{target}, nil
		},
	})
	_ = server.ServeConn(client) // The client has been told.
}

// replyError keeps a host's name out of the words that choose the reply.
func replyError(err error) error {
	for _, known := range []error{ErrRefused, ErrNoNetwork} {
		if errors.Is(err, known) {
			return known
		}
	}
	return errors.New("host unreachable")
}

// unresolved has the library pass a name on as it is.
type unresolved struct{}

func (unresolved) Resolve(ctx context.Context, _ string) (context.Context, net.IP, error) {
	return ctx, nil, nil
}

// unbound is a connection whose own address is not known here. The library must have one for its reply.
type unbound struct{ net.Conn }

func (unbound) LocalAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func (u unbound) CloseWrite() error { return EndWrites(u.Conn) }
