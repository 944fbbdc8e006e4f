package session

import (
	"context"
	"net"
	"time"

	"nbferry/app/internal/session/port"
	"nbferry/app/internal/words"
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
func (r *runner) route(s Session, now time.Time) {
	k := &r.known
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
	if next != r.routed && r.port != nil {
		route := port.Route{Server: next.job, Page: next.page}
		if next.over != nil {
			route.Ahead = r.dialer(next, *k.target())
			route.Dial = r.reporting(route.Ahead, next.job)
		}
		r.port.Set(route)
		if before := r.routed; before.over != nil && before.job != next.job {
			r.link().leaveNode(r, before.over, before.way)
		}
		r.routed = next
	}
	// An open tab that is reloaded gets to say why its notebook is gone, unless the user knows.
	if k.ended() && (k.Stop || k.Dismissed || now.Sub(k.NoticedAt) > r.broker.timing.Linger) {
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

func (r *runner) closePort() {
	if r.port != nil {
		r.port.Close()
		r.port = nil
	}
}

func pageFor(s Session) port.Page {
	page := port.Page{Title: s.State.Label(), Status: s.Status, Hint: words.Text("page.wait")}
	switch s.State {
	case NeedsSignIn:
		page.Hint = words.With("page.sign-in", words.Args{"Subject": string(s.ID)})
	case Ended:
		page.Hint, page.Final = words.Text("page.ended"), true
	default:
	}
	return page
}
