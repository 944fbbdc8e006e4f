package broker

import (
	"reflect"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/settings"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// The steps share one job. Each is about what Slurm or the job's scripts tell, as the model has what the broker makes of that.
func TestOneNotebookOutlastsAllThatDoesNotEndItsJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.Frozen, r.config.Timing.Idle = time.Second, time.Second
	r.restart()
	request := smallRequest()
	request.Setup, request.IdleStop = testbed.QuickSupervisor, scheduler.Duration(time.Hour)
	opened := r.start(request)
	id, job, jupyter := opened.Session.ID, opened.Session.JobID, testbed.Jupyter(t, opened.URL)
	jupyter.Kernel().Run("import os, time; kept = 42")

	t.Log("idle, then busy")
	r.awaitAlert(id, session.AlertIdle)
	jupyter.Kernel().Start("while not os.path.exists('done'): time.sleep(0.1)")
	r.until(id, "a busy kernel and no alert", func(s session.Session) bool { return s.Busy && len(s.Alerts) == 0 })
	r.user.WriteFile(t, "done", "")

	t.Log("frozen")
	signal := func(name string) {
		r.user.On(t, testbed.C1, "kill -"+name+` "$(basename .nbferry/sessions/*/1/runtime/nbserver-*.json .json | cut -d - -f 2)"`)
	}
	signal("STOP")
	expect.Problem(t, r.await(id, session.Unresponsive).Problem, session.JupyterFrozen)
	require.Contains(t, r.jobFile(id, "status"), "\nidle=0\n", "its silence counts towards the idle stop")
	signal("CONT")
	require.Nil(t, r.await(id, session.Ready).Problem)

	t.Log("suspended, and given less time")
	resume := r.site.SuspendJob(t, job)
	r.await(id, session.Suspended)
	resume()
	r.user.Run(t, "scontrol update JobId="+job+" TimeLimit=18")
	r.until(id, "the new limit", func(s session.Session) bool { return s.State == session.Ready && time.Until(s.EndsAt) < 20*time.Minute })
	require.Equal(t, "42", jupyter.Kernel().Run("kept"))

	t.Log("renewed with another request, which a second computer reads from the folder")
	renewal := session.RenewRequest{Request: new(expect.Changed(t, request, settings.Change{"time": "2h", "mem": "1500M"}))}
	allow := r.user.RefuseJobs(t, "One job each, please")
	_, err := r.broker.Renew(r.patience(), r.caller(), id, renewal)
	require.Contains(t, expect.Problem(t, err, "refused-other").Detail, "One job each")
	allow()
	r.user.HoldJobs(t)
	s, err := r.broker.Renew(r.patience(), r.caller(), id, renewal)
	r.must(err)
	require.Equal(t, "2:00:00 1500M", r.user.Run(t, "squeue -h -o '%l %m' -j "+s.Renewal.JobID))
	other := r.otherComputer()
	r.must(other.broker.SignIn(r.patience(), other.caller(), other.cluster))
	other.until(id, "the renewal", func(found session.Session) bool {
		return found.Renewal != nil && found.Renewal.JobID == s.Renewal.JobID && reflect.DeepEqual(found.Renewal.Request, s.Renewal.Request)
	})
	r.must(other.closeBroker())
	require.Contains(t, r.printed(id), "job "+job+" began")

	t.Log("stopped while home is full")
	r.user.FillHome(t)
	_, err = r.try(smallRequest())
	expect.Problem(t, err, session.ClusterDisk)
	r.restart()
	r.await(id, session.Ready)
	r.stop(id)
}
