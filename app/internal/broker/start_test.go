package broker

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

func TestTwoNotebooksOverOneSignInSurviveARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var states []session.State
	caller := r.caller()
	caller.Progress = func(s session.Session) { states = append(states, s.State) }
	first, err := r.broker.Start(r.patience(), caller, session.StartRequest{Cluster: r.cluster, Request: smallRequest()})
	r.must(err)
	if states = slices.Compact(states); states[0] != session.Connecting || !slices.Equal(states[len(states)-2:], []session.State{session.Starting, session.Ready}) {
		t.Errorf("went through %v", states)
	}
	long := smallRequest()
	long.Time = scheduler.Duration(4 * time.Hour)
	second := r.start(long)
	for opened, batch := range map[*session.Opened]string{&first: "BatchFlag=0", &second: "BatchFlag=1"} {
		if job := r.user.Run(t, "scontrol show job "+opened.Session.JobID); !strings.Contains(job, batch) {
			t.Errorf("want %s in\n%s", batch, job)
		}
	}
	s := r.until(first.Session.ID, "its time", func(s session.Session) bool { return !s.EndsAt.IsZero() })
	if s.Node != "c1" || s.Dir != r.user.Home || s.EndsAt.Sub(s.StartedAt) != time.Hour || r.signIns() != 1 {
		t.Errorf("after %d sign-ins: %+v", r.signIns(), s)
	}
	jupyter := testbed.Jupyter(t, first.URL)
	if got := jupyter.Kernel().Run("import os; kept = 42; print(os.environ['SLURM_JOB_ID'])"); got != s.JobID {
		t.Errorf("the kernel is in job %q, want %s", got, s.JobID)
	}

	r.restart()
	r.await(s.ID, session.Ready)
	if again := r.open(s.ID); again.URL != first.URL || jupyter.Kernel().Run("kept") != "42" {
		t.Errorf("after a restart the link is %s, and was %s", again.URL, first.URL)
	}
	logs, err := r.broker.Logs(r.patience(), r.caller(), s.ID, 0)
	r.must(err)
	stored := stored(r.config.StateDir)
	require.Contains(t, stored, s.ID)
	if !strings.Contains(logs.Text, "token=...") || strings.Contains(logs.Text+stored+first.BrowserURL, jupyter.Token) {
		t.Errorf("the token shows in the log, the store or the browser's link:\n%s\n%s", logs.Text, stored)
	}
	r.stop(s.ID)
	r.wantJobs(second.Session.JobID)
	r.stop(second.Session.ID)
}

func TestFailedStartsAreNamedAndLeaveNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.Run(t, "python3 -m venv --without-pip broken && cd broken/lib/*/site-packages && mkdir notebook && touch notebook/__init__.py && "+
		`echo 'raise SystemExit("this Jupyter is broken")' >notebook/app.py`)
	for _, c := range []struct {
		want             session.Code
		change           func(*notebook.Request)
		message, ownWord string
	}{
		{"refused-partition", func(q *notebook.Request) { q.Partition = "nowhere" }, "partition", "nowhere"},
		{"refused-size", func(q *notebook.Request) { q.Memory = 1 << 30 }, "allows 1000 GB of memory", "not available"},
		{"refused-gpus", func(q *notebook.Request) { q.GRES = "fpga:1" }, "GPUs", "gres"},
		{"refused-time", func(q *notebook.Request) { q.Partition, q.Time = "short", scheduler.Duration(9*time.Hour) }, "allows 3 h", "MaxTime=03:00:00"},
		{session.ModuleFailed, func(q *notebook.Request) { q.Modules = []string{"pyton/3"} }, "pyton/3", "unknown"},
		{session.SetupFailed, func(q *notebook.Request) { q.Setup = "true\nls /nothing" }, "line 2", "/nothing"},
		{session.EnvironmentMissing, func(q *notebook.Request) { q.Venv = "~/gone" }, "~/gone", "No such file"},
		{session.FolderMissing, func(q *notebook.Request) { q.Dir = "thesis" }, "thesis", "No such file"},
		{session.PackageMissing, func(q *notebook.Request) { q.Packages = []string{"nompy"} }, "nompy", "No matching distribution"},
		{session.JupyterFailed, func(q *notebook.Request) { q.Modules, q.Venv = nil, "~/broken" }, "Jupyter quit", "this Jupyter is broken"},
	} {
		request := smallRequest()
		c.change(&request)
		opened, err := r.try(request)
		p := expect.Problem(t, err, c.want)
		if !strings.Contains(p.Message, c.message) || !strings.Contains(p.Detail, c.ownWord) || !reflect.DeepEqual(*opened.Session.Problem, p) {
			t.Errorf("%s reads %q, over %q", c.want, p.Message, p.Detail)
		}
		r.wantJobs()
	}
}

func TestRefusedSallocFallsBackToSbatchOnlyWhenAutomatic(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.RefuseSalloc(t, "Interactive jobs are not allowed here")
	request := smallRequest()
	request.Submit = scheduler.SubmitInteractive
	if _, err := r.try(request); !strings.Contains(expect.Problem(t, err, "refused-other").Detail, "not allowed here") {
		t.Errorf("the site's words are missing from %#v", err)
	}
	s := r.start(smallRequest()).Session
	r.wantJobs(s.JobID)
	if len(s.Alerts) > 0 {
		t.Errorf("alerts: %v", s.Alerts)
	}
	r.stop(s.ID)
}

func TestCancelAtEveryStepLeavesNoJob(t *testing.T) {
	t.Parallel()
	for _, state := range []session.State{session.Submitting, session.Queued, session.Starting} {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			id, goOn := r.holdAt(state)
			stopped := make(chan error)
			go func() { _, err := r.broker.Stop(r.patience(), r.caller(), id); stopped <- err }()
			if state == session.Submitting {
				// The stop comes first, and the job is made after it.
				r.await(id, session.Stopping)
				goOn()
			}
			r.must(<-stopped)
			r.awaitEnding(id, session.Stopped)
		})
	}
}

func TestCancelAtThePromptSubmitsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cluster.Identity = ""
	r.person.answer = func(ctx context.Context, _ tunnel.Prompt) (tunnel.Answer, error) {
		r.stop(r.broker.snapshot().Sessions[0].ID)
		<-ctx.Done()
		return tunnel.Answer{}, ctx.Err()
	}
	_, err := r.try(smallRequest())
	expect.Problem(t, err, session.Stopped)
	r.person.answer = func(context.Context, tunnel.Prompt) (tunnel.Answer, error) {
		return tunnel.Answer{}, errors.New("dismissed")
	}
	_, err = r.try(smallRequest())
	expect.Problem(t, err, session.SignInCancelled)
	if log := r.sshd.Log(); strings.Contains(log, "Failed password") || r.signIns() > 0 {
		t.Errorf("sshd logged:\n%s", log)
	}
}

func TestFailedSignInsAreNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.person.answer = func(context.Context, tunnel.Prompt) (tunnel.Answer, error) { return tunnel.Answer{Text: "wrong"}, nil }
	for _, c := range []struct {
		want   session.Code
		step   session.StepName
		change func(*settings.Cluster)
	}{
		{"host-unknown", session.CheckName, func(c *settings.Cluster) { c.Host = "nowhere.cluster.test" }},
		{"unreachable", session.CheckPort, func(c *settings.Cluster) { c.Port = 1 }},
		{"host-key-changed", session.CheckHostKey, func(c *settings.Cluster) { c.HostKey = "SHA256:" + strings.Repeat("A", 43) }},
		{"denied", session.CheckSignIn, func(c *settings.Cluster) { c.Identity = "" }},
	} {
		cluster := r.cluster
		c.change(&cluster)
		opened, err := r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: cluster, Request: smallRequest()})
		if p := expect.Problem(t, err, c.want); !strings.Contains(p.Message, cluster.Host) || opened.Session.State != session.Ended {
			t.Errorf("%s reads %q, in state %s", c.want, p.Message, opened.Session.State)
		}
		report, err := r.broker.Check(r.patience(), r.caller(), cluster)
		r.must(err)
		want := session.Passed
		for _, step := range report.Steps {
			if step.Name == c.step {
				want = session.Skipped
				expect.Problem(t, step.Problem, c.want)
			} else if step.Outcome != want {
				t.Errorf("with %s, the step %s is %s", c.want, step.Name, step.Outcome)
			}
		}
	}
}

func TestCalmSessionsShareOneGentlePoll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Thirty times as fast as users get it, so that four seconds stand for two minutes.
	timing := timing.Default()
	r.config.Timing.QueuedQuery, r.config.Timing.RunningQuery = timing.QueuedQuery/30, timing.RunningQuery/30
	r.restart()
	calls := r.user.RecordCalls(t)
	r.user.HoldJobs(t)
	for range 3 {
		r.until(r.begin(smallRequest()), "its reason", func(s session.Session) bool { return s.Reason == "BeginTime" })
	}
	before, began := len(calls("squeue")), time.Now()
	testbed.Eventually(t, "five more queries", func() bool { return len(calls("squeue")) >= before+5 })
	if took := time.Since(began); took < 4*r.config.Timing.QueuedQuery {
		t.Errorf("five queries in %v", took)
	}
	if last := calls("squeue")[before+4]; strings.Count(last, "nbferry-") != 3 || !strings.Contains(last, "--user") {
		t.Errorf("the query is not one for the user's three jobs: %s", last)
	}
}
