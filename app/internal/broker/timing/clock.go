package timing

import (
	"sync"
	"time"
)

// A Clock follows the wall clock, since the monotonic one stands still while a
// laptop sleeps and a job runs on. It never goes back: a wall clock that is set
// back would put off every poll and retry for as long.
type Clock struct {
	mu   sync.Mutex
	last time.Time
	// ahead is how far the wall clock has been set back.
	ahead time.Duration
}

func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.follow(time.Now().Round(0))
}

// follow gives each reading a time of its own, as the state machine goes by which came first.
func (c *Clock) follow(wall time.Time) time.Time {
	now := wall.Add(c.ahead)
	if back := c.last.Sub(now); back > time.Second {
		c.ahead += back
	}
	c.last = Later(now, c.last.Add(time.Nanosecond))
	return c.last
}

// Wall is t as this computer's clock has it.
func (c *Clock) Wall(t time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.IsZero() {
		return t
	}
	return t.Add(-c.ahead)
}

func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Sooner takes the zero time to mean never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
