package broker

import (
	"cmp"
	"context"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
)

// Open implements session.Service.
func (b *Broker) Open(ctx context.Context, caller session.Caller, id session.ID) (session.Opened, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return session.Opened{}, err
	}
	if r.Latest().Kind() == machine.KindBatch {
		return session.Opened{}, session.NotANotebook.About(string(id), "")
	}
	c.progress(r.Latest().Session)
	if err := c.reconnect(r); err != nil {
		return session.Opened{Session: r.Latest().Session}, err
	}
	return c.awaitReady(r)
}

// awaitReady waits for the session to be ready, and makes its links.
func (c *call) awaitReady(r *runner) (session.Opened, error) {
	o, err := c.await(r, nil, func(o *machine.Snapshot) bool { return o.Session.State == session.Ready || o.Unreachable() != nil })
	if err != nil {
		return session.Opened{Session: o.Session}, err
	}
	if o.Session.State != session.Ready {
		return session.Opened{Session: o.Session}, cmp.Or(o.Ending, o.Unreachable())
	}
	server, _ := o.Route()
	url := server.App.URL(*server.At, o.LocalPort, server.Token)
	link, err := c.broker.links.To(url)
	if err != nil {
		return session.Opened{Session: o.Session}, session.NewProblem(session.NoLocalPort, nil, err.Error())
	}
	r.Send(machine.Opened{})
	return session.Opened{Session: o.Session, URL: url, BrowserURL: link}, nil
}
