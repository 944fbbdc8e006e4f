package session

import (
	"cmp"
	"context"
)

// Open implements Service.
func (b *Broker) Open(ctx context.Context, caller Caller, id ID) (Opened, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return Opened{}, err
	}
	if r.latest.get().Batch != nil {
		return Opened{}, problemAbout(notANotebook, string(id), "")
	}
	c.progress(r.latest.get().session)
	if err := c.resume(r); err != nil {
		return Opened{Session: r.latest.get().session}, err
	}
	return c.open(r)
}

// open waits for the session to be ready, and makes its links.
func (c *call) open(r *runner) (Opened, error) {
	unreachable := func(o *outcome) *Problem {
		if p := o.session.Problem; o.session.State == Unresponsive && o.current().WasReady || o.session.State == Reconnecting && p != nil && p == o.target().failure {
			return p
		}
		return nil
	}
	o, err := c.await(r, nil, func(o *outcome) bool { return o.session.State == Ready || unreachable(o) != nil })
	if err != nil {
		return Opened{Session: o.session}, err
	}
	if o.session.State != Ready {
		return Opened{Session: o.session}, cmp.Or(o.Ending, unreachable(&o))
	}
	url := o.target().server.URL(o.LocalPort, o.token)
	link, err := c.broker.links.To(url)
	if err != nil {
		return Opened{Session: o.session}, NewProblem(noLocalPort, nil, err.Error())
	}
	r.send(opened{})
	return Opened{Session: o.session, URL: url, BrowserURL: link}, nil
}
