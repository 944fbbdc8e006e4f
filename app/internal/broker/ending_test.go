package broker

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// An ending is one way for jobs to end without the app.
type ending struct {
	name string
	want session.Code
	// spot has the jobs run on the node where jobs end badly.
	spot  bool
	cause func(r *rig, spot *testbed.Spot, jobs []string)
}

// inJobs runs Python in each of the user's jobs, as a cell would, with the job's folder as its argument.
func (r *rig) inJobs(code string) {
	r.Helper()
	r.user.WriteFile(r, "cell.py", code)
	r.user.WriteFile(r, "run-cell", "")
}

const runsCells = `(until [ -e ~/run-cell ]; do sleep 0.2; done; exec python3 ~/cell.py "$nbf_job") &`

var endings = []ending{
	// Slurm looks at the time twice a minute, and the other cases run meanwhile.
	{"time limit", session.TimeLimit, false, func(r *rig, _ *testbed.Spot, jobs []string) {
		for _, job := range jobs {
			r.site.EndJobIn(r, job, 0)
		}
	}},
	{"cancelled", session.CancelledElsewhere, false, func(r *rig, _ *testbed.Spot, jobs []string) { r.user.Run(r, "scancel "+strings.Join(jobs, " ")) }},
	{"Jupyter shut down", session.JupyterShutDown, false, func(r *rig, _ *testbed.Spot, _ []string) {
		r.inJobs(`import glob, json, sys, urllib.request as web
server = json.load(open(glob.glob(sys.argv[1] + "/runtime/*server-*.json")[0]))
web.urlopen("http://127.0.0.1:{port}/api/shutdown?token={token}".format(**server), b"")`)
	}},
	{"out of memory", session.OutOfMemory, true, func(r *rig, _ *testbed.Spot, _ []string) {
		r.inJobs("import time; hoard = b'x' * (600 << 20); time.sleep(600)")
	}},
	{"preempted", session.Code(scheduler.Preempted), true, func(_ *rig, spot *testbed.Spot, _ []string) { spot.Preempt() }},
	{"node declared down", session.NodeFailure, true, func(_ *rig, spot *testbed.Spot, _ []string) { spot.Fail() }},
	{"node lost power", session.NodeFailure, true, func(_ *rig, spot *testbed.Spot, _ []string) { spot.Crash() }},
}

// strike ends one job for each way to submit. The turn picks the one that has a Jupyter, and under "make test-all" both do.
// It returns them with a copy of the store from before.
func (e ending) strike(r *rig, turn int) (sessions []session.Session, before string) {
	var spot *testbed.Spot
	if e.spot {
		spot = r.site.Spot(r)
	}
	var jobs []string
	for n, submit := range []scheduler.Submit{scheduler.SubmitInteractive, scheduler.SubmitBatch} {
		request := smallRequest()
		if request.Submit, request.Setup = submit, runsCells; e.spot {
			request.Partition, request.Memory = testbed.SpotPartition, 500
		}
		if testbed.All() || turn%2 == n || e.want == session.JupyterShutDown {
			sessions = append(sessions, r.start(request).Session)
		} else {
			request.Setup += "\ntouch ~/set-up; sleep 3000"
			sessions = append(sessions, r.settingUp(request))
			testbed.Eventually(r, "the set-up lines", func() bool { _, err := os.Stat(r.user.Path("set-up")); return err == nil })
		}
		jobs = append(jobs, sessions[n].JobID)
	}
	r.must(r.closeBroker())
	before = r.config.StateDir + "-before"
	r.must(os.CopyFS(before, os.DirFS(r.config.StateDir)))
	r.restart()
	for _, s := range sessions {
		r.await(s.ID, s.State)
	}
	e.cause(r, spot, jobs)
	return sessions, before
}

// ageHeartbeats has three hours pass, as the folders of the user's jobs have it.
func (r *rig) ageHeartbeats() {
	r.user.Run(r, `sed -i "s/^beat=.*/beat=$(($(date +%s) - 10800))/" ~/.nbferry/sessions/*/1/status`)
}

// The test cluster keeps no accounts, so once Slurm has dropped a job only the session's folder knows of it.
func TestEndingsAreNamedAtOnceAndAfterSlurmHasForgottenTheJobs(t *testing.T) {
	site := testbed.Cluster(t)
	site.Exclusive(t)
	var jobs []string
	var atOnce, hoursLater []func()
	for i, e := range endings {
		r := newRig(t)
		var sessions []session.Session
		var before string
		named := func() {
			for _, s := range sessions {
				s = r.await(s.ID, session.Ended)
				assert.Equal(t, e.want, s.Ending, "%s, by %s: %+v", e.name, s.Request.Submit, s.Problem)
			}
			r.wantJobs()
			r.must(r.closeBroker())
		}
		t.Run(e.name, func(sub *testing.T) {
			r.TB = sub
			defer func() { r.TB = t }()
			if sessions, before = e.strike(r, i+int(testbed.Seed()%2)); e.spot {
				named()
			} else {
				atOnce = append(atOnce, named)
			}
			jobs = append(jobs, sessions[0].JobID, sessions[1].JobID)
			hoursLater = append(hoursLater, func() {
				r.ageHeartbeats()
				r.config.StateDir = before
				r.restart()
				named()
			})
		})
	}
	for _, check := range atOnce {
		check()
	}
	site.ForgetJobs(t, jobs...)
	for _, check := range hoursLater {
		check()
	}
}
