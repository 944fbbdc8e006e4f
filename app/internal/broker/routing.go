package broker

import (
	"context"
	"net"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/apps"
)

// routing is all that a port's route depends on.
type routing struct {
	job  int
	path machine.NodePath
	conn *cluster.Conn
	page port.Page
}

// route points the session's port at its server, or has it hold connections.
func (r *runner) route(o *machine.Snapshot) {
	a := r.address.Load()
	if a == nil {
		return
	}
	server, job := o.Route()
	next := routing{job: job, path: server.Path, page: pageFor(&o.Session)}
	if next.path != (machine.NodePath{}) {
		next.conn = r.conn
	}
	a.asOwner(r.id, func() {
		if a.tabs.Shown.Get().ID == "" {
			a.tabs.Shown.Set(o) // A tab that has been waiting for the port must find the session there.
		}
		if next != r.routed {
			route := port.Route{Server: job, Page: next.page}
			if o.Kind() != machine.KindAttached {
				route.Status, route.NoticeWait = a.tabs, r.broker.timing.TabNotice
			}
			if next.conn != nil {
				route.Ahead = func(ctx context.Context) (net.Conn, error) {
					ctx, cancel := context.WithTimeout(ctx, r.broker.timing.Probe)
					defer cancel()
					return next.conn.DialServer(ctx, server)
				}
				route.Dial = r.reportingFailure(route.Ahead, job)
			}
			a.port.Set(route)
		}
		// A tab that is told of a ready session loads it, so this comes after the route.
		a.tabs.Shown.Set(o)
	})
	if r.routed = next; o.Ended() && o.Dismissed && !r.hasTab() {
		r.closePort()
	}
}

// reportingFailure has a dial that fails tell the state machine, which probes the server again.
func (r *runner) reportingFailure(dial port.Dialer, job int) port.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil && ctx.Err() == nil {
			// The runner may be closing this very port, which ends ctx.
			select {
			case r.events <- delivery{machine.DialFailed{Job: job}, make(chan struct{})}:
			case <-ctx.Done():
			}
		}
		return conn, err
	}
}

func pageFor(s *session.Session) port.Page {
	page := port.Page{Title: s.State.Label(), Status: s.Status, Hint: s.Words().Text("page.wait"), Final: s.State == session.Ended}
	switch {
	case s.State == session.NeedsSignIn:
		page.Hint = i18n.Text("page.sign-in")
	case page.Final && s.Attached:
		page.Hint = i18n.Text("page.ended")
	case page.Final:
		page.Hint, page.Revivable = s.Words().Text("tab.page-ended"), true
	}
	if !s.Attached {
		page.Script = apps.TabScript()
	}
	return page
}
