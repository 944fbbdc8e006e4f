package session

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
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
	// found is what the host has, once it has been asked.
	found atomic.Pointer[scheduler.Finding]
	// schedulers are those that have been made for it, by name and options.
	schedulers sync.Map
	since      time.Time
	// forwards is set once the site is known to allow forwarding.
	forwards atomic.Bool
}

func newConnection(conn *tunnel.Conn, since time.Time) *connection {
	return &connection{Conn: conn, since: since}
}

// files is the site for all that needs no scheduler.
func (c *connection) files() notebook.Site { return c.siteWith("", nil) }

// siteWith is the site as one scheduler serves it. A session keeps to the one that has its jobs, whatever is set later.
func (c *connection) siteWith(name settings.Scheduler, options map[string]string) notebook.Site {
	made, _ := c.schedulers.LoadOrStore(fmt.Sprint(name.Kind().Name, options), name.Kind().New(options))
	return notebook.Site{Shell: c.shell, Scheduler: made.(scheduler.Scheduler)}
}

// detect asks the host what it has. That also finds out whether a connection that has been idle is still there.
func (c *connection) detect(ctx context.Context) (scheduler.Finding, error) {
	found, err := scheduler.Detect(ctx, c.shell)
	if err == nil {
		c.found.Store(&found)
	}
	return found, err
}

func (c *connection) finding(ctx context.Context) (scheduler.Finding, error) {
	if found := c.found.Load(); found != nil {
		return *found, nil
	}
	return c.detect(ctx)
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
