package link

import "time"

// A clock that is merely being corrected does not step this far.
const sleepStep = 2 * time.Second

// A Pulse decides when to probe a link and when to give it up. Any byte is a
// sign of life, since on a busy link the reply to a probe waits behind the data.
type Pulse struct {
	// Quiet is the silence before a probe. Dead is the silence after one, or Wake if the computer has slept.
	Quiet, Dead, Wake time.Duration

	received int64
	probed   bool
	slept    bool
	left     time.Duration
}

// A Beat is what a Pulse wants done.
type Beat int

const (
	Wait Beat = iota
	Probe
	GiveUp
	GiveUpAfterSleep
)

// Gap is how often to call Step.
func (p *Pulse) Gap() time.Duration {
	return max(time.Millisecond, min(p.Quiet, p.Dead, 2*p.Wake)/8)
}

// Step takes the count of bytes received, and the time since the last step by
// the monotonic and the wall clock. Sleep stops the first on Linux and macOS,
// and shows as a long gap in both on Windows.
func (p *Pulse) Step(received int64, elapsed, wall time.Duration) Beat {
	heard := received != p.received
	p.received = received
	switch {
	case wall-elapsed > sleepStep || elapsed > p.Quiet+p.Dead:
		p.probed, p.slept, p.left = true, true, p.Wake
		return Probe
	case heard:
		p.probed, p.slept, p.left = false, false, p.Quiet
		return Wait
	}
	p.left -= elapsed
	switch {
	case p.left > 0:
		return Wait
	case p.slept:
		return GiveUpAfterSleep
	case p.probed:
		return GiveUp
	}
	p.probed, p.left = true, p.Dead
	return Probe
}
