package broker_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker"
	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// patience is how long anything may take by the simulated clock.
const patience = 10 * time.Minute

// A laptop is one of a student's computers, with a broker that has the intervals that users get.
// Its cluster is the model, and its tests see only what a front end would.
type laptop struct {
	*testing.T
	*require.Assertions
	site    *model.Cluster
	cluster settings.Cluster
	ports   *model.Loopback
	config  broker.Config
	broker  *broker.Broker
	student *student
	log     *logBuffer
}

// simulate runs a test on the simulated clock. It fails if a goroutine or a sign-in outlives the brokers.
func simulate(t *testing.T, test func(*laptop)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		site := model.New()
		t.Cleanup(func() {
			time.Sleep(patience)
			require.Zero(t, site.Connections(), "sign-ins are left")
		})
		test(newLaptop(t, site))
	})
}

// simulateEach runs a subtest for each case.
func simulateEach[Name ~string, Case any](t *testing.T, cases map[Name]Case, test func(*laptop, Name, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(string(name), func(t *testing.T) { simulate(t, func(l *laptop) { test(l, name, c) }) })
	}
}

func newLaptop(t *testing.T, site *model.Cluster) *laptop {
	l := &laptop{
		T: t, Assertions: require.New(t), site: site, ports: new(model.Loopback), student: new(student), log: new(logBuffer),
		cluster: settings.Cluster{Name: "uni", Host: "login.cluster.test", User: model.User},
	}
	l.config = broker.Config{
		StateDir: t.TempDir(), Vault: new(model.Vault), Env: tunnel.Env{Home: t.TempDir()}, Connect: site.Connect, Loopback: l.ports.Listen,
		Log: slog.New(slog.NewTextHandler(l.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	l.config.Settings = settings.NewFile(filepath.Join(l.config.Env.Home, "config.toml"))
	l.restart()
	t.Cleanup(func() {
		if l.quit(); t.Failed() {
			t.Log(l.log)
		}
	})
	return l
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A student knows the password, and has their phone.
type student struct {
	mu      sync.Mutex
	prompts int
	instead func(context.Context) (tunnel.Answer, error)
}

const password = "correct horse"

func (s *student) Ask(ctx context.Context, _ tunnel.Prompt) (tunnel.Answer, error) {
	s.mu.Lock()
	s.prompts++
	instead := s.instead
	s.mu.Unlock()
	if instead != nil {
		return instead(ctx)
	}
	return tunnel.Answer{Text: password, Remember: true}, nil
}

// answers has the student do something else at each prompt, or with nil the usual again.
func (s *student) answers(instead func(context.Context) (tunnel.Answer, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instead = instead
}

func (s *student) asked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prompts
}

func dismissPrompt(context.Context) (tunnel.Answer, error) {
	return tunnel.Answer{}, errors.New("dismissed")
}

func secondFactor(r *model.Rules) { r.Password, r.SecondFactor = password, true }

func (l *laptop) quit() {
	if l.broker != nil {
		l.NoError(l.broker.Close())
	}
}

func (l *laptop) restart() {
	l.quit()
	var err error
	l.broker, err = broker.New(l.config)
	l.NoError(err)
}

// otherComputer has signed in, and has nothing stored.
func (l *laptop) otherComputer() *laptop {
	other := newLaptop(l.T, l.site)
	other.cluster = l.cluster
	other.signIn()
	return other
}

func (l *laptop) ctx() context.Context {
	ctx, cancel := context.WithTimeout(l.Context(), patience)
	l.Cleanup(cancel)
	return ctx
}

func (l *laptop) caller() session.Caller {
	return session.Caller{Env: l.config.Env, Prompter: l.student, Clusters: []settings.Cluster{l.cluster}}
}

func (l *laptop) problem(err error, want session.Code) session.Problem {
	l.Helper()
	return expect.Problem(l.T, err, want)
}

func errorOf[T any](_ T, err error) error { return err }

// request is a small one, with changes that are given as pairs of a field's name and its value.
func (l *laptop) request(changes ...string) notebook.Request {
	change := settings.Change{}
	for pair := range slices.Chunk(changes, 2) {
		change[pair[0]] = pair[1]
	}
	return expect.Changed(l.T, notebook.Request{Resources: scheduler.Resources{CPUsPerTask: 1, Memory: 1024, Time: scheduler.Duration(time.Hour)}}, change)
}

func (l *laptop) startRequest(changes ...string) session.StartRequest {
	return session.StartRequest{Cluster: l.cluster, Request: l.request(changes...)}
}

func (l *laptop) signIn() {
	l.Helper()
	l.NoError(l.broker.SignIn(l.ctx(), l.caller(), l.cluster))
}

func (l *laptop) try(changes ...string) (session.Opened, error) {
	return l.broker.Start(l.ctx(), l.caller(), l.startRequest(changes...))
}

func (l *laptop) start(changes ...string) session.Opened {
	l.Helper()
	opened, err := l.try(changes...)
	l.NoError(err)
	return opened
}

// refused is a start that fails, shows that on the list and leaves no new job.
func (l *laptop) refused(want session.Code, changes ...string) session.Problem {
	l.Helper()
	before := l.site.Live()
	opened, err := l.try(changes...)
	p := l.problem(err, want)
	if l.wantJobs(before...); opened.Session.ID != "" {
		l.Equal(&p, l.session(opened.Session.ID).Problem)
	}
	return p
}

// begin starts a session as a client does that is killed as soon as it has signed in.
func (l *laptop) begin(changes ...string) (id session.ID) {
	ctx, kill := context.WithCancel(l.ctx())
	defer kill()
	caller := l.caller()
	caller.Progress = func(s session.Session) {
		if id = s.ID; s.State != session.Connecting {
			kill()
		}
	}
	_, _ = l.broker.Start(ctx, caller, l.startRequest(changes...))
	return id
}

// hold keeps new jobs in the queue until release.
func (l *laptop) hold() (release func()) {
	l.site.Set(func(r *model.Rules) { r.Hold = scheduler.WaitPriority })
	return func() { l.site.Set(func(r *model.Rules) { r.Hold = "" }) }
}

func (l *laptop) queued(changes ...string) session.Session {
	l.Helper()
	l.hold()
	return l.until(l.begin(changes...), "its reason", func(s session.Session) bool { return s.Reason != "" })
}

// holdAt brings a new session to a state, and keeps it there until goOn.
func (l *laptop) holdAt(state session.State) (id session.ID, goOn func()) {
	l.Helper()
	hold := func(on bool) {
		l.site.Set(func(r *model.Rules) {
			r.HangSubmits, r.HoldSetup, r.IgnoreCancels = on && state == session.Submitting, on && state == session.Starting, on && state == session.Stopping
			if r.Hold = ""; on && state == session.Queued {
				r.Hold = scheduler.WaitPriority
			}
		})
	}
	hold(true)
	if id = l.begin(); state == session.Stopping {
		l.await(id, session.Ready)
		l.requestStop(id)
	}
	l.await(id, state)
	time.Sleep(2 * time.Second)
	return id, func() { hold(false) }
}

// requestStop is a client that is killed once its stop is on record.
func (l *laptop) requestStop(id session.ID) {
	ctx, kill := context.WithCancel(l.ctx())
	caller := l.caller()
	caller.Progress = func(session.Session) { kill() }
	_, _ = l.broker.Stop(ctx, caller, id)
}

func (l *laptop) open(id session.ID) session.Opened {
	l.Helper()
	opened, err := l.broker.Open(l.ctx(), l.caller(), id)
	l.NoError(err)
	return opened
}

// stop also checks that the job is gone by the time that the stop is reported as done.
func (l *laptop) stop(id session.ID) {
	l.Helper()
	s, err := l.broker.Stop(l.ctx(), l.caller(), id)
	l.NoError(err)
	l.Equal(session.Stopped, s.Ending)
	l.Nil(s.Problem)
	l.NotContains(l.site.Live(), s.JobID)
}

func (l *laptop) wantJobs(ids ...string) {
	l.Helper()
	l.ElementsMatch(ids, l.site.Live(), "the live jobs")
}

func (l *laptop) snapshot() session.Snapshot {
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	snapshots, err := l.broker.Watch(ctx)
	l.NoError(err)
	return <-snapshots
}

func find(all session.Snapshot, id session.ID) session.Session {
	if i := slices.IndexFunc(all.Sessions, func(s session.Session) bool { return s.ID == id }); i >= 0 {
		return all.Sessions[i]
	}
	return session.Session{}
}

func (l *laptop) session(id session.ID) session.Session { return find(l.snapshot(), id) }

// until waits for a session to show something.
func (l *laptop) until(id session.ID, what string, shows func(session.Session) bool) (s session.Session) {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.Context(), patience)
	defer cancel()
	snapshots, err := l.broker.Watch(ctx)
	l.NoError(err)
	for snapshot := range snapshots {
		if s = find(snapshot, id); shows(s) {
			return s
		}
	}
	l.Fatalf("waiting for %s, the session is %s, %q, with the problem %+v", what, s.State, s.Status, s.Problem)
	return s
}

func (l *laptop) await(id session.ID, state session.State) session.Session {
	l.Helper()
	return l.until(id, string(state), func(s session.Session) bool { return s.State == state })
}

func (l *laptop) awaitAlert(id session.ID, kind session.AlertKind) session.Session {
	l.Helper()
	return l.until(id, "the alert "+string(kind), func(s session.Session) bool {
		return slices.ContainsFunc(s.Alerts, func(a session.Alert) bool { return a.Kind == kind })
	})
}

// awaitEnding also checks that no job is left.
func (l *laptop) awaitEnding(id session.ID, want session.Code) session.Session {
	l.Helper()
	s := l.await(id, session.Ended)
	l.Equal(want, s.Ending)
	l.wantJobs()
	return s
}

func (l *laptop) eventually(what string, holds func() bool) {
	l.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Second / 2) {
		l.Less(time.Since(began), patience, "waiting for %s", what)
	}
}

func (l *laptop) transport() *http.Transport {
	return &http.Transport{DialContext: l.ports.DialContext, DisableKeepAlives: true}
}

// fetch gives a body, or else the error. With accept set to text/html it is a browser that loads a page.
func fetch(ctx context.Context, over *http.Transport, url, accept string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Accept", accept)
	response, err := (&http.Client{Transport: over}).Do(request)
	if err != nil {
		return "error: " + errors.Unwrap(err).Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// get is a program's request. The model's Jupyter answers it with its job's id.
func (l *laptop) get(url string) string { return fetch(l.ctx(), l.transport(), url, "*/*") }

func (l *laptop) page(url string) string { return fetch(l.ctx(), l.transport(), url, "text/html") }

// inBackground begins work now, and returns a function that waits for its result.
func inBackground[T any](work func() T) (result func() T) {
	done := make(chan T, 1)
	go func() { done <- work() }()
	synctest.Wait()
	return func() T { return <-done }
}

// stored is the text of all files in the state folder.
func (l *laptop) stored() (text string) {
	files, _ := filepath.Glob(filepath.Join(l.config.StateDir, "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		text += string(content)
	}
	return text
}

func tokenOf(opened session.Opened) string {
	_, token, _ := strings.Cut(opened.URL, "token=")
	return token
}

func offers(p session.Problem) (changes []settings.Change) {
	for _, offer := range p.Offers {
		changes = append(changes, offer.Change)
	}
	return changes
}
