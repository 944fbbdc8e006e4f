package broker

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

func TestSlurmsRefusalsAreNamedAndLeaveNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, c := range []struct {
		want             session.Code
		change           func(*notebook.Request)
		message, ownWord string
	}{
		{"refused-partition", func(q *notebook.Request) { q.Partition = "nowhere" }, "partition", "nowhere"},
		{"refused-size", func(q *notebook.Request) { q.Memory = 1 << 30 }, "allows 1000 GB of memory", "not available"},
		{"refused-gpus", func(q *notebook.Request) { q.GRES = "fpga:1" }, "GPUs", "gres"},
		{"refused-time", func(q *notebook.Request) { q.Partition, q.Time = "short", scheduler.Duration(9*time.Hour) }, "allows 3 h", "MaxTime=03:00:00"},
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

func TestAnAutomaticSubmitIsSallocUnlessTheJobIsLongOrTheSiteRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.HoldJobs(t)
	submitted := func(request notebook.Request) string {
		return r.user.Run(t, "scontrol show job "+r.queued(request).JobID)
	}
	short, long := smallRequest(), smallRequest()
	long.Time = scheduler.Duration(4 * time.Hour)
	require.Contains(t, submitted(short), "BatchFlag=0")
	require.Contains(t, submitted(long), "BatchFlag=1")

	r.user.RefuseSalloc(t, "Interactive jobs are not allowed here")
	require.Contains(t, submitted(short), "BatchFlag=1")
	_, err := r.try(sleeper(scheduler.SubmitInteractive))
	require.Contains(t, expect.Problem(t, err, "refused-other").Detail, "not allowed here")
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
