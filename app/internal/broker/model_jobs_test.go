package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

func (l *laptop) jobs(q session.JobQuery) (session.JobList, error) {
	return l.broker.Jobs(l.ctx(), l.caller(), l.cluster, q)
}

// cancel checks each job's outcome.
func (l *laptop) cancel(ids []string, want ...session.CancelOutcome) []session.Cancellation {
	l.Helper()
	results, err := l.broker.CancelJobs(l.ctx(), l.caller(), l.cluster, ids)
	l.NoError(err)
	l.Len(results, len(want))
	for i, result := range results {
		l.Equal([]any{ids[i], want[i]}, []any{result.JobID, result.Outcome})
	}
	return results
}

func TestOnlyTheJobsThatTheUserPickedAreCancelled(t *testing.T) {
	simulate(t, func(l *laptop) {
		s, odd, kept := l.start().Session, l.site.Sbatch("a\n\x1b[2Jb").ID(), l.site.Sbatch("kept").ID()
		l.hold()
		list, err := l.jobs(session.JobQuery{Fresh: true})
		l.NoError(err)
		own, queued := list.Jobs[0], list.Jobs[1]
		l.Equal([]any{s.ID, session.JobRunning, "c1"}, []any{own.Session, own.State, own.Node})
		l.Equal([]any{"a [2Jb", session.JobQueued, "Priority", "Others have priority.", 3600}, []any{queued.Name, queued.State, queued.Reason, queued.Status, *queued.SecondsLeft})

		l.cancel([]string{s.JobID, odd, "999"}, session.CancelDone, session.CancelDone, session.CancelNeedless)
		l.wantJobs(kept)
		l.Equal(session.Stopped, l.session(s.ID).Ending)
		l.Len(l.site.Job(s.JobID).Saves(), 1)
	})
}

func TestAFailureToListOrCancelIsNeverTakenForAnEnd(t *testing.T) {
	simulate(t, func(l *laptop) {
		job := l.site.Sbatch("mine").ID()
		l.problem(errorOf(l.jobs(session.JobQuery{Unattended: true})), session.JobsOffline)
		l.Zero(l.site.Count(model.Dial), "a list that keeps itself up to date signed in")

		l.site.Set(func(r *model.Rules) { r.IgnoreCancels = true })
		l.cancel([]string{job}, session.CancelUnconfirmed)
		l.site.Set(func(r *model.Rules) { r.Errors[model.Cancel] = &scheduler.CommandError{Message: "Socket timed out"} })
		l.Contains(l.problem(l.cancel([]string{job}, session.CancelUnconfirmed)[0].Problem, session.CancelNotConfirmed).Detail, "timed out")

		l.site.Set(func(r *model.Rules) { r.ControllerDown = true })
		list, err := l.jobs(session.JobQuery{Fresh: true, Unattended: true})
		l.problem(err, session.SchedulerDown)
		l.Equal(job, list.Jobs[0].ID, "the last list comes with the failure")
	})
}

func TestAQueueThatIsTooLongToListLeavesSessionsTheirOwnQuery(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.queued("submit", "sbatch")
		l.site.Set(func(r *model.Rules) { r.Errors[model.List] = scheduler.ErrTooManyJobs })
		l.problem(errorOf(l.jobs(session.JobQuery{})), session.TooManyJobs)
		l.site.Job(s.JobID).End(scheduler.Cancelled)
		l.awaitEnding(s.ID, session.CancelledElsewhere)
		l.Equal(1, l.site.Count(model.List))
	})
}

func TestACalmClusterGetsAtMostTwoQueriesAMinute(t *testing.T) {
	simulateEach(t, map[string]time.Duration{
		"nobody watches": 0, "an eager watcher": time.Second, "a watcher that is out of step": 46 * time.Second,
	}, func(l *laptop, _ string, every time.Duration) {
		ids := []session.ID{l.start().Session.ID, l.queued().ID, l.queued().ID}
		queries := func() int { return l.site.Count(model.Query, model.List) }
		time.Sleep(time.Minute)
		before, lists := queries(), map[time.Time]bool{}
		for end := time.Now().Add(4 * time.Minute); time.Now().Before(end); time.Sleep(max(every, time.Second)) {
			if every > 0 {
				list, err := l.jobs(session.JobQuery{})
				l.NoError(err)
				l.Equal(ids[1], list.Jobs[1].Session)
				lists[list.ListedAt] = true
			}
		}
		l.InDelta(8, queries()-before, 1)
		l.True(every == 0 || len(lists) >= 5, "the list is kept up to date")

		for _, id := range ids {
			l.stop(id)
		}
		before = queries()
		time.Sleep(2 * time.Minute)
		l.Equal(before, queries(), "with no session and nobody looking")
	})
}
