package broker

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// An ending is one way for a ready notebook's job to end without the app.
type ending struct {
	name string
	want session.Code
	// spot has the job run on the node where jobs end badly.
	spot  bool
	cause func(r *rig, spot *testbed.Spot, s session.Session)
}

// onNode runs Python in the job's allocation, as a cell would, and does not mind how that ends.
func (r *rig) onNode(s session.Session, code string) {
	r.Helper()
	r.user.WriteFile(r, "cell.py", code)
	r.user.Run(r, "touch ~/run-cell; until [ -e ~/cell-began ]; do sleep 0.1; done # in job "+s.JobID)
}

const runsCells = "(until [ -e ~/run-cell ]; do sleep 0.2; done; touch ~/cell-began; exec python3 ~/cell.py) &"

var endings = []ending{
	{"time limit", session.TimeLimit, false, func(r *rig, _ *testbed.Spot, s session.Session) { r.site.EndJobIn(r, s.JobID, 0) }},
	{"out of memory", session.OutOfMemory, true, func(r *rig, _ *testbed.Spot, s session.Session) {
		r.onNode(s, "import time; hoard = b'x' * (600 << 20); time.sleep(600)")
	}},
	{"preempted", session.Code(scheduler.Preempted), true, func(_ *rig, spot *testbed.Spot, _ session.Session) { spot.Preempt() }},
	{"node declared down", session.NodeFailure, true, func(_ *rig, spot *testbed.Spot, _ session.Session) { spot.Fail() }},
	{"node lost power", session.NodeFailure, true, func(_ *rig, spot *testbed.Spot, _ session.Session) { spot.Crash() }},
	{"cancelled", session.CancelledElsewhere, false, func(r *rig, _ *testbed.Spot, s session.Session) { r.user.Run(r, "scancel "+s.JobID) }},
	{"Jupyter shut down", session.JupyterShutDown, false, func(r *rig, _ *testbed.Spot, s session.Session) {
		r.onNode(s, `import glob, json, os, urllib.request as web
server = json.load(open(glob.glob(os.path.expanduser("~/.nbferry/sessions/*/1/runtime/*server-*.json"))[0]))
web.urlopen("http://127.0.0.1:{port}/api/shutdown?token={token}".format(**server), b"")`)
	}},
}

// prepare starts the notebook that e is to end.
func (e ending) prepare(r *rig, submit scheduler.Submit) (*testbed.Spot, session.Session) {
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
		if expect.Problem(t, err, e.want); (s.Problem == nil) != (e.want == session.JupyterShutDown) {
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
		want    session.Code
		name    string
		session session.Session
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
		if s := a.await(a.session.ID, session.Ended); s.Ending != a.want {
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
	r.await(opened.Session.ID, session.Suspended)
	resume()
	if r.await(opened.Session.ID, session.Ready); jupyter.Kernel().Run("kept") != "42" {
		t.Error("the kernel lost its variables")
	}
	r.site.SuspendJob(t, opened.Session.JobID)
	r.await(opened.Session.ID, session.Suspended)
	r.stop(opened.Session.ID)
}

func TestNothingIsForwardedOnceTheJobHasEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(smallRequest())
	nodePort := strconv.Itoa(r.server(opened.Session.ID).Port)

	// The job ends, and a stranger takes its port, while the laptop is away.
	r.sshd.Stop()
	r.await(opened.Session.ID, session.Reconnecting)
	r.user.Run(t, "scancel "+opened.Session.JobID)
	testbed.Eventually(t, "the job to end", func() bool { return len(r.user.Jobs(t)) == 0 })
	stranger := r.site.NewUser(t, testbed.UserOptions{})
	_, err := stranger.Try(testbed.C1, "setsid python3 -um http.server "+nodePort+` >~/heard 2>&1 </dev/null &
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
	r.awaitEnding(opened.Session.ID, session.CancelledElsewhere)
	<-held
	if heard := stranger.Run(t, "cat ~/heard"); strings.Contains(heard, "GET") || answered.Load() {
		t.Errorf("the stranger was reached:\n%s", heard)
	}
	if page := loadPage(t, opened.URL); !strings.Contains(page, "cancelled from outside") || strings.Contains(page, `"refresh"`) {
		t.Errorf("the page reads:\n%s", page)
	}
	r.must(r.broker.Dismiss(t.Context(), opened.Session.ID))
	r.wantClosed(port.Address(opened.Session.LocalPort))
}

func TestTimeLimitIsAnnouncedAt15And2Minutes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s := r.start(smallRequest()).Session
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=18")
	if s = r.until(s.ID, "the new limit", func(s session.Session) bool { return !s.EndsAt.IsZero() && time.Until(s.EndsAt) < 20*time.Minute }); len(s.Alerts) > 0 {
		t.Errorf("with 18 minutes left: %v", s.Alerts)
	}
	// A job of 15 minutes or less is not warned, and Slurm counts limits in minutes, so this takes one.
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=16")
	if s = r.awaitAlert(s.ID, session.AlertTimeLow); time.Until(s.EndsAt) > 15*time.Minute {
		t.Errorf("warned at %v", time.Until(s.EndsAt))
	}
	r.user.Run(t, "scontrol update JobId="+s.JobID+" TimeLimit=3")
	if s = r.awaitAlert(s.ID, session.AlertTimeCritical); len(s.Alerts) != 1 || !strings.Contains(s.Alerts[0].Message, "2 min") {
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
	r.awaitAlert(brief.ID, session.AlertIdleStopSoon)
	r.awaitAlert(kept.Session.ID, session.AlertIdle)
	testbed.Jupyter(t, kept.URL).Kernel().Start("import time; time.sleep(600)")
	r.until(kept.Session.ID, "a busy kernel and no alert", func(s session.Session) bool { return s.Busy && len(s.Alerts) == 0 })

	_ = r.closeBroker()
	testbed.Eventually(t, "one job to end", func() bool { return len(r.liveJobs()) == 1 })
	r.restart()
	if s := r.await(brief.ID, session.Ended); s.Ending != session.IdleStopped || !strings.Contains(s.Status, "30 s") {
		t.Errorf("ended as %s: %s", s.Ending, s.Status)
	}
	r.wantJobs(kept.Session.JobID)
}
