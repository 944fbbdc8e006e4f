package broker

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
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
	expect.Problem(t, r.await(s.ID, session.Unresponsive).Problem, session.JupyterFrozen)
	r.awaitAlert(s.ID, session.AlertUnresponsive)
	require.Contains(t, r.user.Run(t, "cat .nbferry/sessions/*/1/status"), "\nidle=0\n", "its silence counts towards the idle stop")

	r.restart()
	_, err := r.broker.Open(r.patience(), r.caller(), s.ID)
	expect.Problem(t, err, session.JupyterFrozen)

	signal("CONT")
	require.Nil(t, r.await(s.ID, session.Ready).Problem)
	r.wantJobs(s.JobID)
	r.stop(s.ID)
}
