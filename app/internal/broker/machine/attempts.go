package machine

import (
	"time"

	"nbferry/app/internal/broker/timing"
)

// attempts paces an effect that is done one at a time, and less often while it fails.
type attempts struct {
	busy      bool
	notBefore time.Time
	failures  int
}

// begin reports whether an attempt is due, and then marks it as under way.
func (t *attempts) begin(now time.Time) bool {
	due := !t.busy && !now.Before(t.notBefore)
	t.busy = t.busy || due
	return due
}

func (t *attempts) fail(now time.Time, first, most time.Duration) {
	t.failures++
	t.busy, t.notBefore = false, now.Add(timing.Backoff(first, most, t.failures))
}

// resetBackoff forgets failures, which were those of a connection that is gone.
func (t *attempts) resetBackoff() { *t = attempts{busy: t.busy} }
