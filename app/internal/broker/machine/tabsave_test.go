package machine

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// runWithout is run, but for effects of one kind, which stay under way. It ends early once a job has been cancelled, and returns how long it took.
func (w *world) runWithout(unanswered Op, d time.Duration) time.Duration {
	began := w.now
	for ; w.now.Sub(began) < d; w.pass(w.timing.Tick) {
		w.poll()
		for i := 0; i < len(w.pending); {
			if w.pending[i].Op == unanswered {
				i++
			} else {
				w.perform(i, answered)
			}
		}
		if slices.Contains(w.cancels, 1) {
			break
		}
	}
	return w.now.Sub(began)
}

func TestTabsSaveOnceBeforeTheirJobIsReleased(t *testing.T) {
	for name, c := range map[string]struct {
		wish  Event
		shown session.State
		left  []int
		cause session.Code
	}{
		"stop":             {StopRequested{}, session.Stopping, nil, session.Stopped},
		"the list of jobs": {JobCancelled{"nbferry-model1-1"}, session.Stopping, []int{2}, session.Stopped},
		"switch":           {RenewalRequested{Switch: true}, session.Ready, []int{2}, ""},
	} {
		w := renewedWorld(serving)
		w.apply(c.wish)
		w.runWithout(OpSave, 10*time.Second)
		require.Equal(t, []planned{{OpSave, 1}}, w.planned(), name)
		require.Equal(t, c.shown, w.session().State, name)
		require.Empty(t, w.jobs[1].stopCause, name)
		require.Equal(t, c.cause, w.st.Current().tabSave.stopCause, name)
		require.True(t, w.st.Current().Number == 1 && !w.st.Current().Leaving() && w.st.reachability().verified(), "%s: the port has left the job", name)

		w.perform(0, answered)
		require.Equal(t, []planned{{OpCancel, 1}}, w.planned(), name)
		w.settle()
		require.Equal(t, c.left, w.liveJobs(), name)
		require.Len(t, w.jobs[1].saves, 1, name)
		require.Empty(t, w.jobs[2].saves, name)
	}
}

func TestASaveNeverKeepsAStopWaitingForLong(t *testing.T) {
	timing := timing.Default()
	for name, c := range map[string]struct {
		at         stage
		prepare    func(*world)
		unanswered Op
		want       time.Duration
	}{
		"no answer":          {serving, func(*world) {}, OpSave, timing.Save},
		"queued":             {inQueue, func(*world) {}, OpSave, 0},
		"setting up":         {settingUp, func(*world) {}, OpSave, 0},
		"a batch job":        {serving, func(w *world) { w.st.Batch = &BatchWork{} }, OpSave, 0},
		"known to be frozen": {serving, func(w *world) { w.st.Current().frozen = true }, OpSave, 0},
		"a probe that hangs": {serving, func(w *world) { w.apply(DialFailed{1}) }, OpProbe, timing.SaveReach},
		"a probe that failed": {serving, func(w *world) {
			w.apply(Probed{Job: 1, Since: w.st.Connection.Since, Failure: session.NodeUnreachable.Problem()})
		}, OpProbe, 0},
	} {
		w := worldAt(c.at)
		c.prepare(w)
		w.apply(StopRequested{})
		require.InDelta(t, c.want, w.runWithout(c.unanswered, time.Minute), float64(time.Second/2), name)
	}
}

func TestAStopThatComesLateStillSavesFirst(t *testing.T) {
	for name, interrupt := range map[string]func(*world) *world{
		"an outage":            func(w *world) *world { w.setLink(Disconnected); w.apply(StopRequested{}); w.pass(time.Hour); return w },
		"a cut under the save": func(w *world) *world { w.apply(StopRequested{}); w.setLink(Disconnected); return w },
		"a restart":            func(w *world) *world { w.apply(StopRequested{}); w.restart(); return w },
		"another computer":     func(w *world) *world { w = w.elsewhere(); w.apply(StopRequested{}); return w },
	} {
		w := interrupt(worldAt(serving))
		w.setLink(Connected)
		back := w.now
		require.Equal(t, session.Stopping, w.session().State, name)
		require.Less(t, w.runWithout("", time.Minute), 5*time.Second, name)
		require.Len(t, w.jobs[1].saves, 1, name)
		require.GreaterOrEqual(t, w.jobs[1].saves[0].Sub(back), w.timing.TabReturn, "%s: the tabs had no time to come back", name)
		w.settle()
		require.Equal(t, session.Stopped, w.session().Ending, name)
	}
}

func TestALinkThatKeepsDroppingDoesNotPutAStopOff(t *testing.T) {
	w := worldAt(serving)
	w.apply(StopRequested{})
	for range maxSaveConnections {
		w.setLink(Disconnected)
		w.setLink(Connected)
	}
	require.Equal(t, []planned{{OpCancel, 1}}, w.planned())
}

func TestAJobThatVanishesWhileItsStopWaitsWasStopped(t *testing.T) {
	w := worldAt(serving)
	w.setLink(Disconnected)
	w.apply(StopRequested{})
	w.jobs[1].stage = forgotten
	w.pass(time.Hour)
	w.setLink(Connected)
	w.run(time.Minute)
	require.Equal(t, session.Stopped, w.session().Ending)
}

func TestTheOldJobStaysIfItsRenewalGoesDuringTheSave(t *testing.T) {
	for _, lose := range []func(*world){
		func(w *world) { w.apply(RenewalCancelled{2}) },
		func(w *world) { w.jobs[2].end(scheduler.NodeFailure, notebook.ExitSignal) },
	} {
		w := renewedWorld(serving)
		w.apply(RenewalRequested{Switch: true})
		require.Empty(t, w.session().Alerts, "the user is asked for a yes that they have given")
		lose(w)
		w.runWithout(OpSave, 5*time.Second)
		w.settle()
		require.Equal(t, []int{1}, w.liveJobs())

		w.apply(StopRequested{})
		w.settle()
		require.Len(t, w.jobs[1].saves, 2, "the save for the switch counts for a later stop")
	}
}

func TestTabsSaveShortlyBeforeEachDeadline(t *testing.T) {
	w := worldAt(serving)
	for n := range 2 {
		deadline := w.now.Add(5 * time.Minute)
		w.st.Current().EndsAt = deadline
		w.run(6 * time.Minute)
		require.Len(t, w.jobs[1].saves, n+1)
		require.WithinDuration(t, deadline.Add(-w.timing.SaveAhead), w.jobs[1].saves[n], 2*time.Second)
		require.Equal(t, session.Ready, w.session().State)
		require.Empty(t, w.st.Current().tabSave.stopCause)
	}
}

func TestAStopDuringASwitchsSaveTellsTheJob(t *testing.T) {
	w := renewedWorld(serving)
	w.apply(RenewalRequested{Switch: true})
	w.runWithout(OpSave, 5*time.Second)
	w.apply(StopRequested{})
	w.runWithout(OpSave, time.Second)
	require.Equal(t, []planned{{OpSave, 1}, {OpSave, 1}}, w.planned())
	require.Equal(t, session.Stopped, w.st.Current().tabSave.stopCause)
	w.settle()
	require.Empty(t, w.liveJobs())
	require.True(t, w.session().WasReady)
}
