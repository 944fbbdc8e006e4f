package session

import (
	"context"
	"net"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session/port"
	"nbferry/notebook"
)

// routing is all that a port's route depends on.
type routing struct {
	job  int
	way  way
	over *connection
	page port.Page
}

// nobody is the server of a session whose jobs are on their way out.
const nobody = -1

// route points the session's port at its server, or has it hold connections.
func (r *runner) route(s Session) {
	k, a := &r.known, r.address.Load()
	next := routing{page: pageFor(s)}
	switch j := k.current(); {
	case k.ended() || j != nil && j.leaving():
		next.job = nobody
	case j != nil:
		next.job = j.Number
	}
	if next.job != nobody && k.target().verified() {
		next.way, next.over = k.target().way, r.over
	}
	show := func() { a.shown.set(shownSession{outcome{*k, s}, r}) }
	if next != r.routed && a != nil {
		route := port.Route{Server: next.job, Page: next.page}
		if k.Attached == nil {
			route.Status = tabServer{r.broker, a}
		}
		if next.over != nil {
			route.Ahead = r.dialer(next, *k.target())
			route.Dial = r.reporting(route.Ahead, next.job)
		}
		a.asOwner(r.id, func() {
			if a.shown.get().runner == nil {
				show() // A tab that has been waiting for the port must find the session there.
			}
			a.port.Set(route)
		})
		if before := r.routed; before.over != nil && before.job != next.job {
			r.link().leaveNode(r, before.over, before.way)
		}
		r.routed = next
	}
	// A tab that is told of a ready session loads it, so this comes after the route.
	a.asOwner(r.id, show)
	if k.ended() && k.Dismissed && !r.hasTab() {
		r.closePort()
	}
}

func (r *runner) dialer(to routing, target reach) port.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, r.broker.timing.Probe)
		defer cancel()
		return to.over.dial(ctx, to.way, target.server)
	}
}

// reporting has a dial that fails put the job's server in doubt.
func (r *runner) reporting(dial port.Dialer, job int) port.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil && ctx.Err() == nil {
			// The runner may be closing this very port, which ends ctx.
			select {
			case r.events <- delivery{dialFailed{job}, make(chan struct{})}:
			case <-ctx.Done():
			}
		}
		return conn, err
	}
}

func pageFor(s Session) port.Page {
	page := port.Page{Title: s.State.Label(), Status: s.Status, Hint: i18n.Text("page.wait"), Final: s.State == Ended}
	switch {
	case s.State == NeedsSignIn:
		page.Hint = i18n.With("page.sign-in", i18n.Args{"Subject": string(s.ID)})
	case page.Final && s.Attached:
		page.Hint = i18n.Text("page.ended")
	case page.Final:
		page.Hint, page.Revivable = i18n.Text("tab.page-ended"), true
	}
	if !s.Attached {
		page.Script = notebook.TabStatusScript()
	}
	return page
}
