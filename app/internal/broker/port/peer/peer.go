// Package peer asks the system whose program is at the other end of a loopback connection, and
// keeps other accounts out of a listener. It knows nothing of what the listener serves.
//
// The systems' formats are read in files that build everywhere, so that any system can test them.
package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

// ErrOtherUser is why a client is refused whose account is known. Any other reason means that the system did not say.
var ErrOtherUser = errors.New("the client belongs to another account")

var (
	errNotFound = errors.New("the system does not list the client's socket")
	errFormat   = errors.New("the system's list of sockets has an unknown format")
)

const (
	// maxRefusals is how many refused clients of one listener are being answered at a time. The rest are cut off.
	maxRefusals = 16
	// refusalWait is how long a refused client may keep its connection.
	refusalWait = 2 * time.Second
)

// endpoints are the addresses of a connection, as the client's socket has them.
type endpoints struct{ local, remote netip.AddrPort }

func clientOf(conn *net.TCPConn) endpoints {
	// A nil *TCPAddr gives the zero address, which is no socket's.
	client, _ := conn.RemoteAddr().(*net.TCPAddr)
	server, _ := conn.LocalAddr().(*net.TCPAddr)
	return endpoints{
		address(client.AddrPort().Addr().AsSlice(), client.AddrPort().Port()),
		address(server.AddrPort().Addr().AsSlice(), server.AddrPort().Port()),
	}
}

// address gives an IPv4 address one form, though an IPv6 socket has it as ::ffff:a.b.c.d.
func address(ip []byte, port uint16) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), port)
}

// OwnerOnly returns a listener that accepts only this account's connections, and root's, to an IPv4
// loopback address. They are still *net.TCPConn. Any other client is sent what refusal makes of the reason.
// Nothing is logged, as a stranger could fill the log.
func OwnerOnly(inner *net.TCPListener, refusal func(reason error) []byte) net.Listener {
	return guard(inner, check, refusal)
}

type listener struct {
	inner   *net.TCPListener
	check   func(*net.TCPConn) error
	refusal func(error) []byte
	wait    time.Duration

	// slots holds a value for each refusal that is under way.
	slots    chan struct{}
	refusing sync.WaitGroup
	// mu keeps a refusal from starting while Close waits for them.
	mu   sync.Mutex
	life context.Context
	end  context.CancelFunc
}

func guard(inner *net.TCPListener, check func(*net.TCPConn) error, refusal func(error) []byte) *listener {
	l := &listener{inner: inner, check: check, refusal: refusal, wait: refusalWait, slots: make(chan struct{}, maxRefusals)}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

func (l *listener) Addr() net.Addr { return l.inner.Addr() }

// Accept checks each client in turn. That waits only for the kernel, never for the client.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.inner.AcceptTCP()
		if err != nil {
			return nil, err
		}
		reason := l.check(conn)
		if reason == nil {
			return conn, nil
		}
		if !l.startRefusal(conn, reason) {
			_ = conn.Close()
		}
	}
}

func (l *listener) startRefusal(conn *net.TCPConn, reason error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return false
	}
	select {
	case l.slots <- struct{}{}:
	default:
		return false
	}
	l.refusing.Go(func() {
		defer conn.Close()
		defer func() { <-l.slots }()
		defer context.AfterFunc(l.life, func() { _ = conn.Close() })()
		l.refuse(conn, reason)
	})
	return true
}

func (l *listener) refuse(conn *net.TCPConn, reason error) {
	_ = conn.SetDeadline(time.Now().Add(l.wait))
	// An HTTP client drops an answer that comes before its request.
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return
	}
	_, _ = conn.Write(l.refusal(reason))
	_ = conn.CloseWrite()
	// Closing with bytes unread resets the connection, and a browser then shows that and not the answer.
	_, _ = io.CopyN(io.Discard, conn, 1<<20)
}

func (l *listener) Close() error {
	err := l.inner.Close()
	l.mu.Lock()
	l.end()
	l.mu.Unlock()
	l.refusing.Wait()
	return err
}
