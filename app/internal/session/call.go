package session

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"nbferry/app/internal/settings"
)

// A call is one front end's request, for as long as it waits.
type call struct {
	Caller
	ctx    context.Context
	broker *Broker
	began  time.Time
	// retried is set once the call has had its second sign-in.
	retried bool
	shown   Session
}

// enter begins a call, whose context also ends when the broker quits.
func (b *Broker) enter(ctx context.Context, c Caller) (*call, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	quit := func() { cancel(problem(brokerQuit)) }
	unhook := context.AfterFunc(b.life, quit)
	if b.life.Err() != nil {
		quit()
	}
	return &call{Caller: c, ctx: ctx, broker: b, began: b.clock.now()}, func() { unhook(); cancel(nil) }
}

// failure is why the call failed: the end of its context, if that came first.
func (c *call) failure(err error) error {
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	return explain(err)
}

func (c *call) progress(s Session) {
	if c.Progress != nil && !reflect.DeepEqual(s, c.shown) {
		c.shown = s
		c.Progress(s)
	}
}

// mayRetry allows one more sign-in where the connection turns out to have been
// dead all along. Later on the user may be gone, and a sign-in can push to their phone.
func (c *call) mayRetry() bool {
	may := !c.retried && c.broker.clock.now().Sub(c.began) < c.broker.timing.Present
	c.retried = true
	return may
}

// use signs in if need be, and runs do.
func (c *call) use(l *link, do func(*connection) error) error {
	for {
		conn, failure := l.signIn(c.ctx, c.Caller)
		if failure != nil {
			return c.failure(failure)
		}
		err := do(conn)
		if err == nil {
			return nil
		}
		if missed := conn.MissedPush(); missed != nil {
			return c.failure(missed) // Another try would send another push.
		}
		if !conn.lost() || c.ctx.Err() != nil || !c.mayRetry() {
			return c.failure(err)
		}
	}
}

// onCluster is a whole call that does one thing over a cluster's connection.
func (b *Broker) onCluster(ctx context.Context, caller Caller, cluster settings.Cluster, do func(context.Context, *link, *connection) error) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return err
	}
	return c.use(l, func(conn *connection) error { return do(c.ctx, l, conn) })
}

// resume makes sure of a working connection for a session that has not ended.
func (c *call) resume(r *runner) error {
	if o := r.latest.get(); o.ended() || !o.Cleared {
		return nil
	}
	if err := c.takeEdits(r); err != nil {
		return err
	}
	err := c.use(r.link(), func(conn *connection) error { return conn.checkShell(c.ctx) })
	// Have the session take note of the connection before anyone reads it.
	r.send(ticked{})
	return err
}

// takeEdits has a session that is not connected go by its cluster's settings as the caller now has them.
func (c *call) takeEdits(r *runner) error {
	before := r.link()
	i := slices.IndexFunc(c.Clusters, func(cluster settings.Cluster) bool { return cluster.Name == before.cluster.get().Name })
	if i < 0 || c.Clusters[i] == before.cluster.get() || before.status.get().phase == linkUp {
		return nil
	}
	l, err := c.linkTo(c.Clusters[i])
	if err != nil || l == before {
		return err
	}
	return c.use(l, func(conn *connection) error { return l.discover(c.ctx, conn) })
}

var errTimeUp = errors.New("the wait is over")

// await reports progress until done holds or the session has ended. It gives up
// where only a sign-in would get further, and with errTimeUp at the time limit, if there is one.
func (c *call) await(r *runner, limit <-chan time.Time, done func(*outcome) bool) (outcome, error) {
	for {
		o, changed := r.latest.watch()
		c.progress(o.session)
		switch {
		case o.ended() || done(&o):
			return o, nil
		case o.session.State != NeedsSignIn:
		case !c.mayRetry():
			return o, problemAbout(signInNeeded, string(o.ID), "")
		default:
			if err := c.resume(r); err != nil {
				return r.latest.get(), err
			}
			continue
		}
		select {
		case <-changed:
		case <-limit:
			return o, errTimeUp
		case <-c.ctx.Done():
			return o, context.Cause(c.ctx)
		case <-r.done:
			if o = r.latest.get(); !o.ended() {
				return o, problem(brokerQuit)
			}
		}
	}
}
