package machine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

var larger = notebook.Request{
	Resources: scheduler.Resources{Time: scheduler.Duration(6 * time.Hour), Memory: 8192}, IdleStop: scheduler.Duration(time.Hour),
}

// renewedWorld has a renewal with the larger request, which has come as far as want.
func renewedWorld(want stage) *world {
	w := worldAt(serving)
	w.apply(RenewalRequested{Request: &larger})
	w.run(time.Second)
	for m := w.jobs[2]; m.stage < want; w.run(3 * time.Second) {
		w.progress(m)
	}
	return w
}

// elsewhere is another computer that has just found w's session.
func (w *world) elsewhere() *world {
	other := *w
	other.pending, other.st = nil, State{Record: Record{ID: w.st.ID, Request: w.st.Request, PreflightDone: true}}
	for number := 1; w.jobs[number] != nil; number++ {
		other.st.Jobs = append(other.st.Jobs, DiscoveredJob(number, w.now))
	}
	other.setLink(Connected)
	return &other
}

func TestEachJobGoesByItsOwnRequest(t *testing.T) {
	w := renewedWorld(serving)
	require.Equal(t, larger, *w.jobs[2].request)
	require.Equal(t, notebook.Request{}, w.session().Request)
	require.Equal(t, larger, w.session().Renewal.Request)

	w.apply(RenewalRequested{Switch: true})
	w.settle()
	other := w.elsewhere()
	w.restart()
	w.setLink(Connected)
	for _, w := range []*world{w, other} {
		w.run(10 * time.Second)
		require.Equal(t, larger, w.session().Request)
		require.Equal(t, larger, w.st.UsageTerms().Request)
		w.st.Current().report.Status.Idle = 58 * time.Minute
		require.Equal(t, session.AlertIdleStopSoon, w.session().Alerts[0].Kind)
	}

	w.apply(RenewalRequested{})
	require.Equal(t, []planned{{OpLaunch, 3}}, w.planned(), "a request that has run needs no checks")
	require.Equal(t, larger, w.session().Renewal.Request)
}

func TestARefusedRequestIsNeverSubmittedAndLeavesTheJobAlone(t *testing.T) {
	w := worldAt(serving)
	w.objection = session.Refusal(scheduler.RefusedTime, "")
	w.apply(RenewalRequested{Switch: true, Request: &larger})
	w.run(time.Minute)
	s := w.session()
	require.Len(t, w.jobs, 1)
	require.Equal(t, []any{session.Ready, notebook.Request{}, session.AlertRenewalFailed}, []any{s.State, s.Request, s.Alerts[0].Kind})

	// Another computer knows nothing of that number.
	w.jobs[2] = &modelJob{launchedAt: w.now, stage: inQueue, request: &larger}
	w.run(time.Minute)
	require.Equal(t, larger, w.session().Renewal.Request)
	require.Empty(t, w.session().Alerts)
	require.False(t, w.st.Switch, "the yes to a refused renewal counts for another")
}

func TestChecksAndDownloadsOutlastARestartAndTheOldJob(t *testing.T) {
	w := worldAt(serving)
	request := larger
	request.Download = true
	w.apply(RenewalRequested{Request: &request})
	w.restart()
	w.setLink(Connected)
	require.Equal(t, []planned{{OpPreflight, 2}}, w.planned())
	w.pending = nil
	w.apply(RenewalChecked{Job: 2, Partition: "gpu"})
	require.Contains(t, w.session().Renewal.Status, "ownloading")

	w.jobs[1].end(scheduler.TimeLimit, notebook.ExitSignal)
	w.pass(2 * w.timing.StartStale)
	w.poll()
	require.Equal(t, []planned{{OpDownload, 2}}, w.planned())
	w.pending = nil
	w.apply(RenewalChecked{Job: 2, Partition: "gpu"})
	w.run(time.Second)
	w.settle()
	require.Equal(t, []int{2}, w.liveJobs())
	require.Equal(t, "gpu", w.jobs[2].request.Partition)
}

func TestASecondRequestNeitherReplacesTheRenewalNorAgreesToIt(t *testing.T) {
	w := renewedWorld(serving)
	other := settings.StarterRequest()
	require.False(t, w.st.RenewsOtherwise(&larger))
	require.True(t, w.st.RenewsOtherwise(&other))
	w.apply(RenewalRequested{Switch: true, Request: &other})
	w.settle()
	require.Equal(t, []int{1, 2}, w.liveJobs())
}

func TestOfTwoRenewalsAtOnceTheOneThatWasSubmittedIsShown(t *testing.T) {
	w := worldAt(serving)
	w.apply(RenewalRequested{})
	w.jobs[2] = &modelJob{launchedAt: w.now, stage: inQueue, request: &larger}
	w.run(5 * time.Second)
	require.Equal(t, larger, w.session().Renewal.Request)
}

func TestACancelledRenewalIsNoFailure(t *testing.T) {
	for _, at := range []stage{beingSubmitted, inQueue, serving} {
		for _, cancel := range []Event{RenewalCancelled{2}, JobCancelled{"nbferry-model1-2"}} {
			w := renewedWorld(at)
			w.setLink(Disconnected)
			w.apply(cancel)
			w.restart()
			w.setLink(Connected)
			w.settle()
			other := w.elsewhere()
			for _, w := range []*world{w, other} {
				w.settle()
				s := w.session()
				require.Equal(t, []int{1}, w.liveJobs())
				require.Equal(t, session.Ready, s.State)
				require.Nil(t, s.Renewal)
				require.Empty(t, s.Alerts)
			}

			w.jobs[1].end(scheduler.TimeLimit, notebook.ExitSignal)
			for _, w := range []*world{w, w.elsewhere()} {
				w.settle()
				require.Equal(t, session.TimeLimit, w.session().Ending)
				require.Equal(t, notebook.Request{}, w.session().Request)
			}
		}
	}
}

func TestARenewalThatHasTakenOverIsNotCancelled(t *testing.T) {
	w := renewedWorld(serving)
	w.jobs[1].end(scheduler.TimeLimit, notebook.ExitSignal)
	w.run(5 * time.Second)
	w.apply(RenewalCancelled{2})
	w.settle()
	require.Equal(t, []int{2}, w.liveJobs())
}

func TestARenewalMayNameAnotherReservation(t *testing.T) {
	w := worldAt(serving)
	w.st.Request.Reservation, w.st.Current().ReservationEndsAt = "monday", w.now.Add(time.Minute)
	require.True(t, w.session().LeavesReservation)
	for name, want := range map[string]string{"monday": "", "tuesday": "tuesday"} {
		request := larger
		request.Reservation = name
		st, _ := Step(w.st, RenewalRequested{Request: &request}, w.now, &w.timing)
		require.Equal(t, want, st.submitted(st.Successor()).Reservation)
	}
}
