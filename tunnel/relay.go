package tunnel

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/hostkey"
)

//go:embed relay.sh
var relayScript string

const relayPending = 75

// One connection's close may arrive this long after that of a later one. The wait
// is made of rounds, so that a computer that stalls through one has not used it all up.
const (
	reorderRounds = 10
	reorderRound  = 5 * time.Millisecond
)

// relaySockets are named as in relay.sh.
var relaySockets = map[NodeAddress]string{Loopback: "socket", Loopback6: "socket6", Hostname: "named"}

// A relay is the login node's own ssh, forwarding a socket to one port of a compute
// node. It takes no session, so MaxSessions does not matter, and only the user can reach it.
type relay struct {
	folder string
	ready  bool
	stop   context.CancelFunc
}

// dialRelay replaces a relay that has ended since it was last used.
func (c *Conn) dialRelay(ctx context.Context, route *nodeRoute, node Node, to endpoint) (net.Conn, *relay, error) {
	r := route.relays[to.port]
	if r == nil {
		var err error
		if r, err = c.startRelay(ctx, route, node, to.port); err != nil {
			return nil, nil, err
		}
		route.relays[to.port] = r
	}
	worked := r.ready
	conn, err := c.useRelay(ctx, r, node, to.address)
	if err == nil || ctx.Err() != nil {
		return conn, r, err
	}
	r.stop()
	delete(route.relays, to.port)
	if worked && kindOf(err) == NodeUnreachable {
		return c.dialRelay(ctx, route, node, to)
	}
	return nil, nil, err
}

// confirm finds out whether conn got as far as its port, which a relay shows only by hanging up.
// The node answers in order, so by the time that it has refused a later connection it has decided on this one.
func (c *Conn) confirm(ctx context.Context, r *relay, node Node, conn net.Conn) (net.Conn, error) {
	first := make([]byte, 1)
	if later, err := c.login.dialSocket(ctx, r.folder+"/closed", c.timing.Connect); err == nil {
		_ = later.SetReadDeadline(time.Now().Add(c.timing.Connect))
		unhook := context.AfterFunc(ctx, func() { later.Close() })
		_, _ = later.Read(first)
		unhook()
		later.Close()
	}
	n, err := 0, os.ErrDeadlineExceeded
	for round := 0; round < reorderRounds && errors.Is(err, os.ErrDeadlineExceeded); round++ {
		_ = conn.SetReadDeadline(time.Now().Add(reorderRound))
		n, err = conn.Read(first)
	}
	_ = conn.SetReadDeadline(time.Time{})
	switch {
	case n > 0:
		return &readAheadConn{conn, io.MultiReader(bytes.NewReader(first), conn)}, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return conn, nil
	}
	conn.Close()
	return nil, &Error{Kind: NodeUnreachable, Hop: c.nodeHost(node).String(), Err: ErrPortClosed}
}

// A readAheadConn gives back the bytes that were already read from it.
type readAheadConn struct {
	net.Conn
	all io.Reader
}

func (b *readAheadConn) Read(p []byte) (int, error) { return b.all.Read(p) }

func (b *readAheadConn) CloseWrite() error {
	return b.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

func (c *Conn) startRelay(ctx context.Context, route *nodeRoute, node Node, port int) (*relay, error) {
	var known strings.Builder
	for _, entry := range hostkey.Published(node.HostKeys).Keys() {
		fmt.Fprintf(&known, "node %s", ssh.MarshalAuthorizedKey(entry.Key))
	}
	result, err := c.Run(ctx, fmt.Sprintf("%s\nrelay_start %s %d %s", relayScript, shellescape.Quote(node.Host), port, shellescape.Quote(known.String())))
	if err != nil {
		return nil, err
	}
	if result.Exit != 0 {
		return nil, c.relayError(node, result)
	}
	life, stop := context.WithCancel(route.lifetime)
	r := &relay{folder: string(result.Stdout), stop: stop}
	c.login.spawn(func() {
		<-life.Done()
		// If this fails the shell has gone, and the relay with it.
		_, _ = c.Run(c.login.lifetime, "rm -rf -- "+shellescape.Quote(r.folder))
	})
	return r, nil
}

func (c *Conn) useRelay(ctx context.Context, r *relay, node Node, address NodeAddress) (net.Conn, error) {
	bounded, cancel := context.WithTimeout(ctx, c.timing.Run)
	defer cancel()
	// Through a master, a relay that has ended would look like a closed port.
	r.ready = r.ready && !c.overMaster()
	for !r.ready {
		result, err := c.Run(bounded, relayScript+"\nrelay_state "+shellescape.Quote(r.folder))
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return nil, c.relayError(node, Result{Stderr: []byte("no answer")})
		case err != nil:
			return nil, err
		case result.Exit != 0 && result.Exit != relayPending:
			return nil, c.relayError(node, result)
		}
		r.ready = result.Exit == 0
	}
	return c.login.dialSocket(ctx, r.folder+"/"+relaySockets[address], c.timing.Connect)
}

func (c *Conn) relayError(node Node, result Result) error {
	e := &Error{Kind: NodeUnreachable, Hop: c.nodeHost(node).String(), Detail: strings.TrimSpace(string(result.Stderr))}
	e.Err = errors.New("the login node's ssh did not get through")
	if strings.Contains(e.Detail, "IDENTIFICATION HAS CHANGED") {
		e.Kind = HostKeyChanged
	}
	return e
}
