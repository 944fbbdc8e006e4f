package session

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// An ending is one way for a ready notebook's job to end without the app.
type ending struct {
	name string
	want Code
	// spot has the job run on the node where jobs end badly.
	spot  bool
	cause func(r *rig, spot *testbed.Spot, s Session)
}

// onNode runs Python in the job's allocation, as a cell would, and does not mind how that ends.
func (r *rig) onNode(s Session, code string) {
	r.Helper()
	r.user.WriteFile(r, "cell.py", code)
	r.user.Run(r, "touch ~/run-cell; until [ -e ~/cell-began ]; do sleep 0.1; done # in job "+s.JobID)
}

const runsCells = "(until [ -e ~/run-cell ]; do sleep 0.2; done; touch ~/cell-began; exec python3 ~/cell.py) &"

var endings = []ending{
	{"time limit", timeLimit, false, func(r *rig, _ *testbed.Spot, s Session) { r.site.EndJobIn(r, s.JobID, 0) }},
	{"out of memory", outOfMemory, true, func(r *rig, _ *testbed.Spot, s Session) {
		r.onNode(s, "import time; hoard = b'x' * (600 << 20); time.sleep(600)")
	}},
	{"preempted", Code(scheduler.Preempted), true, func(_ *rig, spot *testbed.Spot, _ Session) { spot.Preempt() }},
	{"node declared down", nodeFailure, true, func(_ *rig, spot *testbed.Spot, _ Session) { spot.Fail() }},
	{"node lost power", nodeFailure, true, func(_ *rig, spot *testbed.Spot, _ Session) { spot.Crash() }},
	{"cancelled", cancelledElsewhere, false, func(r *rig, _ *testbed.Spot, s Session) { r.user.Run(r, "scancel "+s.JobID) }},
	{"Jupyter shut down", jupyterShutDown, false, func(r *rig, _ *testbed.Spot, s Session) {
		r.onNode(s, `import glob, json, os, urllib.request as web
server = json.load(open(glob.glob(os.path.expanduser("~/.nbferry/sessions/*/1/runtime/*server-*.json"))[0]))
web.urlopen("http://127.0.0.1:{port}/api/shutdown?token={token}".format(**server), b"")`)
	}},
}

// prepare starts the notebook that e is to end.
func (e ending) prepare(r *rig, submit scheduler.Submit) (*testbed.Spot, Session) {
	request := smallRequest()
	request.Submit, request.Setup = submit, runsCells
	var spot *testbed.Spot
	if e.spot {
		spot, request.Partition, request.Memory = r.site.Spot(r), testbed.SpotPartition, 500
	}
	return spot, r.start(request).Session
}

// eachEnding runs every ending under one way to submit, or under both for "make test-all".
func eachEnding(t *testing.T, first int, run func(*testing.T, ending, scheduler.Submit)) {
	t.Helper()
	for i, e := range endings {
		for n, submit := range []scheduler.Submit{scheduler.SubmitInteractive, scheduler.SubmitBatch} {
			if testbed.All() || (i+first)%2 == n {
				t.Run(e.name+"/"+string(submit), func(t *testing.T) { run(t, e, submit) })
			}
		}
	}
}

func TestEndingsAreNamed(t *testing.T) {
	t.Parallel()
	eachEnding(t, 0, func(t *testing.T, e ending, submit scheduler.Submit) {
		t.Parallel()
		r := newRig(t)
		spot, s := e.prepare(r, submit)
		e.cause(r, spot, s)
		s = r.awaitEnding(s.ID, e.want)
		_, err := r.broker.Open(r.patience(), r.caller(), s.ID)
		if wantProblem(t, err, e.want); (s.Problem == nil) != (e.want == jupyterShutDown) {
			t.Errorf("%s comes with the problem %v", e.want, s.Problem)
		}
	})
}

// The test cluster keeps no accounts, so once Slurm has dropped a job only the session's folder knows of it.
func TestEndingsAreNamedAfterSlurmHasForgottenTheJob(t *testing.T) {
	site := testbed.Cluster(t)
	site.Exclusive(t)
	type absence struct {
		*rig
		want    Code
		name    string
		session Session
	}
	var absences []absence
	owner := t
	eachEnding(t, 1, func(t *testing.T, e ending, submit scheduler.Submit) {
		r := newRig(owner)
		r.TB = t
		spot, s := e.prepare(r, submit)
		_ = r.closeBroker()
		e.cause(r, spot, s)
		if e.spot {
			testbed.Eventually(t, "the job to end", func() bool { return len(r.liveJobs()) == 0 })
		}
		r.TB = owner
		absences = append(absences, absence{r, e.want, t.Name(), s})
	})
	for _, a := range absences {
		site.ForgetJob(t, a.session.JobID)
	}
	for _, a := range absences {
		// Three hours pass, as the job's heartbeat has it.
		a.user.Run(t, `sed -i "s/^beat=.*/beat=$(($(date +%s) - 10800))/" ~/.nbferry/sessions/*/1/status`)
		a.restart()
		if s := a.await(a.session.ID, Ended); s.Ending != a.want {
			t.Errorf("%s ended as %s: %+v", a.name, s.Ending, s.Problem)
		}
	}
}

func TestSuspendedJobIsNotEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(smallRequest())
	jupyter := testbed.Jupyter(t, opened.URL)
	jupyter.Kernel().Run("kept = 42")
	resume := r.site.SuspendJob(t, opened.Session.JobID)
	r.await(opened.Session.ID, Suspended)
	resume()
	if r.await(opened.Session.ID, Ready); jupyter.Kernel().Run("kept") != "42" {
		t.Error("the kernel lost its variables")
	}
	r.site.SuspendJob(t, opened.Session.JobID)
	r.await(opened.Session.ID, Suspended)
	r.stop(opened.Session.ID)
}

func TestNothingIsForwardedOnceTheJobHasEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(smallRequest())
	run, err := r.broker.runner(opened.Session.ID)
	r.must(err)
	k := run.latest.get().known
	nodePort := strconv.Itoa(k.target().server.Port)

	// The job ends, and a stranger takes its port, while the laptop is away.
	r.sshd.Stop()
	r.await(opened.Session.ID, Reconnecting)
	r.user.Run(t, "scancel "+opened.Session.JobID)
	testbed.Eventually(t, "the job to end", func() bool { return len(r.user.Jobs(t)) == 0 })
	stranger := r.site.NewUser(t, testbed.UserOptions{})
	_, err = stranger.Try(testbed.C1, "setsid python3 -um http.server "+nodePort+` >~/heard 2>&1 </dev/null &
		until (exec 3<>/dev/tcp/127.0.0.1/`+nodePort+`) 2>/dev/null; do sleep 0.1; done`)
	r.must(err)
	jupyter := testbed.Jupyter(t, opened.URL)
	var answered atomic.Bool
	held := make(chan struct{})
	go func() {
		defer close(held)
		status, _, _ := jupyter.Request(t.Context(), http.MethodGet, "api/contents", "")
		answered.Store(status != 0)
	}()

	r.sshd.Start()
	r.awaitEnding(opened.Session.ID, cancelledElsewhere)
	<-held
	if heard := stranger.Run(t, "cat ~/heard"); strings.Contains(heard, "GET") || answered.Load() {
		t.Errorf("the stranger was reached:\n%s", heard)
	}
	if page := loadPage(t, opened.URL); !strings.Contains(page, "cancelled from outside") || strings.Contains(page, `"refresh"`) {
		t.Errorf("the page reads:\n%s", page)
	}
	r.must(r.broker.Dismiss(t.Context(), opened.Session.ID))
	r.wantClosed(localAddress(opened.Session.LocalPort))
}

func TestTimeLimitIsAnnouncedAt15And2Minutes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s := r.start(smallRequest()).Session
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=18")
	if s = r.until(s.ID, "the new limit", func(s Session) bool { return !s.EndsAt.IsZero() && time.Until(s.EndsAt) < 20*time.Minute }); len(s.Alerts) > 0 {
		t.Errorf("with 18 minutes left: %v", s.Alerts)
	}
	// A job of 15 minutes or less is not warned, and Slurm counts limits in minutes, so this takes one.
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=16")
	if s = r.awaitAlert(s.ID, AlertTimeLow); time.Until(s.EndsAt) > 15*time.Minute {
		t.Errorf("warned at %v", time.Until(s.EndsAt))
	}
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=3")
	if s = r.awaitAlert(s.ID, AlertTimeCritical); len(s.Alerts) != 1 || !strings.Contains(s.Alerts[0].Message, "2 minutes") {
		t.Errorf("alerts: %v", s.Alerts)
	}
}

func TestIdleNotebookIsOfferedStopThenWarnedThenEndsItself(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.Idle = 5 * time.Second
	r.restart()
	withIdleStop := func(request notebook.Request) notebook.Request {
		request.IdleStop = scheduler.Duration(30 * time.Second)
		return request
	}
	kept, brief := r.start(smallRequest()), r.start(withIdleStop(smallRequest())).Session
	r.awaitAlert(brief.ID, AlertIdleStopSoon)
	r.awaitAlert(kept.Session.ID, AlertIdle)
	testbed.Jupyter(t, kept.URL).Kernel().Start("import time; time.sleep(600)")
	r.until(kept.Session.ID, "a busy kernel and no alert", func(s Session) bool { return s.Busy && len(s.Alerts) == 0 })

	_ = r.closeBroker()
	testbed.Eventually(t, "one job to end", func() bool { return len(r.liveJobs()) == 1 })
	r.restart()
	if s := r.await(brief.ID, Ended); s.Ending != idleStopped || !strings.Contains(s.Status, "30 seconds") {
		t.Errorf("ended as %s: %s", s.Ending, s.Status)
	}
	r.wantJobs(kept.Session.JobID)
}
