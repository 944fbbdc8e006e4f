package session

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// runWithout is run, but for effects of one kind, which stay under way. It ends early once a job has been cancelled, and returns how long it took.
func (w *world) runWithout(unanswered op, d time.Duration) time.Duration {
	began := w.now
	for ; w.now.Sub(began) < d; w.pass(w.timing.Tick) {
		w.poll()
		for i := 0; i < len(w.pending); {
			if w.pending[i].op == unanswered {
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
		wish  event
		shown State
		left  []int
		cause Code
	}{
		"stop":             {stopWished{}, Stopping, nil, Stopped},
		"the list of jobs": {jobDropped{"nbferry-model1-1"}, Stopping, []int{2}, Stopped},
		"switch":           {renewWished{switchWhenReady: true}, Ready, []int{2}, ""},
	} {
		w := renewedWorld(serving)
		w.apply(c.wish)
		w.runWithout(opSave, 10*time.Second)
		require.Equal(t, []effect{{opSave, 1}}, w.pending, name)
		require.Equal(t, c.shown, w.session().State, name)
		require.Empty(t, w.jobs[1].stopCause, name)
		require.Equal(t, c.cause, w.k.current().tabs.stopCause, name)
		require.True(t, w.k.current().Number == 1 && !w.k.current().leaving() && w.k.target().verified(), "%s: the port has left the job", name)

		w.perform(0, answered)
		require.Equal(t, []effect{{opCancel, 1}}, w.pending, name)
		w.settle()
		require.Equal(t, c.left, w.liveJobs(), name)
		require.Len(t, w.jobs[1].saves, 1, name)
		require.Empty(t, w.jobs[2].saves, name)
	}
}

func TestASaveNeverKeepsAStopWaitingForLong(t *testing.T) {
	timing := DefaultTiming()
	for name, c := range map[string]struct {
		at         stage
		prepare    func(*world)
		unanswered op
		want       time.Duration
	}{
		"no answer":          {serving, func(*world) {}, opSave, timing.Save},
		"queued":             {inQueue, func(*world) {}, opSave, 0},
		"setting up":         {settingUp, func(*world) {}, opSave, 0},
		"a batch job":        {serving, func(w *world) { w.k.Batch = &batch{} }, opSave, 0},
		"known to be frozen": {serving, func(w *world) { w.k.current().frozen = true }, opSave, 0},
		"a probe that hangs": {serving, func(w *world) { w.apply(dialFailed{1}) }, opProbe, timing.SaveReach},
		"a probe that failed": {serving, func(w *world) {
			w.apply(probed{job: 1, since: w.k.link.since, failure: problem(nodeUnreachable)})
		}, opProbe, 0},
	} {
		w := worldAt(c.at)
		c.prepare(w)
		w.apply(stopWished{})
		require.InDelta(t, c.want, w.runWithout(c.unanswered, time.Minute), float64(time.Second/2), name)
	}
}

func TestAStopThatComesLateStillSavesFirst(t *testing.T) {
	for name, interrupt := range map[string]func(*world) *world{
		"an outage":            func(w *world) *world { w.setLink(linkDown); w.apply(stopWished{}); w.pass(time.Hour); return w },
		"a cut under the save": func(w *world) *world { w.apply(stopWished{}); w.setLink(linkDown); return w },
		"a restart":            func(w *world) *world { w.apply(stopWished{}); w.restart(); return w },
		"another computer":     func(w *world) *world { w = w.elsewhere(); w.apply(stopWished{}); return w },
	} {
		w := interrupt(worldAt(serving))
		w.setLink(linkUp)
		back := w.now
		require.Equal(t, Stopping, w.session().State, name)
		require.Less(t, w.runWithout("", time.Minute), 5*time.Second, name)
		require.Len(t, w.jobs[1].saves, 1, name)
		require.GreaterOrEqual(t, w.jobs[1].saves[0].Sub(back), w.timing.TabReturn, "%s: the tabs had no time to come back", name)
		w.settle()
		require.Equal(t, Stopped, w.session().Ending, name)
	}
}

func TestALinkThatKeepsDroppingDoesNotPutAStopOff(t *testing.T) {
	w := worldAt(serving)
	w.apply(stopWished{})
	for range maxSaveConnections {
		w.setLink(linkDown)
		w.setLink(linkUp)
	}
	require.Equal(t, []effect{{opCancel, 1}}, w.pending)
}

func TestAJobThatVanishesWhileItsStopWaitsWasStopped(t *testing.T) {
	w := worldAt(serving)
	w.setLink(linkDown)
	w.apply(stopWished{})
	w.jobs[1].stage = forgotten
	w.pass(time.Hour)
	w.setLink(linkUp)
	w.run(time.Minute)
	require.Equal(t, Stopped, w.session().Ending)
}

func TestTheOldJobStaysIfItsRenewalGoesDuringTheSave(t *testing.T) {
	for _, lose := range []func(*world){
		func(w *world) { w.apply(renewalDropped{2}) },
		func(w *world) { w.jobs[2].end(scheduler.NodeFailure, notebook.ExitSignal) },
	} {
		w := renewedWorld(serving)
		w.apply(renewWished{switchWhenReady: true})
		require.Empty(t, w.session().Alerts, "the user is asked for a yes that they have given")
		lose(w)
		w.runWithout(opSave, 5*time.Second)
		w.settle()
		require.Equal(t, []int{1}, w.liveJobs())

		w.apply(stopWished{})
		w.settle()
		require.Len(t, w.jobs[1].saves, 2, "the save for the switch counts for a later stop")
	}
}

func TestTabsSaveShortlyBeforeEachDeadline(t *testing.T) {
	w := worldAt(serving)
	for n := range 2 {
		deadline := w.now.Add(5 * time.Minute)
		w.k.current().EndsAt = deadline
		w.run(6 * time.Minute)
		require.Len(t, w.jobs[1].saves, n+1)
		require.WithinDuration(t, deadline.Add(-w.timing.SaveAhead), w.jobs[1].saves[n], 2*time.Second)
		require.Equal(t, Ready, w.session().State)
		require.Empty(t, w.k.current().tabs.stopCause)
	}
}

func TestAStopDuringASwitchsSaveTellsTheJob(t *testing.T) {
	w := renewedWorld(serving)
	w.apply(renewWished{switchWhenReady: true})
	w.runWithout(opSave, 5*time.Second)
	w.apply(stopWished{})
	w.runWithout(opSave, time.Second)
	require.Equal(t, []effect{{opSave, 1}, {opSave, 1}}, w.pending)
	require.Equal(t, Stopped, w.k.current().tabs.stopCause)
	w.settle()
	require.Empty(t, w.liveJobs())
	require.True(t, w.session().WasReady)
}
