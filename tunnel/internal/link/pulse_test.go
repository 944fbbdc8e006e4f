package link

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newPulse() *Pulse {
	return &Pulse{Quiet: 4 * time.Second, Dead: 9 * time.Second, Wake: 2 * time.Second}
}

// silence steps a pulse that hears nothing more, until it wants something done.
func silence(p *Pulse) (beat Beat, took time.Duration) {
	for beat == Wait {
		beat, took = p.Step(p.received, p.Gap(), p.Gap()), took+p.Gap()
	}
	return beat, took
}

func requireAfter(t *testing.T, p *Pulse, want Beat, after time.Duration) {
	t.Helper()
	beat, took := silence(p)
	require.Equal(t, want, beat)
	require.Equal(t, after, took)
}

func TestSilenceIsProbedAndThenGivenUp(t *testing.T) {
	p := newPulse()
	for received := range int64(3) {
		require.Equal(t, Wait, p.Step(received+1, p.Gap(), p.Gap()))
		requireAfter(t, p, Probe, p.Quiet)
	}
	requireAfter(t, p, GiveUp, p.Dead)
}

func TestWakingProbesAtOnce(t *testing.T) {
	for system, monotonic := range map[string]time.Duration{"Linux and macOS": time.Second / 4, "Windows": time.Hour} {
		t.Run(system, func(t *testing.T) {
			p := newPulse()
			// Bytes from before the sleep prove nothing.
			require.Equal(t, Probe, p.Step(1, monotonic, time.Hour))
			requireAfter(t, p, GiveUpAfterSleep, p.Wake)

			p = newPulse()
			require.Equal(t, Probe, p.Step(1, monotonic, time.Hour))
			require.Equal(t, Wait, p.Step(2, p.Gap(), p.Gap()))
			requireAfter(t, p, Probe, p.Quiet)
			requireAfter(t, p, GiveUp, p.Dead)
		})
	}
}

func TestCorrectedClockIsNoSleep(t *testing.T) {
	p := newPulse()
	require.Equal(t, Wait, p.Step(1, p.Gap(), time.Second))
	require.Equal(t, Wait, p.Step(1, p.Gap(), -time.Hour))
}
