package machine

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
)

func TestANodeIsVouchedForOnlyByNewsOverThisConnection(t *testing.T) {
	timing, since := timing.Default(), time.Now()
	before, after := since.Add(-time.Second), since.Add(time.Second)
	for name, c := range map[string]struct {
		change func(*State, *Job)
		want   Certainty
	}{
		"a fresh heartbeat":           {func(*State, *Job) {}, Confirmed},
		"no link":                     {func(st *State, _ *Job) { st.Connection.Phase = Disconnected }, Unconfirmed},
		"a heartbeat read before":     {func(_ *State, j *Job) { j.readAt = before }, Unconfirmed},
		"an old heartbeat":            {func(_ *State, j *Job) { j.heartbeatAt = after.Add(-timing.Alive) }, Unconfirmed},
		"the scheduler's word":        {func(_ *State, j *Job) { j.report.Status, j.listed, j.statusAt = nil, true, after }, Confirmed},
		"the scheduler's word before": {func(_ *State, j *Job) { j.report.Status, j.listed, j.statusAt = nil, true, before }, Unconfirmed},
		"a job that is not listed":    {func(_ *State, j *Job) { j.report.Status, j.statusAt = nil, after }, Unconfirmed},
		"a requeued job":              {func(_ *State, j *Job) { j.Phase = scheduler.Pending }, NotRunning},
		"a suspended job":             {func(_ *State, j *Job) { j.Phase = scheduler.Suspended }, NotRunning},
		"a stop":                      {func(_ *State, j *Job) { j.cancel(session.Stopped.Problem()) }, NotRunning},
		"an unreached guest":          {func(st *State, _ *Job) { st.Jobs, st.Attached = nil, &apps.Server{} }, Unconfirmed},
	} {
		st := State{Connection: Connection{Phase: Connected, Since: since}}
		st.Jobs = []Job{{Number: 1, Node: "c1", Phase: scheduler.Running, readAt: after, heartbeatAt: since, report: notebook.Report{Status: &notebook.Status{}}}}
		c.change(&st, &st.Jobs[0])
		if got := st.Node(&timing); got.Certainty != c.want || (got.Name != "") != (c.want == Confirmed) {
			t.Errorf("with %s the place is %+v, want the trust %d", name, got, c.want)
		}
	}
}
