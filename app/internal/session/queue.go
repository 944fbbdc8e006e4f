package session

import (
	"context"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A queue is what a link knows of all of the user's jobs. Only the shared poll asks for them.
type queue struct {
	scheduler settings.Scheduler
	// wantedAt is when someone last looked, and a list that began after needed is owed to them.
	wantedAt, needed time.Time
	// last is the latest answer, and good the latest that was no failure.
	last, good listing
}

// A listing is the scheduler's answer, or its failure, to a query that began at began.
type listing struct {
	of      settings.Scheduler
	began   time.Time
	jobs    []scheduler.Job
	failure *Problem
	// lost is set if the connection ended under it.
	lost bool
}

// spoilt holds for a failure that is neither the scheduler's nor the connection's.
func (a listing) spoilt() bool {
	return a.failure != nil && !a.lost && a.failure.Code != schedulerDown && a.failure.Code != schedulerMissing
}

func (q queue) spoilt() bool { return q.last.spoilt() }

// dueAt is zero unless a list is owed.
func (q queue) dueAt() time.Time {
	if q.last.began.After(q.needed) {
		return time.Time{}
	}
	return q.needed
}

// take keeps a failure too, so that a scheduler that is down is asked no more often than one that is up.
func (q *queue) take(answer listing) {
	if answer.of != q.scheduler || answer.lost {
		return
	}
	if q.last = answer; answer.failure == nil {
		q.good = answer
	}
}

// list returns the user's jobs as of a query that began after since, and has the poll make one if it has not.
// With a failure comes the last list that there was.
func (l *link) list(ctx context.Context, c *connection, since time.Time) (listing, error) {
	name, err := l.scheduler(ctx, c)
	if err != nil {
		return l.queue.get().good, err
	}
	name = settings.Scheduler(name.Kind().Name)
	l.queue.update(func(q *queue) {
		if q.scheduler != name {
			*q = queue{scheduler: name, needed: q.needed}
		}
		q.wantedAt, q.needed = l.broker.clock.now(), later(q.needed, since)
	})
	l.wake()
	for {
		q, changed := l.queue.watch()
		switch {
		case !q.last.began.After(since):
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
