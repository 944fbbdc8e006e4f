package link

import "time"

const (
	// queueGoal is how long other traffic should have to wait behind a download.
	queueGoal = 50 * time.Millisecond
	// longestPause keeps a download visibly alive while a very slow link's queue drains.
	longestPause = time.Second
	// The bytes that a download may read for each ping: at first, and where holding it back does no good.
	firstAllowance, freeAllowance = 256 << 10, 16 << 20
)

// A Pacer keeps one download from queueing on a slow link. The SSH library lets the server send 2 MiB ahead of
// what has been read, and a cell's answer waits behind all of it. So the download reads only as much for each
// ping as the link carries in a round trip and queueGoal, and the rest of that window waits on this computer.
type Pacer struct {
	// Ping starts a round trip to the server, and calls done at its end or the connection's.
	Ping func(done func())
	// Received counts the bytes of the whole connection.
	Received func() int64
	// RoundTrip is the quickest that has been seen.
	RoundTrip time.Duration

	answer          chan pingResult
	allowance, left float64
	bestRate        float64
}

type pingResult struct {
	took     time.Duration
	received float64
}

// wait counts n bytes as read, and returns when more may be, or cancel is closed. A stream that is no longer a download starts afresh.
func (p *Pacer) wait(n int, download bool, cancel <-chan struct{}) {
	if !download {
		p.answer = nil
		return
	}
	if p.answer == nil {
		p.allowance, p.bestRate = firstAllowance, 0
	} else if p.left -= float64(n); p.left > 0 {
		return
	} else {
		select {
		case result := <-p.answer:
			p.adjust(result)
		case <-time.After(longestPause):
			return
		case <-cancel:
			return
		}
	}
	answer, sent, before := make(chan pingResult, 1), time.Now(), p.Received()
	p.answer, p.left = answer, p.allowance
	p.Ping(func() { answer <- pingResult{max(time.Since(sent), time.Microsecond), float64(p.Received() - before)} })
	// The ping has to leave ahead of the window that the next reads give back, or the link would be idle while it returns.
	time.Sleep(time.Millisecond)
}

func (p *Pacer) adjust(r pingResult) {
	p.RoundTrip = min(p.RoundTrip, r.took)
	rate, goal := r.received/r.took.Seconds(), p.RoundTrip+queueGoal
	switch {
	case rate < p.bestRate/2: // The download has ended, or the queue is someone else's.
		p.allowance, p.bestRate = freeAllowance, 0
	case r.took <= goal:
		p.allowance = min(max(p.allowance, r.received)*goal.Seconds()/r.took.Seconds(), freeAllowance)
	default:
		p.allowance, p.bestRate = rate*goal.Seconds(), max(p.bestRate, rate)
	}
}
