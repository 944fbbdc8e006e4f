package session

import (
	"context"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// A connection is one sign-in, as the notebook package wants it.
type connection struct {
	*tunnel.Conn
	site  notebook.Site
	since time.Time
	// forwards is set once the site is known to allow forwarding.
	forwards atomic.Bool
}

func newConnection(conn *tunnel.Conn, since time.Time) *connection {
	c := &connection{Conn: conn, since: since}
	c.site = notebook.Site{Shell: c.shell, Scheduler: scheduler.Slurm()}
	return c
}

func (c *connection) shell(ctx context.Context, script string) (scheduler.Output, error) {
	result, err := c.Run(ctx, script)
	return scheduler.Output{Stdout: string(result.Stdout), Stderr: string(result.Stderr), Exit: result.Exit}, err
}

func (c *connection) lost() bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}

// checkShell also finds out whether a connection that has been idle is still there.
func (c *connection) checkShell(ctx context.Context) error {
	_, err := c.Run(ctx, "true")
	return err
}

func (c *connection) checkForwarding(ctx context.Context) error {
	if c.forwards.Load() {
		return nil
	}
	err := c.CheckForwarding(ctx)
	c.forwards.Store(err == nil)
	return err
}

func (c *connection) dial(ctx context.Context, w way, server *notebook.Server) (net.Conn, error) {
	if w.route == settings.RouteNode {
		return c.DialNode(ctx, tunnel.Node{Host: w.host, HostKeys: server.HostKeys}, server.Port)
	}
	return c.Dial(ctx, net.JoinHostPort(w.host, strconv.Itoa(server.Port)))
}
