package link

import (
	"context"
	"errors"
	"time"
)

// A clock that is merely being corrected does not step this far.
const sleepStep = 2 * time.Second

// A Keepalive decides when to probe a link and when to give it up. Any byte is a
// sign of life, since on a busy link the reply to a probe waits behind the data.
type Keepalive struct {
	// Quiet is the silence before a probe. Dead is the silence after one, or Wake if the computer has slept.
	Quiet, Dead, Wake time.Duration

	received int64
	probed   bool
	slept    bool
	left     time.Duration
}

// An Action is what a Keepalive wants done.
type Action int

const (
	Wait Action = iota
	Probe
	GiveUp
	GiveUpAfterSleep
)

// Run asks for probes on due, without waiting. It returns why the link is given up, or nil when ctx ends.
func (k *Keepalive) Run(ctx context.Context, received func() int64, due chan<- struct{}) error {
	tick := time.NewTicker(k.Interval())
	defer tick.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		now := time.Now()
		switch k.Step(received(), now.Sub(last), now.Round(0).Sub(last.Round(0))) {
		case Wait:
		case Probe:
			select {
			case due <- struct{}{}:
			default:
			}
		case GiveUp:
			return errors.New("the server stopped answering")
		case GiveUpAfterSleep:
			return errors.New("the connection did not outlast this computer's sleep")
		}
		last = now
	}
}

// Interval is how often to call Step.
func (k *Keepalive) Interval() time.Duration {
	return max(time.Millisecond, min(k.Quiet, k.Dead, 2*k.Wake)/8)
}

// Step takes the count of bytes received, and the time since the last step by
// the monotonic and the wall clock. Sleep stops the first on Linux and macOS,
// and shows as a long gap in both on Windows.
func (k *Keepalive) Step(received int64, elapsed, wall time.Duration) Action {
	heard := received != k.received
	k.received = received
	switch {
	case wall-elapsed > sleepStep || elapsed > k.Quiet+k.Dead:
		k.probed, k.slept, k.left = true, true, k.Wake
		return Probe
	case heard:
		k.probed, k.slept, k.left = false, false, k.Quiet
		return Wait
	}
	k.left -= elapsed
	switch {
	case k.left > 0:
		return Wait
	case k.slept:
		return GiveUpAfterSleep
	case k.probed:
		return GiveUp
	}
	k.probed, k.left = true, k.Dead
	return Probe
}

// A ReplyClock times a server's replies, to notice a second factor that asks no question. Before
// OpenSSH 10.3 its messages come only afterwards, and one behind RADIUS or LDAP has none.
type ReplyClock struct {
	// Asked is when the last request was sent.
	Asked time.Time
	// RoundTrip is the quicker of the key exchange and the first request. Each
	// takes at least the round trip that any later reply does, and no person.
	RoundTrip time.Duration
	// KeyExchange is how long the key exchange took, with whatever a ProxyCommand did before it.
	KeyExchange time.Duration
	replies     int
}

// Stop returns how much longer than a round trip the server has taken.
func (c *ReplyClock) Stop() time.Duration {
	took := time.Since(c.Asked)
	c.Asked = time.Now()
	switch c.replies++; c.replies {
	case 1:
		c.RoundTrip, c.KeyExchange = took, took
	case 2:
		c.RoundTrip = min(c.RoundTrip, took)
	default:
		return took - c.RoundTrip
	}
	return 0
}
