package cluster

import (
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

// A redialPace decides when to try a lost connection again.
type redialPace struct {
	next time.Time
	// outage is when the first of the failures in a row came, and seen when the clock was last read.
	outage, seen time.Time
	// failures counts those that slow the pace, and flaps the connections in a row that did not last.
	failures, flaps int
}

// observe starts afresh after a sleep, as the laptop may have woken on another network.
func (p *redialPace) observe(now time.Time, t *timing.Timing) {
	if now.Sub(p.seen) > 10*t.Tick {
		*p = redialPace{}
	}
	p.seen = now
}

// lost follows the end of a connection. A server that lets us in and throws us out again is not hammered.
func (p *redialPace) lost(since, now time.Time, t *timing.Timing) {
	const freeFlaps = 3
	flaps := p.flaps + 1
	if now.Sub(since) >= t.StableConnection {
		flaps = 0
	}
	*p = redialPace{seen: now, flaps: flaps}
	if flaps > freeFlaps {
		p.next = now.Add(timing.Backoff(t.Retry, t.RetryMax, flaps-freeFlaps))
	}
}

// tried follows an attempt. Only those that never reached the server are repeated quickly,
// since a site may ban an address for connections that do not sign in.
func (p *redialPace) tried(failure *session.Problem, now time.Time, t *timing.Timing) {
	p.seen = now
	if failure == nil {
		return
	}
	if p.outage.IsZero() {
		p.outage = now
	}
	offline := failure.Code == session.Code(tunnel.Unreachable) || failure.Code == session.Code(tunnel.HostUnknown)
	if !offline || now.Sub(p.outage) > t.ShortOutage {
		p.failures++
	}
	p.next = now.Add(timing.Backoff(t.Retry, t.RetryMax, p.failures))
}
