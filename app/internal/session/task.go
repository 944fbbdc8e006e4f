package session

import (
	"time"
)

// A task is an effect that is done one at a time, and less often while it fails.
type task struct {
	busy      bool
	notBefore time.Time
	failures  int
}

// begin reports whether the task is due, and then marks it as under way.
func (t *task) begin(now time.Time) bool {
	due := !t.busy && !now.Before(t.notBefore)
	t.busy = t.busy || due
	return due
}

func (t *task) fail(now time.Time, first, most time.Duration) {
	t.failures++
	t.busy, t.notBefore = false, now.Add(doubled(first, most, t.failures))
}

// hurry forgets failures, which were those of a connection that is gone.
func (t *task) hurry() { *t = task{busy: t.busy} }
