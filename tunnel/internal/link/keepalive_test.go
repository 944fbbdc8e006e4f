package link

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newKeepalive() *Keepalive {
	return &Keepalive{Quiet: 4 * time.Second, Dead: 9 * time.Second, Wake: 2 * time.Second}
}

// silence steps a Keepalive that hears nothing more, until it wants something done.
func silence(k *Keepalive) (action Action, took time.Duration) {
	for action == Wait {
		action, took = k.Step(k.received, k.Interval(), k.Interval()), took+k.Interval()
	}
	return action, took
}

func requireAfter(t *testing.T, k *Keepalive, want Action, after time.Duration) {
	t.Helper()
	action, took := silence(k)
	require.Equal(t, want, action)
	require.Equal(t, after, took)
}

func TestSilenceIsProbedAndThenGivenUp(t *testing.T) {
	k := newKeepalive()
	for received := range int64(3) {
		require.Equal(t, Wait, k.Step(received+1, k.Interval(), k.Interval()))
		requireAfter(t, k, Probe, k.Quiet)
	}
	requireAfter(t, k, GiveUp, k.Dead)
}

func TestWakingProbesAtOnce(t *testing.T) {
	for system, monotonic := range map[string]time.Duration{"Linux and macOS": time.Second / 4, "Windows": time.Hour} {
		t.Run(system, func(t *testing.T) {
			k := newKeepalive()
			// Bytes from before the sleep prove nothing.
			require.Equal(t, Probe, k.Step(1, monotonic, time.Hour))
			requireAfter(t, k, GiveUpAfterSleep, k.Wake)

			k = newKeepalive()
			require.Equal(t, Probe, k.Step(1, monotonic, time.Hour))
			require.Equal(t, Wait, k.Step(2, k.Interval(), k.Interval()))
			requireAfter(t, k, Probe, k.Quiet)
			requireAfter(t, k, GiveUp, k.Dead)
		})
	}
}

func TestCorrectedClockIsNoSleep(t *testing.T) {
	k := newKeepalive()
	require.Equal(t, Wait, k.Step(1, k.Interval(), time.Second))
	require.Equal(t, Wait, k.Step(1, k.Interval(), -time.Hour))
}
