package machine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// A requeued job passes through COMPLETING on its way back to the queue, and only a cancel keeps it out.
func TestAJobThatIsWindingUpIsCancelledBeforeItCountsAsOver(t *testing.T) {
	for _, stop := range []bool{true, false} {
		w := worldAt(serving)
		w.jobs[1].end("", "signal")
		w.run(5 * time.Second)
		if w.schedulerUp = false; stop {
			w.apply(StopRequested{})
		}
		w.run(time.Minute)
		require.Equal(t, session.Stopping, w.session().State)
		w.schedulerUp = true
		w.run(time.Minute)
		require.Equal(t, session.Ended, w.session().State)
		require.NotEmpty(t, w.jobs[1].stopCause)
	}
}

func TestAJobThatTurnsUpAfterItsStopIsCancelled(t *testing.T) {
	w := worldAt(beingSubmitted)
	w.apply(StopRequested{})
	w.run(w.timing.SubmitLost + time.Minute)
	require.Equal(t, session.Stopped, w.session().Ending)
	w.apply(Dismissed{})
	w.restart()
	w.jobs[1].stage = inQueue
	w.pass(time.Hour)
	w.setLink(Connected)
	w.run(time.Minute)
	require.Empty(t, w.liveJobs())

	w.jobs[1].stopCause = ""
	w.run(time.Hour)
	require.Empty(t, w.jobs[1].stopCause, "it is cancelled for ever")
}

// Some sites answer squeue from a cache.
func TestANewJobThatIsNotListedYetHasNotEnded(t *testing.T) {
	w := worldAt(beingSubmitted)
	w.jobs[1].stage = inQueue
	w.look(true)
	for range 10 {
		w.pass(5 * time.Second)
		w.apply(SchedulerQueried{Began: w.clock(), Names: w.st.PollRequest(&w.timing).Names, Jobs: map[string]scheduler.Status{}})
		w.look(true)
	}
	require.Equal(t, session.Queued, w.session().State)
}
