package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/tunnel"
)

// Routes returns those to try from the login node to a compute node, best first.
func (c *Cluster) Routes() []settings.Route {
	switch chosen := c.Settings().Route; {
	case chosen == settings.RouteDirect || chosen == settings.RouteNode:
		return []settings.Route{chosen}
	case c.memory().Route == settings.RouteNode:
		return []settings.Route{settings.RouteNode, settings.RouteDirect}
	}
	return []settings.Route{settings.RouteDirect, settings.RouteNode}
}

// FindPath probes a server by each route and name in turn. name is the scheduler of its job.
func (c *Conn) FindPath(ctx context.Context, server machine.Server, name settings.Scheduler) (machine.NodePath, *session.Problem) {
	routes, hosts := c.Cluster.Routes(), server.At.Hosts
	found, _ := c.Detected(ctx) // If the connection is lost, the probe says so.
	switch {
	// The name may lead to several servers, and on another one that port is someone else's.
	case name.Kind().Local && server.InJob && server.Node == found.HostName:
		routes, hosts = []settings.Route{settings.RouteDirect}, []string{string(notebook.BindLoopback)}
	case !server.InJob && net.ParseIP(hosts[0]).IsLoopback():
		routes = []settings.Route{settings.RouteDirect}
	case server.Loopback:
		routes = []settings.Route{settings.RouteNode}
	}
	remember := func(route settings.Route) {
		// How someone bound a server by hand says nothing of the site.
		if server.InJob && !name.Kind().Local {
			c.Cluster.remember(func(m *store.ClusterMemory) { m.Route, m.OnScratch = route, m.OnScratch || server.MovedToScratch })
		}
	}
	var tried []string
	code := session.NodeUnreachable
	for _, route := range routes {
		for _, host := range hosts {
			server.Path = machine.NodePath{Route: route, Host: host}
			err := c.probe(ctx, server, len(routes) > 1)
			refusal, _ := errors.AsType[*tunnel.Error](err)
			switch {
			case err == nil:
				remember(route)
				return server.Path, nil
			case errors.Is(err, apps.ErrUnguarded):
				return machine.NodePath{}, session.Unguarded.Problem()
			case errors.Is(err, apps.ErrWrongServer) && !server.InJob:
				code = session.AttachRefused
			case c.Lost() || ctx.Err() != nil:
				return machine.NodePath{}, session.Explain(&tunnel.Error{Kind: tunnel.Lost, Err: err})
			case refusal != nil && refusal.Kind == tunnel.ForwardingOff && route == settings.RouteDirect:
				return machine.NodePath{}, session.Explain(err)
			}
			tried = append(tried, fmt.Sprintf("%s, %s port %d: %v", route, host, server.At.Port, err))
		}
	}
	if !server.WasReady {
		// The site may have changed, and a Jupyter on loopback leaves no other route to try.
		remember("")
	}
	return machine.NodePath{}, session.NewProblem(code, nil, session.CleanDetail(notebook.Redact(strings.Join(tried, "\n"), server.Token)))
}

// probe gives the direct route less time if there is another, as a firewall may drop it in silence.
func (c *Conn) probe(ctx context.Context, server machine.Server, hasOtherRoute bool) error {
	t := c.Cluster.config.Timing
	ctx, cancel := context.WithTimeout(ctx, t.Probe)
	defer cancel()
	return server.App.Probe(ctx, func(ctx context.Context) (net.Conn, error) {
		if hasOtherRoute && server.Path.Route == settings.RouteDirect {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, t.DirectDial)
			defer cancel()
		}
		return c.DialServer(ctx, server)
	}, *server.At, server.Token)
}

// DialServer connects by the server's Path.
func (c *Conn) DialServer(ctx context.Context, server machine.Server) (net.Conn, error) {
	if server.Path.Route == settings.RouteNode {
		return c.DialNode(ctx, tunnel.Node{Host: server.Path.Host, HostKeys: server.At.HostKeys}, server.At.Port)
	}
	return c.Dial(ctx, net.JoinHostPort(server.Path.Host, strconv.Itoa(server.At.Port)))
}

// LeaveNode ends the SSH connection to a path's node, unless a subscriber still goes through it.
func (c *Conn) LeaveNode(path machine.NodePath) {
	inUse := func(s Subscriber) bool { return s.Latest().Uses(path) }
	if path.Route == settings.RouteNode && !slices.ContainsFunc(c.Cluster.allSubscribers(), inUse) {
		c.ForgetNode(path.Host)
	}
}
