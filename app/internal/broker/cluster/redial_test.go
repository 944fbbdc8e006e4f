package cluster

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// waits fails every attempt for an hour, and returns the pace with the wait before each try, by the outage's age.
func waits(kind tunnel.Kind) (*redialPace, map[time.Duration]time.Duration) {
	timing, pace, waited := timing.Default(), &redialPace{}, map[time.Duration]time.Duration{}
	for now := noon; now.Sub(noon) < time.Hour; now = pace.next {
		pace.tried(session.Code(kind).Problem(), now, &timing)
		waited[now.Sub(noon)] = pace.next.Sub(now)
	}
	return pace, waited
}

func TestRetriesAreQuickInAShortOutageAndSlowInALongOne(t *testing.T) {
	for _, kind := range []tunnel.Kind{tunnel.Unreachable, tunnel.HostUnknown} {
		_, waited := waits(kind)
		for age, wait := range waited {
			if age <= 2*time.Minute && wait != time.Second || age > 5*time.Minute && wait != time.Minute {
				t.Errorf("%s for %v waits %v", kind, age, wait)
			}
		}
	}
	if _, waited := waits(tunnel.Closed); len(waited) > 70 {
		t.Errorf("a server that hangs up is tried %d times in an hour", len(waited))
	}
}

func TestWakingRetriesAtOnce(t *testing.T) {
	timing := timing.Default()
	pace, _ := waits(tunnel.Unreachable)
	if pace.observe(pace.seen.Add(time.Second), &timing); !pace.next.After(pace.seen) {
		t.Error("a second that passes cuts the wait short")
	}
	if pace.observe(pace.seen.Add(20*time.Second), &timing); pace.next.After(pace.seen) {
		t.Error("the wait goes on after a sleep")
	}
}

func TestServerThatThrowsUsOutIsNotHammered(t *testing.T) {
	intervals := timing.Default()
	var pace redialPace
	signIns := 0
	for now := noon; now.Sub(noon) < time.Hour; now = timing.Later(now, pace.next) {
		signIns++
		now = now.Add(time.Second)
		pace.lost(now.Add(-time.Second), now, &intervals)
	}
	if signIns > 70 {
		t.Errorf("%d sign-ins in an hour", signIns)
	}
	if pace.lost(noon, noon.Add(time.Minute), &intervals); !pace.next.IsZero() {
		t.Error("a connection that lasted is not made again at once")
	}
}
