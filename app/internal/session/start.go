package session

import (
	"cmp"
	"context"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Start implements Service.
func (b *Broker) Start(ctx context.Context, caller Caller, request StartRequest) (Opened, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := request.Request.Check(); err != nil {
		return Opened{}, problemAbout(badRequest, err.Error(), "")
	}
	if objection := cmp.Or(Retired(request.Cluster), Objection(request.Cluster, request.Request)); objection != nil {
		return Opened{}, objection
	}
	rec := record{Cluster: request.Cluster, Profile: request.Profile, Request: request.completed(), Overridden: request.Overridden, NewLink: request.NewLink, wantedPort: request.LocalPort}
	if request.NewLink {
		b.forgetTokens(&rec)
	}
	r, recall, err := c.begin(request.Cluster, rec)
	if err != nil {
		return Opened{}, err
	}
	defer recall()
	opened, err := c.open(r)
	if better := r.link().explainRefusal(c.ctx, r.latest.get()); better != nil {
		r.send(explained{better})
		return Opened{Session: r.latest.get().session}, better
	}
	opened.TabOpen = err == nil && request.LocalPort != 0 && r.address.Load().tabs.get().open > 0
	return opened, err
}

// begin adds a session and has it cleared, with the caller's Prompter until recall.
func (c *call) begin(cluster settings.Cluster, rec record) (r *runner, recall func(), err error) {
	if _, err := c.linkTo(cluster); err != nil {
		return nil, nil, err
	}
	b, now := c.broker, c.broker.clock.now()
	rec.ID, rec.Cluster, rec.CreatedAt, rec.Jobs = b.newID(), cluster, now, []job{{Number: 1, PlannedAt: now}}
	if r, err = b.add(rec, nil); err != nil {
		return nil, nil, err
	}
	c.progress(r.latest.get().session)

	lent, loan := Caller{Env: c.Env}, c.lendPrompter()
	if c.Prompter != nil {
		lent.Prompter = loan
	}
	// The sign-in is this call's chance to prompt, however long it takes.
	c.retried = true
	b.spawn(func() { b.clear(r, lent) })
	return r, loan.recall, nil
}

// completed is the request with the site's modules, if it names no Python of its own.
func (r StartRequest) completed() notebook.Request {
	q := r.Request
	if len(q.Modules) == 0 && q.Venv == "" && q.Conda == "" && q.Setup == "" && q.Container == "" {
		q.Modules = r.Cluster.Preset().Modules
	}
	return q
}

// linkTo returns the link to a cluster as the user now has it set.
func (c *call) linkTo(cluster settings.Cluster) (*link, error) {
	if err := cluster.Check(); err != nil {
		return nil, problemAbout(badRequest, err.Error(), "")
	}
	if retired := Retired(cluster); retired != nil {
		return nil, retired
	}
	if c.ctx.Err() != nil {
		return nil, context.Cause(c.ctx)
	}
	l := c.broker.link(cluster)
	l.cluster.set(cluster)
	for _, r := range c.broker.members(l) {
		r.send(clusterEdited{cluster})
	}
	return l, nil
}

// clear signs in and makes sure that a job could run and be reached, before one is submitted.
// It is the broker's own work, so a start outlives a client that is killed.
func (b *Broker) clear(r *runner, caller Caller) {
	ctx, cancel := context.WithCancel(b.life)
	defer cancel()
	b.spawn(func() {
		defer cancel()
		for o, changed := r.latest.watch(); !o.ended() && ctx.Err() == nil; o, changed = r.latest.watch() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	c, leave := b.enter(ctx, caller)
	defer leave()
	err := c.use(r.link(), func(conn *connection) error {
		if _, err := conn.detect(ctx); err != nil {
			return err
		}
		if r.latest.get().Batch == nil {
			if err := conn.checkForwarding(ctx); err != nil {
				return err
			}
		}
		if rec := r.latest.get().record; rec.NewLink {
			if err := b.retireTokens(ctx, conn, &rec); err != nil {
				return err
			}
		}
		return r.prepare(ctx, conn)
	})
	if err == nil {
		err = b.addressLater(ctx, r)
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		r.send(abandoned{explain(err)})
	default:
		r.send(cleared{})
		r.watchQueue(ctx, (*known).current)
	}
}
