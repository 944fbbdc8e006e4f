package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func TestAFrozenJupyterIsNotReadyAndKeepsItsJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.Frozen = 10 * time.Second
	r.restart()
	request := smallRequest()
	request.IdleStop = scheduler.Duration(time.Minute)
	s := r.start(request).Session
	signal := func(name string) {
		r.user.On(t, testbed.C1, "kill -"+name+` "$(basename .nbferry/sessions/*/1/runtime/nbserver-*.json .json | cut -d - -f 2)"`)
	}
	signal("STOP")
	wantProblem(t, r.await(s.ID, Unresponsive).Problem, jupyterFrozen)
	r.awaitAlert(s.ID, AlertUnresponsive)
	require.Contains(t, r.user.Run(t, "cat .nbferry/sessions/*/1/status"), "\nidle=0\n", "its silence counts towards the idle stop")

	r.restart()
	_, err := r.broker.Open(r.patience(), r.caller(), s.ID)
	wantProblem(t, err, jupyterFrozen)

	signal("CONT")
	require.Nil(t, r.await(s.ID, Ready).Problem)
	r.wantJobs(s.JobID)
	r.stop(s.ID)
}

// With home full, the status stays as it was, and only a probe can tell.
func TestAJupyterWhoseJobCannotWriteIsProbedAgain(t *testing.T) {
	w := worldAt(serving)
	probes := func(f fate) {
		for range 3 * time.Minute / time.Second {
			w.now = w.now.Add(time.Second)
			for w.poll(); len(w.pending) > 0; {
				w.perform(0, f)
			}
		}
	}
	probes(answered)
	require.Equal(t, Ready, w.session().State)
	probes(notDone)
	require.Equal(t, Reconnecting, w.session().State)
	probes(answered)
	require.Equal(t, Ready, w.session().State)
	require.Empty(t, w.cancels)
}
