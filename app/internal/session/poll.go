package session

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// poll reads the folders and asks the scheduler, for all of a cluster's sessions and its list of jobs at once, until c is lost.
func (l *link) poll(c *connection) {
	for l.life.Err() == nil && !c.lost() {
		wishes, lookAt, queryAt := l.wishes()
		q := l.queue.get()
		now, next := l.broker.clock.now(), sooner(sooner(lookAt, queryAt), q.dueAt())
		switch {
		case next.IsZero() || next.After(now):
			// The timer stands still while the computer sleeps, and the clock does not.
			wait := l.broker.timing.SteadyLook
			if !next.IsZero() {
				wait = min(wait, next.Sub(now))
			}
			select {
			case <-l.life.Done():
			case <-c.Done():
			case <-l.woken:
			case <-time.After(wait):
			}
		case next.Equal(lookAt):
			for name, group := range byScheduler(wishes) {
				l.look(l.siteOf(l.life, c, name), group, now)
			}
		default:
			l.ask(c, q, byScheduler(wishes), now)
		}
	}
}

func (l *link) wishes() (wishes map[*runner]wish, lookAt, queryAt time.Time) {
	wishes = map[*runner]wish{}
	for _, r := range l.broker.members(l) {
		k := r.latest.get().known
		w := k.wish(&l.broker.timing)
		wishes[r], lookAt, queryAt = w, sooner(lookAt, w.lookAt), sooner(queryAt, w.queryAt)
	}
	return wishes, lookAt, queryAt
}

// byScheduler has one group, unless the cluster's scheduler was changed under a live session.
func byScheduler(wishes map[*runner]wish) map[settings.Scheduler]map[*runner]wish {
	groups := map[settings.Scheduler]map[*runner]wish{}
	for r, w := range wishes {
		if groups[w.scheduler] == nil {
			groups[w.scheduler] = map[*runner]wish{}
		}
		groups[w.scheduler][r] = w
	}
	return groups
}

// look takes along the sessions that are nearly due, so that they fall into step.
func (l *link) look(site notebook.Site, wishes map[*runner]wish, now time.Time) {
	full := map[string]bool{}
	var starting []notebook.Job
	for r, w := range wishes {
		if !w.lookAt.IsZero() && w.lookAt.Sub(now) <= l.broker.timing.SteadyLook/2 {
			full[string(r.id)], starting = w.full, append(starting, w.starting...)
		}
	}
	if len(full) == 0 {
		return
	}
	folders, err := site.LookOnceUp(l.life, full, starting, l.broker.timing.QuickLook)
	for r := range wishes {
		if _, asked := full[string(r.id)]; asked && l.life.Err() == nil {
			r.send(looked{began: now, folder: folders[string(r.id)], failure: explain(err)})
		}
	}
}

// ask puts one query to each scheduler. While someone wants the whole queue, that answers for the sessions too.
func (l *link) ask(c *connection, q queue, groups map[settings.Scheduler]map[*runner]wish, now time.Time) {
	group := groups[q.scheduler]
	// A list that fails where a query would not, as one that is too long does, must not leave the sessions blind.
	followed := now.Sub(q.wantedAt) < l.broker.timing.ListInterest && !q.spoilt() && len(jobsIn(group)) > 0
	if followed || !q.dueAt().IsZero() {
		site := l.siteOf(l.life, c, q.scheduler)
		jobs, err := site.Scheduler.List(l.life, site.Shell)
		answer := listing{of: q.scheduler, began: now, jobs: jobs, failure: explain(err), lost: c.lost()}
		if !answer.spoilt() {
			var statuses notebook.Statuses
			if err == nil {
				statuses, err = site.QueryBeyond(l.life, jobsIn(group), jobs)
			}
			l.tell(group, now, statuses, err)
			delete(groups, q.scheduler)
		}
		l.queue.update(func(q *queue) { q.take(answer) })
	}
	for name, group := range groups {
		if jobs := jobsIn(group); len(jobs) > 0 {
			statuses, err := l.siteOf(l.life, c, name).Query(l.life, jobs)
			l.tell(group, now, statuses, err)
		}
	}
}

func jobsIn(wishes map[*runner]wish) (jobs []notebook.Tracked) {
	for _, w := range wishes {
		jobs = append(jobs, w.jobs...)
	}
	return jobs
}

func (l *link) tell(wishes map[*runner]wish, began time.Time, jobs notebook.Statuses, err error) {
	for r, w := range wishes {
		if len(w.names) > 0 && l.life.Err() == nil {
			r.send(queried{began: began, names: w.names, jobs: jobs, failure: explain(err)})
		}
	}
}
