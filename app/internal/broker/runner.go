package broker

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/forward"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/session"
)

// A runner is the one goroutine that runs a session's state machine. It owns the session's ports.
type runner struct {
	id     session.ID
	broker *Broker
	// on is the session's cluster, which changes if that is given another address.
	on atomic.Pointer[remote]
	// address is nil for a batch job, and for a start until it has one. It may since have passed to another session.
	address  atomic.Pointer[address]
	forwards forward.Set
	// sshDialer serves all of the session's SSH clients.
	sshDialer sharedDialer
	// project is nil for a session that has none.
	project *sessionProject
	// latest is the result of the last step.
	latest  tracker.Value[*machine.Snapshot]
	events  chan delivery
	started sync.Once
	// done closes once the runner takes no more events.
	done chan struct{}

	// The rest is the goroutine's own. conn is the connection that latest speaks of.
	conn       *cluster.Conn
	subscribed *remote
	effects    sync.WaitGroup
	routed     routing
	// passedOn is the token that the session's link is known to have.
	passedOn string
}

type delivery struct {
	event   machine.Event
	applied chan struct{}
}

// newRunner lists a session. Its goroutine begins with the first Send.
func (b *Broker) newRunner(rec machine.Record, a *address) *runner {
	if a != nil {
		rec.LocalPort = a.port.Number()
	}
	r := &runner{id: rec.ID, broker: b, events: make(chan delivery), done: make(chan struct{})}
	r.forwards = forward.Set{Loopback: b.loopback, Timing: &b.timing, Latest: &r.latest, Send: r.Send}
	r.address.Store(a)
	r.on.Store(b.remote(rec.Cluster))
	status, _ := r.remote().Status()
	now := b.clock.Now()
	r.conn = status.Conn
	if rec.Project != nil {
		r.project = &sessionProject{Project: b.projects.Of(pairOf(rec.Cluster, *rec.Project)), planned: make(chan struct{}), sent: make(chan struct{})}
		if !rec.PreflightDone && rec.Ending == nil {
			r.project.Introduce(r.id)
		}
	}
	first := b.view(machine.New(rec, status.Connection, now), now)
	r.showProject(first)
	r.latest.Set(first)
	b.mu.Lock()
	b.runners[r.id] = r
	b.mu.Unlock()
	b.publish()
	return r
}

func (r *runner) remote() *remote { return r.on.Load() }

// Latest implements cluster.Subscriber.
func (r *runner) Latest() *machine.Snapshot { return r.latest.Get() }

// Send returns once e has been applied, stored and shown.
func (r *runner) Send(e machine.Event) {
	r.start()
	d := delivery{e, make(chan struct{})}
	select {
	case r.events <- d:
		<-d.applied
	case <-r.done:
	}
}

func (r *runner) start() {
	r.started.Do(func() {
		if !r.broker.spawn(r.run) {
			close(r.done)
			r.closePort()
		}
	})
}

// run returns when the cluster's life ends, or when nothing is left of the session to show or do.
func (r *runner) run() {
	ctx, cancel := context.WithCancel(r.remote().Life)
	defer func() {
		close(r.done)
		cancel()
		r.subscribe(nil)
		r.effects.Wait()
		r.closePort()
		r.forwards.Close()
		r.sshDialer.close()
	}()
	r.step(ctx, machine.Tick{})
	for !r.Latest().Finished(r.broker.clock.Now(), &r.broker.timing) || r.hasTab() {
		changed := r.syncConnection(ctx)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-r.projectChanged():
			r.step(ctx, machine.Tick{})
		case <-r.nextTick():
			r.step(ctx, machine.Tick{})
		case d := <-r.events:
			// An event may rest on a connection that is newer than the last step.
			r.syncConnection(ctx)
			r.step(ctx, d.event)
			close(d.applied)
		}
	}
	r.broker.drop(r)
}

// nextTick is when the session needs a step although nothing has happened.
func (r *runner) nextTick() <-chan time.Time {
	t, o := &r.broker.timing, r.Latest()
	connected, hasPort := o.Connection.Phase == machine.Connected, r.address.Load() != nil
	switch state := o.Session.State; {
	case !hasPort && o.AtRest():
		return nil
	case !hasPort && (o.Ended() || !connected):
		return time.After(t.RetryMax)
	case connected && (state == session.Queued || state == session.Ready || state == session.Unresponsive || state == session.Running):
		// Each read of its folder is a step, so this is only for when those fail to come.
		return time.After(t.SlowPoll + t.Tick)
	}
	return time.After(t.UntilTick())
}

func (r *runner) syncConnection(ctx context.Context) (changed <-chan struct{}) {
	status, changed := r.remote().Status()
	if status.Connection != r.Latest().Connection {
		r.conn = status.Conn
		r.step(ctx, machine.ConnectionChanged{To: status.Connection})
	}
	return changed
}

// step applies an event, stores the result and shows it. Only then does it perform the effects.
func (r *runner) step(ctx context.Context, e machine.Event) {
	b, conn := r.broker, r.conn
	now := b.clock.Now()
	state, effects := machine.Step(r.Latest().State, e, now, &b.timing)
	unsaved := b.store.Save(state.Record)
	r.show(ctx, b.view(state, now))
	for _, effect := range effects {
		r.effects.Go(func() {
			if effect.Op == machine.OpLaunch && unsaved != nil {
				// A job that this computer cannot remember is one that it could lose.
				r.Send(machine.Launched{Job: effect.Job, Refused: unsaved})
				return
			}
			r.Send(r.perform(ctx, conn, effect))
		})
	}
}

func (b *Broker) view(state machine.State, now time.Time) *machine.Snapshot {
	o := &machine.Snapshot{State: state, Session: state.View(now, &b.timing)}
	for _, at := range []*time.Time{&o.Session.CreatedAt, &o.Session.StartedAt, &o.Session.EndsAt, &o.Session.EndedAt} {
		*at = b.clock.Wall(*at)
	}
	return o
}

// show brings the ports up to date before it wakes those who wait on this session.
func (r *runner) show(ctx context.Context, o *machine.Snapshot) {
	before, routed, s := r.Latest(), r.routed, &o.Session
	r.remote().advisor.NoteOutcomes(before, o)
	r.passTokenOn(o)
	r.followProject(ctx, o)
	r.route(o)
	r.forwards.Update(ctx, o, r.conn)
	r.sshDialer.update(r.conn, o.Node(&r.broker.timing))
	r.latest.Set(o)
	if o.Dismissed != before.Dismissed || !reflect.DeepEqual(s, &before.Session) {
		r.broker.publish()
	}
	if s.State != before.Session.State {
		r.broker.log.Info("session", "id", s.ID, "state", s.State, "job", s.JobID, "ending", s.Ending)
	}
	if !o.Ended() || o.NeedsConnection() {
		r.subscribe(r.remote())
	} else {
		r.subscribe(nil)
	}
	if routed.conn != nil && routed.job != r.routed.job {
		r.effects.Go(func() { routed.conn.LeaveNode(routed.path) })
	}
}

// subscribe has that cluster's poll, and no other's, serve the session's latest PollRequest.
func (r *runner) subscribe(to *remote) {
	if r.subscribed != nil && r.subscribed != to {
		r.subscribed.Unsubscribe(r)
	}
	if r.subscribed = to; to != nil {
		to.Subscribe(r)
	}
}
