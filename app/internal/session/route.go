package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// routes returns those to try, best first.
func (l *link) routes() []settings.Route {
	switch chosen := l.cluster.get().Route; {
	case chosen == settings.RouteDirect || chosen == settings.RouteNode:
		return []settings.Route{chosen}
	case l.lessons().Route == settings.RouteNode:
		return []settings.Route{settings.RouteNode, settings.RouteDirect}
	}
	return []settings.Route{settings.RouteDirect, settings.RouteNode}
}

// bind keeps Jupyter off the cluster's network wherever it can be reached without.
func (l *link) bind(name settings.Scheduler) notebook.Bind {
	if name.Kind().Local || l.routes()[0] == settings.RouteNode {
		return notebook.BindLoopback
	}
	return notebook.BindAll
}

// findWay probes a server by each route and name in turn. j is nil for a server that was started by hand.
func (l *link) findWay(ctx context.Context, c *connection, server *notebook.Server, token string, j *job, name settings.Scheduler) (way, *Problem) {
	routes, hosts, teaches := l.routes(), server.Hosts, j
	found, _ := c.finding(ctx) // If the connection is lost, the probe says so.
	if name.Kind().Local {
		teaches = nil
	}
	switch {
	// The name may lead to several servers, and on another one that port is someone else's.
	case name.Kind().Local && j != nil && j.Node == found.HostName:
		routes, hosts = []settings.Route{settings.RouteDirect}, []string{string(notebook.BindLoopback)}
	case j == nil && net.ParseIP(server.Hosts[0]).IsLoopback():
		routes = []settings.Route{settings.RouteDirect}
	case j != nil && j.report.Status.Bind == notebook.BindLoopback:
		routes = []settings.Route{settings.RouteNode}
	}
	var tried []string
	code := nodeUnreachable
	for _, route := range routes {
		for _, host := range hosts {
			w := way{route, host}
			err := l.probe(ctx, c, w, server, token, len(routes) > 1)
			refusal, _ := errors.AsType[*tunnel.Error](err)
			switch {
			case err == nil:
				l.learnRoute(route, teaches)
				return w, nil
			case errors.Is(err, notebook.ErrUnguarded):
				return way{}, problem(unguarded)
			case errors.Is(err, notebook.ErrNotJupyter) && j == nil:
				code = attachRefused
			case c.lost() || ctx.Err() != nil:
				return way{}, explain(&tunnel.Error{Kind: tunnel.Lost, Err: err})
			case refusal != nil && refusal.Kind == tunnel.ForwardingOff && route == settings.RouteDirect:
				return way{}, explain(err)
			}
			tried = append(tried, fmt.Sprintf("%s, %s port %d: %v", route, host, server.Port, err))
		}
	}
	if j != nil && !j.WasReady {
		// The site may have changed, and a Jupyter on loopback leaves no other route to try.
		l.learnRoute("", teaches)
	}
	return way{}, NewProblem(code, nil, printable(notebook.Redact(strings.Join(tried, "\n"), token)))
}

func (l *link) probe(ctx context.Context, c *connection, w way, server *notebook.Server, token string, hurry bool) error {
	t := &l.broker.timing
	ctx, cancel := context.WithTimeout(ctx, t.Probe)
	defer cancel()
	return server.Probe(ctx, func(ctx context.Context) (net.Conn, error) {
		if hurry && w.route == settings.RouteDirect {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, t.DirectDial)
			defer cancel()
		}
		return c.dial(ctx, w, server)
	}, token)
}

// learnRoute goes only by the app's own jobs: how someone bound their server says nothing of the site.
func (l *link) learnRoute(route settings.Route, j *job) {
	if j != nil {
		l.learn(func(known *lessons) {
			known.Route, known.OnScratch = route, known.OnScratch || j.OnScratch && j.report.Status.HomeReadOnly
		})
	}
}

// leaveNode ends the SSH connection to a node, unless a session other than leaver's goes through it.
func (l *link) leaveNode(leaver *runner, c *connection, w way) {
	if w.route != settings.RouteNode {
		return
	}
	for _, r := range l.broker.members(l) {
		k := r.latest.get().known
		if r == leaver {
			k = r.known
		}
		if k.guest.way == w || slices.ContainsFunc(k.Jobs, func(j job) bool { return j.reach.way == w }) {
			return
		}
	}
	leaver.effects.Go(func() { c.ForgetNode(w.host) })
}
