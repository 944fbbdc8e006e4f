package tunnel

import (
	"context"
	"errors"
	"net"
)

// A NodeAddress is one of the addresses that a program on a node may listen on.
type NodeAddress int

// The addresses of a node. A program that listens on all of them is found at Loopback.
const (
	Loopback  NodeAddress = iota // 127.0.0.1
	Loopback6                    // ::1
	OwnName                      // what the node makes of its own name
)

func (a NodeAddress) on(node Node) string {
	switch a {
	case Loopback6:
		return "::1"
	case OwnName:
		return node.Host
	default:
		return loopback
	}
}

// ErrPortClosed is wrapped by a NodeUnreachable that got on to the node, and found nothing listening.
var ErrPortClosed = errors.New("nothing listens on that port")

// A Visit is a way on to a node that shares nothing with DialNode or with another
// Visit, so that neither its failures nor its end touch them.
type Visit struct {
	conn  *Conn
	node  Node
	route *nodeRoute
}

// Visit signs in to the node as DialNode does, at the first Dial. It lasts until Close, or the connection's end.
func (c *Conn) Visit(node Node) *Visit { return &Visit{c, node, c.newRoute()} }

// Dial connects from the node to one of its own ports. Unlike DialNode, it always tells a closed port by ErrPortClosed.
func (v *Visit) Dial(ctx context.Context, address NodeAddress, port int) (net.Conn, error) {
	if err := v.node.check(port); err != nil {
		return nil, err
	}
	return v.conn.dialBy(ctx, v.route, v.node, endpoint{address: address, port: port, sure: true})
}

// Close ends the visit, with the connections that use it. It does not wait.
func (v *Visit) Close() { v.route.forget() }
