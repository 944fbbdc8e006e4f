package session

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A Cancellation is what came of cancelling one job.
type Cancellation struct {
	JobID   string        `json:"job_id"`
	Name    string        `json:"name"`
	Session ID            `json:"session,omitempty"`
	Outcome CancelOutcome `json:"outcome"`
	// Problem says why it is unconfirmed.
	Problem *Problem `json:"problem,omitempty"`
}

// CancelOutcome is the scheduler's word on a Cancellation.
type CancelOutcome string

// The outcomes of a Cancellation.
const (
	CancelDone        CancelOutcome = "cancelled"
	CancelNeedless    CancelOutcome = "already-ended" // it was no longer among the user's jobs
	CancelUnconfirmed CancelOutcome = "unconfirmed"   // so it may still be running
)

const cancelUnconfirmed Code = "cancel-unconfirmed"

// CancelJobs implements Service.
func (b *Broker) CancelJobs(ctx context.Context, caller Caller, cluster settings.Cluster, ids []string) ([]Cancellation, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return nil, err
	}
	var over *connection
	var before listing
	err = c.use(l, func(conn *connection) (err error) {
		over = conn
		// The list that a script was shown a moment ago will do.
		before, err = l.list(c.ctx, conn, c.began.Add(-b.timing.SteadyLook))
		return err
	})
	if err != nil {
		return nil, err
	}
	listed := unfinished(before.jobs)
	chosen, gone := scheduler.Pick(listed, ids)
	described := l.describe(before, chosen)
	failures := c.cancel(l, over, before.of, chosen, listed)

	results := make([]Cancellation, 0, len(chosen)+len(gone))
	for _, j := range described {
		result := Cancellation{JobID: j.ID, Name: j.Name, Session: j.Session, Outcome: CancelDone, Problem: failures[j.ID]}
		if result.Problem != nil {
			result.Outcome = CancelUnconfirmed
		}
		results = append(results, result)
	}
	for _, id := range gone {
		results = append(results, Cancellation{JobID: id, Outcome: CancelNeedless})
	}
	return results, context.Cause(c.ctx)
}

// cancel returns why, for each of the chosen jobs that is not known to have ended.
func (c *call) cancel(l *link, conn *connection, name settings.Scheduler, chosen, listed []scheduler.Job) map[string]*Problem {
	sessions, parts, others := l.sortOut(chosen, listed)
	// The wishes are stored first, so that they outlive this call as any stop does.
	for r := range sessions {
		r.send(stopWished{})
	}
	var stops sync.WaitGroup
	for name, r := range parts {
		r.send(jobDropped{name})
		stops.Go(func() {
			// What the scheduler lists afterwards says how it went.
			_ = c.awaitReleased(r, func(o *outcome) bool { return o.jobNamed(name).gone() })
		})
	}
	var mu sync.Mutex
	unstopped := map[string]*Problem{}
	for r, jobs := range sessions {
		stops.Go(func() {
			_, err := c.broker.Stop(c.ctx, Caller{Env: c.Env, Prompter: c.Prompter}, r.id)
			mu.Lock()
			defer mu.Unlock()
			for _, j := range jobs {
				unstopped[j.ID] = explain(err)
			}
		})
	}
	var refusal *Problem
	if len(others) > 0 {
		site := l.siteOf(c.ctx, conn, name)
		refusal = explain(site.Scheduler.CancelListed(c.ctx, site.Shell, others, listed))
	}
	deadline := c.broker.clock.now().Add(c.broker.timing.StopWait)
	stops.Wait()
	left, failure := c.awaitEnds(l, conn, idsOf(chosen), refusal != nil, deadline)
	failures, unconfirmed := map[string]*Problem{}, NewProblem(cancelUnconfirmed, nil, because(cmp.Or(refusal, failure)))
	for _, id := range left {
		// A session that has stopped has had the scheduler's word already.
		if why, own := unstopped[id]; own {
			failures[id] = why
		} else {
			failures[id] = unconfirmed
		}
	}
	return failures
}

// sortOut finds the sessions that would be left with no job. One that keeps another, such as a renewal, carries on:
// parts has those sessions by the names of the jobs that they lose.
func (l *link) sortOut(chosen, listed []scheduler.Job) (sessions map[*runner][]scheduler.Job, parts map[string]*runner, others []scheduler.Job) {
	owners, isChosen, keeps := l.owners(), map[string]bool{}, map[*runner]bool{}
	for _, j := range chosen {
		isChosen[j.ID] = true
	}
	for _, j := range listed {
		if !isChosen[j.ID] && j.Phase != scheduler.Finishing {
			keeps[owners[j.Name]] = true
		}
	}
	sessions, parts = map[*runner][]scheduler.Job{}, map[string]*runner{}
	for _, j := range chosen {
		switch r := owners[j.Name]; {
		case j.Phase == scheduler.Finishing:
		case r != nil && !keeps[r]:
			sessions[r] = append(sessions[r], j)
		case r != nil && new(r.latest.get()).followsApart(j.Name):
			parts[j.Name] = r
		default:
			others = append(others, j)
		}
	}
	return sessions, parts, others
}

// awaitEnds asks ever less often, and returns the ids that the scheduler has not been seen to drop.
// After a refusal it asks twice, as the cause may be that one of the jobs had just ended.
func (c *call) awaitEnds(l *link, conn *connection, ids []string, refused bool, deadline time.Time) (left []string, _ *Problem) {
	b := c.broker
	for tries := 1; len(ids) > 0; tries++ {
		after, err := l.list(c.ctx, conn, b.clock.now())
		if err == nil {
			live := slices.DeleteFunc(unfinished(after.jobs), func(j scheduler.Job) bool { return j.Phase == scheduler.Finishing })
			_, ended := scheduler.Pick(live, ids)
			ids = without(ids, ended)
		}
		pause := doubled(b.timing.Retry, b.timing.QueuedQuery, tries)
		if len(ids) == 0 || conn.lost() || refused && tries > 1 || b.clock.now().Add(pause).After(deadline) {
			return ids, explain(err)
		}
		select {
		case <-time.After(pause):
		case <-c.ctx.Done():
			return ids, nil
		}
	}
	return nil, nil
}

func idsOf(jobs []scheduler.Job) []string {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return ids
}

func without(ids, some []string) []string {
	slices.Sort(some)
	return slices.DeleteFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(some, id)
		return found
	})
}
