package session

import (
	"context"
	"net"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// maxSaveConnections keeps a link that drops again and again from putting a stop off for ever.
const maxSaveConnections = 3

// A tabSave is the chance that a job's open tabs get to save before the job is released. It is not stored:
// the wish to end the job is, and a broker that starts again with that wish gives them another chance.
type tabSave struct {
	// link is when the connection was made over which the release has waited since wantedAt.
	link, wantedAt time.Time
	connections    int
	sentAt         time.Time
	answered       bool
	// stopCause has the job end itself after the save, in case this computer is gone by then. A switch has
	// none, as the old job stays if its renewal is lost meanwhile.
	stopCause Code
}

// unwanted is why the user wants a job gone, or nil. inUse is set for the job that the session's URL leads to.
func (k *known) unwanted(j *job, inUse bool) *Problem {
	switch next := k.successor(); {
	case j.gone() || j.Release != nil:
	case k.Stop || j.Dropped:
		return problem(Stopped)
	case inUse && k.Switch && next != nil && next.reach.verified():
		return problem(replaced)
	}
	return nil
}

// mayHaveTabs holds for a Jupyter that could take a save, or might for all that this connection has shown.
func (k *known) mayHaveTabs(j *job) bool {
	if k.Batch != nil || !j.Launched || j.leaving() || j.frozen || j.Phase == scheduler.Suspended {
		return false
	}
	// A job that was never ready here may have been opened from another computer.
	return j.WasReady || k.lookedAt.IsZero() || j.report.Status != nil && j.report.Status.Step == notebook.StepServing
}

// waitsForTabs begins or goes on with the wait before the current job's release, and reports whether that lasts.
func (k *known) waitsForTabs(j *job, now time.Time, t *Timing) bool {
	s := &j.tabs
	switch {
	case s.answered || !k.mayHaveTabs(j):
		return false
	case k.link.phase != linkUp:
		// Nor could the job be cancelled.
		return true
	case !s.link.Equal(k.link.since):
		*s = tabSave{link: k.link.since, wantedAt: now, connections: s.connections + 1}
	}
	switch failure := j.reach.failure; {
	case s.connections > maxSaveConnections:
		return false
	case !s.sentAt.IsZero():
		return now.Sub(s.sentAt) < t.Save
	case j.reach.verified():
		return now.Sub(s.wantedAt) < t.SaveReach+t.TabReturn+t.Tick
	case failure != nil && failure.Code != connectionLost:
		return false
	}
	return now.Sub(s.wantedAt) < t.SaveReach
}

// saving holds while the job's release waits for its tabs.
func (j *job) saving() bool { return !j.tabs.wantedAt.IsZero() && !j.leaving() }

// beginSave reports whether the job's tabs are to be asked now, and then notes that they were.
func (k *known) beginSave(j *job, now time.Time, t *Timing) bool {
	if j != k.current() || !k.mayHaveTabs(j) || !j.reach.verified() || now.Sub(j.reach.regainedAt) < t.TabReturn {
		return false
	}
	if j.saving() {
		if (k.Stop || j.Dropped) && j.tabs.stopCause == "" {
			// A save that is under way for a switch has told the job nothing.
			j.tabs.stopCause, j.tabs.sentAt = Stopped, time.Time{}
		}
		return mark(&j.tabs.sentAt, now)
	}
	// A deadline that has moved, as when the site gave the job more time, gets a save of its own.
	deadline := j.deadline()
	due := !deadline.IsZero() && deadline.Sub(now) <= t.SaveAhead && !deadline.Equal(j.savedFor)
	if due {
		j.savedFor = deadline
	}
	return due
}

// tabsSaved answers the opSave that was sent at sentAt, whatever came of it. That is zero for the one before a deadline.
type tabsSaved struct {
	job    int
	sentAt time.Time
	// lost is set if the connection ended under it, so that the next one is to try again.
	lost bool
}

func (e tabsSaved) apply(k *known, now time.Time, _ *Timing) {
	if s := &k.job(e.job).tabs; !e.lost && !e.sentAt.IsZero() && e.sentAt.Equal(s.sentAt) {
		s.answered, k.newsAt = true, now
	}
}

func (r *runner) saveTabs(ctx context.Context, c *connection, token string, j *job) event {
	ctx, cancel := context.WithTimeout(ctx, r.broker.timing.Save)
	defer cancel()
	server := j.reach.server
	err := server.SaveTabs(ctx, func(ctx context.Context) (net.Conn, error) { return c.dial(ctx, j.reach.way, server) }, token, string(j.tabs.stopCause))
	if err != nil {
		r.broker.log.Info("open tabs were not saved", "id", r.id, "job", j.ID, "error", err)
	}
	return tabsSaved{job: j.Number, sentAt: j.tabs.sentAt, lost: err != nil && c.lost()}
}
