package session

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A runner is the one goroutine that runs a session's state machine. It owns the session's port.
type runner struct {
	id     ID
	broker *Broker
	// via is the session's link, which changes if its cluster is given another address.
	via    atomic.Pointer[link]
	events chan delivery
	// address is nil for a batch job, and for a start until it has one. It may since have passed to another session.
	address atomic.Pointer[address]
	// latest is the outcome of the last step, for everyone else to read.
	latest tracker[outcome]
	// done closes once the runner takes no more events.
	done chan struct{}

	known known
	// over is the connection that known.link speaks of.
	over    *connection
	effects sync.WaitGroup
	saved   []byte
	routed  routing
	others  otherPorts
	// bequeathed is the token that the session's link is known to have.
	bequeathed string
}

// An outcome is what is known after a step, and what people see of that. Nothing changes it.
type outcome struct {
	known
	session Session
}

type delivery struct {
	event   event
	applied chan struct{}
}

func (r *runner) link() *link { return r.via.Load() }

// follow has the session use l, with the cluster's settings as l has them.
func (r *runner) follow(l *link) {
	r.via.Store(l)
	r.send(clusterEdited{l.cluster.get()})
}

// send returns once e has been applied, stored and shown.
func (r *runner) send(e event) {
	d := delivery{e, make(chan struct{})}
	select {
	case r.events <- d:
		<-d.applied
	case <-r.done:
	}
}

// run returns when ctx ends, or when nothing is left of the session to show or do.
func (r *runner) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		close(r.done)
		cancel()
		r.effects.Wait()
		r.closePort()
		r.others.close()
	}()
	tick := time.NewTimer(0)
	defer tick.Stop()
	for !r.spent() {
		changed := r.followLink(ctx)
		tick.Reset(r.untilTick())
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-tick.C:
			r.step(ctx, ticked{})
		case d := <-r.events:
			// An event may rest on a connection that is newer than the last step.
			r.followLink(ctx)
			r.step(ctx, d.event)
			close(d.applied)
		}
	}
	r.broker.drop(r)
}

// untilTick is how long the session may go without a step. One that only waits gets a step from each
// look at its folder, so it needs a tick only where those fail to come.
func (r *runner) untilTick() time.Duration {
	t, state := &r.broker.timing, r.latest.get().session.State
	if r.known.link.phase == linkUp && (state == Queued || state == Ready || state == Unresponsive || state == Running) {
		return t.SteadyLook + t.Tick
	}
	return t.untilTick()
}

func (r *runner) spent() bool {
	k := &r.known
	return k.ended() && (k.Dismissed && k.Closed && !k.mayAppear() || k.outdated(r.broker.clock.now(), &r.broker.timing)) && !r.hasTab()
}

// mayAppear holds while a job that was given up may yet turn up in the queue, and need a cancel.
func (k *known) mayAppear() bool {
	return slices.ContainsFunc(k.Jobs, func(j job) bool { return j.MayAppear })
}

// outdated holds for an ending that has been listed for long enough. A batch job's may come at the start of a weekend.
func (k *known) outdated(now time.Time, t *Timing) bool {
	if k.Batch != nil {
		return now.Sub(k.NoticedAt) > t.KeepFolder
	}
	return now.Sub(k.NoticedAt) > t.KeepEnded
}

func (r *runner) followLink(ctx context.Context) (changed <-chan struct{}) {
	status, changed := r.link().status.watch()
	if status.linkState != r.known.link {
		r.over = status.connection
		r.step(ctx, linkChanged{status.linkState})
	}
	return changed
}

func (r *runner) step(ctx context.Context, e event) {
	now := r.broker.clock.now()
	var effects []effect
	r.known, effects = step(r.known, e, now, &r.broker.timing)
	unsaved := r.save()
	r.show(ctx, now)
	for _, e := range effects {
		k, over := r.known, r.over
		r.effects.Go(func() {
			if e.op == opLaunch && unsaved != nil {
				// A job that this computer cannot remember is one that it could lose.
				r.send(launched{job: e.job, refused: problemAbout(localDisk, r.broker.store.dir, unsaved.Error())})
				return
			}
			r.send(r.perform(ctx, over, &k, e))
		})
	}
}

func (r *runner) save() error {
	text, err := json.Marshal(r.known.record)
	if err != nil || bytes.Equal(text, r.saved) {
		return err
	}
	if err := r.broker.save(func(c *storeContent) { c.Sessions[r.id] = r.known.record }); err != nil {
		return err
	}
	r.saved = text
	return nil
}

// show brings the port and the snapshot up to date before it wakes those who wait on this session.
func (r *runner) show(ctx context.Context, now time.Time) {
	b := r.broker
	s := r.known.view(now, &b.timing)
	for _, at := range []*time.Time{&s.CreatedAt, &s.StartedAt, &s.EndsAt, &s.EndedAt} {
		*at = b.clock.wall(*at)
	}
	r.bequeath()
	r.route(s)
	r.others.follow(ctx, r, s)
	before := r.latest.get()
	if !reflect.DeepEqual(s, before.session) || r.known.Dismissed != before.Dismissed {
		b.list(s, !r.known.Dismissed)
	}
	if s.State != before.session.State {
		b.log.Info("session", "id", s.ID, "state", s.State, "job", s.JobID, "ending", s.Ending)
	}
	r.latest.set(outcome{r.known, s})
	r.link().wake()
}
