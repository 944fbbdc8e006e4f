package session

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A way leads from the login node to a server.
type way struct {
	route settings.Route
	host  string
}

// A reach is what is known of the way to one Jupyter.
type reach struct {
	server *notebook.Server
	// way is set while a probe vouches for the server. Nothing is forwarded without it.
	way way
	// lostAt is when way was last given up, and regainedAt when it last led again to a job that had been ready.
	lostAt, regainedAt time.Time
	// failure is the last probe's, and failingAt the first's of those in a row.
	failure   *Problem
	failingAt time.Time
	probing   task
}

func (r *reach) verified() bool { return r.way != way{} }

func (r *reach) lose(now time.Time) {
	r.way, r.lostAt = way{}, now
	r.probing.notBefore = time.Time{}
}

// hopeless reports whether probes have failed for long enough to tell the user.
func (r *reach) hopeless(now time.Time, t *Timing) bool {
	return r.failure != nil && r.probing.failures > 1 && now.Sub(r.failingAt) >= t.Reach
}

func (r *reach) reset(now time.Time) {
	r.lose(now)
	r.probing.hurry()
	r.failure = nil
}
