package cluster

import (
	"context"
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A queue is what a Cluster knows of all of the user's jobs. Only the shared poll asks for them.
type queue struct {
	scheduler settings.Scheduler
	// wantedAt is when someone last asked, and they are waiting for a list that began after needed.
	wantedAt, needed time.Time
	// last is the latest answer, and good the latest that was no failure.
	last, good Listing
}

// A Listing is the scheduler's answer, or its failure, to a query that began at Began.
type Listing struct {
	Scheduler settings.Scheduler
	Began     time.Time
	Jobs      []scheduler.Job
	failure   *session.Problem
	// lost is set if the connection ended under it.
	lost bool
}

// Unfinished returns its jobs that have not ended, in a slice of their own.
func (l Listing) Unfinished() []scheduler.Job {
	return slices.DeleteFunc(slices.Clone(l.Jobs), func(j scheduler.Job) bool { return j.Phase == scheduler.Finished })
}

// unusable holds for a failure that is neither the scheduler's nor the connection's.
func (l Listing) unusable() bool {
	return l.failure != nil && !l.lost && l.failure.Code != session.SchedulerDown && l.failure.Code != session.SchedulerMissing
}

// dueAt is zero unless someone is waiting for a list.
func (q queue) dueAt() time.Time {
	if q.last.Began.After(q.needed) {
		return time.Time{}
	}
	return q.needed
}

// take keeps a failure too, so that a scheduler that is down is asked no more often than one that is up.
func (q *queue) take(answer Listing) {
	if answer.Scheduler != q.scheduler || answer.lost {
		return
	}
	if q.last = answer; answer.failure == nil {
		q.good = answer
	}
}

// List returns the user's jobs as of a query that began after since, and has the poll make one if it has not.
// With a failure comes the last list that there was.
func (c *Conn) List(ctx context.Context, since time.Time) (Listing, error) {
	cluster := c.Cluster
	name, err := c.Scheduler(ctx)
	if err != nil {
		return cluster.queue.Get().good, err
	}
	name = settings.Scheduler(name.Kind().Name)
	cluster.queue.Update(func(q *queue) {
		if q.scheduler != name {
			*q = queue{scheduler: name, needed: q.needed}
		}
		q.wantedAt, q.needed = cluster.config.Clock.Now(), timing.Later(q.needed, since)
	})
	cluster.wake()
	for {
		q, changed := cluster.queue.Watch()
		switch {
		case !q.last.Began.After(since):
		case q.last.failure != nil:
			return q.good, q.last.failure
		default:
			return q.good, nil
		}
		select {
		case <-changed:
		case <-c.Done():
			return q.good, c.Err()
		case <-ctx.Done():
			return q.good, ctx.Err()
		}
	}
}

// LastList is the latest that was no failure.
func (c *Cluster) LastList() Listing { return c.queue.Get().good }

// AwaitEnds asks ever less often, and returns the ids of those jobs that the scheduler has not been seen to drop.
// After a cancel that was refused it asks twice, as the cause may be that one of the jobs had just ended.
func (c *Conn) AwaitEnds(ctx context.Context, jobs []scheduler.Job, refused bool, deadline time.Time) (left []string, _ *session.Problem) {
	clock, t := c.Cluster.config.Clock, c.Cluster.config.Timing
	for _, j := range jobs {
		left = append(left, j.ID)
	}
	for tries := 1; len(left) > 0; tries++ {
		after, err := c.List(ctx, clock.Now())
		if err == nil {
			live := slices.DeleteFunc(after.Unfinished(), func(j scheduler.Job) bool { return j.Phase == scheduler.Finishing })
			_, ended := after.Scheduler.Kind().Pick(live, left)
			slices.Sort(ended)
			left = slices.DeleteFunc(left, func(id string) bool {
				_, found := slices.BinarySearch(ended, id)
				return found
			})
		}
		pause := timing.Backoff(t.Retry, t.QueuedQuery, tries)
		if len(left) == 0 || c.Lost() || refused && tries > 1 || clock.Now().Add(pause).After(deadline) {
			return left, session.Explain(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return left, nil
		}
	}
	return nil, nil
}
