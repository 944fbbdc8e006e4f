package broker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// A rig is one student with one laptop, on the real test cluster behind an sshd of their own.
type rig struct {
	testing.TB
	site           *testbed.Site
	user           *testbed.User
	sshd           *testbed.SSHD
	cluster        settings.Cluster
	config         Config
	broker, closed *Broker
	person         *person
}

func newRig(t testing.TB) *rig { return newRigWith(t, testbed.UserOptions{}, testbed.SSHDOptions{}) }

func newRigWith(t testing.TB, user testbed.UserOptions, sshd testbed.SSHDOptions) *rig {
	t.Helper()
	r := &rig{TB: t, site: testbed.Cluster(t)}
	r.user, r.sshd = r.site.NewUser(t, user), r.site.NewSSHD(t, sshd)
	r.person = &person{user: r.user}
	r.cluster = settings.Cluster{
		Name: "test", Host: testbed.LoginName, Port: r.sshd.Port, User: r.user.Name, Identity: r.user.KeyFile, HostKey: r.sshd.Fingerprint,
	}
	timing := timing.Default()
	// Only the waits that tests would sit out are shortened, and those that a loaded machine could overrun are lengthened.
	timing.QueuedQuery, timing.RunningQuery = 3*time.Second, 5*time.Second
	timing.FastPoll *= 2 // Each poll starts processes, and all the tests share the login node's cores.
	timing.RetryMax, timing.StopWait, timing.SettleWait = 2*time.Second, testbed.Patience, testbed.Patience
	timing.Estimate, timing.DirectDial = testbed.Patience, timing.Probe
	timing.Check, timing.CheckWait = testbed.Patience, testbed.Patience
	timing.Tunnel.Approval = testbed.Patience
	r.config = Config{StateDir: t.TempDir(), Vault: new(model.Vault), Env: tunnel.Env{Home: t.TempDir()}, Timing: &timing}
	r.restart()
	t.Cleanup(func() {
		if _ = r.broker.Close(); t.Failed() {
			files, _ := r.user.Try(testbed.Login, "tail -n 40 ~/.nbferry/sessions/*/*/{status,submit.log,submit.exit,output} 2>&1; squeue --me -t all; true")
			t.Log(files)
		}
	})
	return r
}

// quickToNoticeSilence has a silent link given up after 2.25 s. A test that counts sign-ins exactly cannot rely on that on a busy machine.
func (r *rig) quickToNoticeSilence() *rig {
	r.config.Timing.Tunnel.Keepalive, r.config.Timing.Tunnel.Dead = 500*time.Millisecond, 1750*time.Millisecond
	r.restart()
	return r
}

// closeBroker waits until the broker's ports can be bound again.
func (r *rig) closeBroker() error {
	r.Helper()
	if r.broker == r.closed {
		return nil
	}
	sessions := r.broker.snapshot().Sessions
	r.closed = r.broker
	err := r.broker.Close()
	for _, s := range sessions {
		r.wantClosed(port.Address(s.LocalPort))
		for _, f := range s.Forwards {
			r.wantClosed(f.Address)
		}
	}
	return err
}

// restart replaces the broker with one made from r.config.
func (r *rig) restart() {
	r.Helper()
	_ = r.closeBroker()
	broker, err := New(r.config)
	r.must(err)
	r.broker = broker
}

// otherComputer is the same student with nothing stored.
func (r *rig) otherComputer() *rig {
	other := *r
	other.broker, other.closed, other.config.StateDir = nil, nil, r.TempDir()
	other.restart()
	r.Cleanup(func() { _ = other.broker.Close() })
	return &other
}

func (r *rig) must(err error) {
	r.Helper()
	if p, ok := errors.AsType[*session.Problem](err); ok {
		r.Fatalf("%s: %s\n%s", p.Code, p.Message, p.Detail)
	} else if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) caller() session.Caller {
	return session.Caller{Env: r.config.Env, Prompter: r.person, Clusters: []settings.Cluster{r.cluster}}
}

func (r *rig) patience() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), 2*testbed.Patience)
	r.Cleanup(cancel)
	return ctx
}

// smallRequest uses the Jupyter that starts soonest.
func smallRequest() notebook.Request {
	return notebook.Request{
		Resources: scheduler.Resources{CPUsPerTask: 1, Memory: 1024, Time: scheduler.Duration(time.Hour)},
		Modules:   []string{"notebook/6"},
	}
}

func labRequest() notebook.Request {
	request := smallRequest()
	request.Modules = []string{"jupyterlab/4"}
	return request
}

// sleeper is a notebook whose job stays in its set-up, and so costs next to nothing.
func sleeper(submit scheduler.Submit) notebook.Request {
	request := smallRequest()
	request.Submit, request.Modules, request.Setup = submit, nil, "sleep 3000"
	return request
}

// settingUp begins a session, and returns once its job runs.
func (r *rig) settingUp(request notebook.Request) session.Session {
	r.Helper()
	return r.awaitSetUp(r.begin(request))
}

func (r *rig) awaitSetUp(id session.ID) session.Session {
	r.Helper()
	testbed.Eventually(r, "the job's first status", func() bool { return r.jobFile(id, "status") != "" || r.session(id).State == session.Ended })
	return r.until(id, "the set-up", func(s session.Session) bool {
		return s.State == session.Starting && s.Node != "" && (s.Request.Time == 0 || !s.EndsAt.IsZero())
	})
}

// jobFile is the text of a file in the folder of a session's first job. It is empty if there is none.
func (r *rig) jobFile(id session.ID, name string) string {
	text, _ := os.ReadFile(r.user.Path(".nbferry/sessions/" + string(id) + "/1/" + name))
	return string(text)
}

func (r *rig) try(request notebook.Request) (session.Opened, error) {
	return r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: r.cluster, Request: request})
}

func (r *rig) start(request notebook.Request) session.Opened {
	r.Helper()
	opened, err := r.try(request)
	r.must(err)
	return opened
}

// begin starts a session as a client does that is killed as soon as it has signed in.
func (r *rig) begin(request notebook.Request) (id session.ID) {
	r.Helper()
	ctx, kill := context.WithCancel(r.Context())
	defer kill()
	caller := r.caller()
	caller.Progress = func(s session.Session) {
		if id = s.ID; s.State != session.Connecting {
			kill()
		}
	}
	if _, err := r.broker.Start(ctx, caller, session.StartRequest{Cluster: r.cluster, Request: request}); id == "" {
		r.Fatal(err)
	}
	return id
}

func (r *rig) open(id session.ID) session.Opened {
	r.Helper()
	opened, err := r.broker.Open(r.patience(), r.caller(), id)
	r.must(err)
	return opened
}

// stop also checks that the job is gone by the time that the stop is reported as done.
func (r *rig) stop(id session.ID) {
	r.Helper()
	s, err := r.broker.Stop(r.patience(), r.caller(), id)
	r.must(err)
	if s.Ending != session.Stopped || s.Problem != nil {
		r.Fatalf("a stop ended as %s: %+v", s.Ending, s.Problem)
	}
	if slices.ContainsFunc(r.liveJobs(), func(j testbed.Job) bool { return strings.Contains(j.Name, string(id)) }) {
		r.Fatalf("stopped, but squeue has %v", r.user.Jobs(r))
	}
}

// stopAndClose also waits for the broker's last write into the session's folder.
func (r *rig) stopAndClose(id session.ID) {
	r.Helper()
	r.stop(id)
	testbed.Eventually(r, "the folder to be closed", func() bool { return r.hasFile(id, "closed") })
}

func (r *rig) hasFile(id session.ID, name string) bool {
	_, err := os.Stat(r.user.Path(".nbferry/sessions/" + string(id) + "/" + name))
	return err == nil
}

func (r *rig) liveJobs() []testbed.Job {
	return slices.DeleteFunc(r.user.Jobs(r), func(j testbed.Job) bool { return j.State == "COMPLETING" })
}

func (r *rig) wantJobs(ids ...string) {
	r.Helper()
	var got []string
	for _, j := range r.liveJobs() {
		got = append(got, j.ID)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(ids))) {
		r.Fatalf("squeue has %v, want the jobs %v", r.user.Jobs(r), ids)
	}
}

func (r *rig) session(id session.ID) session.Session {
	for _, s := range r.broker.snapshot().Sessions {
		if s.ID == id {
			return s
		}
	}
	return session.Session{}
}

// until waits for a session to show something. One that ends first fails the test at once.
func (r *rig) until(id session.ID, what string, shows func(session.Session) bool) session.Session {
	r.Helper()
	for timeout := time.After(testbed.Patience); ; {
		_, changed := r.broker.changes.Watch()
		s := r.session(id)
		if shows(s) {
			return s
		}
		if s.State != session.Ended {
			select {
			case <-changed:
				continue
			case <-timeout:
			}
		}
		r.Fatalf("waiting for %s, the session is %s, %q, with the problem %#v", what, s.State, s.Status, s.Problem)
	}
}

func (r *rig) await(id session.ID, state session.State) session.Session {
	r.Helper()
	return r.until(id, string(state), func(s session.Session) bool { return s.State == state })
}

func (r *rig) awaitAlert(id session.ID, kind session.AlertKind) session.Session {
	r.Helper()
	return r.until(id, "the alert "+string(kind), func(s session.Session) bool {
		return slices.ContainsFunc(s.Alerts, func(a session.Alert) bool { return a.Kind == kind })
	})
}

// awaitEnding also checks that no job is left.
func (r *rig) awaitEnding(id session.ID, want session.Code) session.Session {
	r.Helper()
	s := r.until(id, "the ending "+string(want), func(s session.Session) bool { return s.Ending == want })
	r.wantJobs()
	return s
}

var accepted = regexp.MustCompile(`Accepted (publickey|password|keyboard-interactive)`)

func (r *rig) signIns() int { return len(accepted.FindAllString(r.sshd.Log(), -1)) }

// A person knows their password and has their phone.
type person struct {
	user  *testbed.User
	mu    sync.Mutex
	asked []tunnel.Prompt
	// answer, if set, is used instead.
	answer func(context.Context, tunnel.Prompt) (tunnel.Answer, error)
}

func (p *person) Ask(ctx context.Context, prompt tunnel.Prompt) (tunnel.Answer, error) {
	p.mu.Lock()
	p.asked = append(p.asked, prompt)
	p.mu.Unlock()
	switch {
	case p.answer != nil:
		return p.answer(ctx, prompt)
	case prompt.Kind == tunnel.AskChallenge:
		return tunnel.Answer{Text: p.user.Code()}, nil
	}
	return tunnel.Answer{Text: p.user.Password, Remember: true}, nil
}

func (p *person) prompts() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.asked)
}

// stored is the text of all of a local store's files.
func stored(dir string) (text string) {
	for _, name := range []string{"sessions.journal", "sessions.json", "sessions.copy.json"} {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		text += string(content)
	}
	return text
}

// server is where a session's Jupyter listens.
func (r *rig) server(id session.ID) *apps.Server {
	r.Helper()
	run, err := r.broker.runner(id)
	r.must(err)
	server, _ := run.Latest().Route()
	return server.At
}

func step(report session.Report, name session.StepName) session.CheckStep {
	return report.Steps[slices.IndexFunc(report.Steps, func(s session.CheckStep) bool { return s.Name == name })]
}
