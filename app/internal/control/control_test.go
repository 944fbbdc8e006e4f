package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// On Windows, go-winio keeps one goroutine for as long as the program runs.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/Microsoft/go-winio.ioCompletionProcessor"))
}

// scripted is a service whose Start and Watch a test supplies. The real broker's
// side of every call is in the tests of cmd/nbferry.
type scripted struct {
	start     func(context.Context, session.Caller, session.StartRequest) (session.Opened, error)
	snapshots chan session.Snapshot
}

func (s scripted) Start(ctx context.Context, c session.Caller, r session.StartRequest) (session.Opened, error) {
	return s.start(ctx, c, r)
}

func (s scripted) Watch(ctx context.Context) (<-chan session.Snapshot, error) {
	context.AfterFunc(ctx, func() { close(s.snapshots) })
	return s.snapshots, nil
}

func (scripted) Quit(context.Context) error { return nil }

type promptFunc func(context.Context, tunnel.Prompt) (tunnel.Answer, error)

func (f promptFunc) Ask(ctx context.Context, p tunnel.Prompt) (tunnel.Answer, error) {
	return f(ctx, p)
}

func serve(t *testing.T, dir string, service scripted) (*Server, client) {
	t.Helper()
	server, err := Serve(dir, session.ServiceOf(service), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	c := NewClient(dir)
	return server, client{c, c.Service()}
}

type client struct {
	*Client
	*session.Service
}

func startWith(t *testing.T, start func(context.Context, session.Caller) error) (*Server, client) {
	return serve(t, t.TempDir(), scripted{start: func(ctx context.Context, c session.Caller, _ session.StartRequest) (session.Opened, error) {
		return session.Opened{Session: session.Session{ID: "a1"}}, start(ctx, c)
	}})
}

func TestACallCarriesPromptsProgressAndItsFailure(t *testing.T) {
	request := session.StartRequest{Cluster: settings.Cluster{Name: "uni", Host: "login"}, Request: settings.StarterRequest()}
	env := tunnel.Env{Home: "/home/me", AuthSock: "/agent", Path: "/bin"}
	failure := &session.Problem{Code: "refused", Message: "No.", Hint: "Ask.", Detail: "line 1\nline 2"}
	_, client := serve(t, t.TempDir(), scripted{start: func(ctx context.Context, c session.Caller, r session.StartRequest) (session.Opened, error) {
		c.Progress(session.Session{State: session.Connecting})
		answer, err := c.Prompter.Ask(ctx, tunnel.Prompt{Text: "Password:"})
		if err != nil || answer != (tunnel.Answer{Text: "for Password:", Remember: true}) || c.Env != env || !reflect.DeepEqual(r, request) {
			t.Errorf("the service got %+v, %v, %+v, %+v", answer, err, c.Env, r)
		}
		c.Progress(session.Session{State: session.Queued})
		return session.Opened{Session: session.Session{ID: "a1"}}, fmt.Errorf("wrapped: %w", failure)
	}})
	var states []session.State
	opened, err := client.Start(t.Context(), session.Caller{
		Env:      env,
		Progress: func(s session.Session) { states = append(states, s.State) },
		Prompter: promptFunc(func(_ context.Context, p tunnel.Prompt) (tunnel.Answer, error) {
			return tunnel.Answer{Text: "for " + p.Text, Remember: true}, nil
		}),
	}, request)
	if opened.Session.ID != "a1" || !reflect.DeepEqual(err, failure) || fmt.Sprint(states) != "[connecting queued]" {
		t.Errorf("got %+v, %#v, after %v", opened, err, states)
	}
}

func TestAPromptersProblemReachesTheService(t *testing.T) {
	_, client := startWith(t, func(ctx context.Context, c session.Caller) error {
		_, err := c.Prompter.Ask(ctx, tunnel.Prompt{})
		return err
	})
	want := &session.Problem{Code: "cannot-ask"}
	refuse := promptFunc(func(context.Context, tunnel.Prompt) (tunnel.Answer, error) { return tunnel.Answer{}, want })
	if _, err := client.Start(t.Context(), session.Caller{Prompter: refuse}, session.StartRequest{}); !reflect.DeepEqual(err, want) {
		t.Errorf("got %#v", err)
	}
}

func TestAWithdrawnQuestionClosesWhileTheCallGoesOn(t *testing.T) {
	shown, closed := make(chan struct{}), make(chan struct{})
	_, client := startWith(t, func(ctx context.Context, c session.Caller) error {
		ctx, withdraw := context.WithCancel(ctx)
		go func() { <-shown; withdraw() }()
		_, err := c.Prompter.Ask(ctx, tunnel.Prompt{})
		<-closed
		return err
	})
	wait := promptFunc(func(ctx context.Context, _ tunnel.Prompt) (tunnel.Answer, error) {
		close(shown)
		<-ctx.Done()
		close(closed)
		return tunnel.Answer{}, ctx.Err()
	})
	if _, err := client.Start(t.Context(), session.Caller{Prompter: wait}, session.StartRequest{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestACancelledCallStillGetsItsResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, client := startWith(t, func(ctx context.Context, _ session.Caller) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
	if opened, err := client.Start(ctx, session.Caller{}, session.StartRequest{}); !errors.Is(err, context.Canceled) || opened.Session.ID != "a1" {
		t.Errorf("got %+v, %v", opened, err)
	}
}

func TestAStalledClientHoldsUpNothingAndSkipsAhead(t *testing.T) {
	const updates = 5000
	sent := make(chan struct{})
	_, client := startWith(t, func(_ context.Context, c session.Caller) error {
		for i := range updates {
			c.Progress(session.Session{LocalPort: i + 1, Status: strings.Repeat("x", 4096)})
		}
		close(sent)
		return nil
	})
	var seen, last int
	_, err := client.Start(t.Context(), session.Caller{Progress: func(s session.Session) {
		<-sent
		seen, last = seen+1, s.LocalPort
	}}, session.StartRequest{})
	if err != nil || last != updates || seen > updates/2 {
		t.Errorf("saw %d updates, the last being %d, and %v", seen, last, err)
	}
}

func TestABrokerThatEndsIsGone(t *testing.T) {
	begun := make(chan struct{})
	server, client := startWith(t, func(ctx context.Context, _ session.Caller) error {
		close(begun)
		<-ctx.Done()
		return ctx.Err()
	})
	go func() { <-begun; server.Close() }()
	for _, when := range []string{"during", "after"} {
		if _, err := client.Start(t.Context(), session.Caller{}, session.StartRequest{}); !IsGone(err) {
			t.Errorf("%s: got %v", when, err)
		}
	}
}

func TestAnotherVersionDoesNothingButQuit(t *testing.T) {
	_, client := startWith(t, func(context.Context, session.Caller) error { t.Error("the start was carried out"); return nil })
	client.version++
	_, helloErr := client.Hello(t.Context())
	_, startErr := client.Start(t.Context(), session.Caller{}, session.StartRequest{})
	for _, err := range []error{helloErr, startErr} {
		if p, ok := errors.AsType[*session.Problem](err); !ok || p.Code != OtherVersion || !strings.Contains(p.CommandHint, "nbferry quit") {
			t.Errorf("got %#v", err)
		}
	}
	if err := client.Quit(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestWatchKeepsTheBrokerInUse(t *testing.T) {
	service := scripted{snapshots: make(chan session.Snapshot, 1)}
	service.snapshots <- session.Snapshot{}
	server, client := serve(t, t.TempDir(), service)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	snapshots, err := client.Watch(ctx)
	if err != nil {
		t.Fatal(err)
	}
	<-snapshots
	service.snapshots <- session.Snapshot{Sessions: []session.Session{{ID: "a1"}}}
	if got := <-snapshots; len(got.Sessions) != 1 || server.Idle() != 0 {
		t.Errorf("got %+v, with the server idle for %v", got, server.Idle())
	}
	cancel()
	if _, open := <-snapshots; open {
		t.Error("the channel stayed open")
	}
	testbed.Eventually(t, "the server to be idle", func() bool { return server.Idle() > 0 })
}

func TestAFolderTooDeepForASocketAddressWorks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 120))
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	_, client := serve(t, dir, scripted{})
	if _, err := client.Hello(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestBadInputLeavesTheBrokerServing(t *testing.T) {
	_, client := startWith(t, func(context.Context, session.Caller) error { return nil })
	call := func(rest string) string {
		return fmt.Sprintf(`{"request":{"version":%d,"method":%s}}`+"\n", version, rest)
	}
	for _, junk := range []string{"GET / HTTP/1.1\n", "{}\n", call(`"start","body":7`), call(`"start","body":{"args":[]}`), call(`"start","body":{"args":[7]}`), call(`"no-such","body":{}`), call(`"stop","body":{"args":["a1"]}`)} {
		conn, err := dial(t.Context(), client.dir)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write([]byte(junk))
		if f, err := newWire(conn).receive(); err == nil && f.Reply.Failure == nil {
			t.Errorf("%q succeeded", junk)
		}
		_ = conn.Close()
	}
	if _, err := client.Attach(t.Context(), session.Caller{}, settings.Cluster{}, strings.Repeat("x", maxFrame)); !errors.Is(err, errTooLarge) {
		t.Errorf("a request past the limit gave %v", err)
	}
	if _, err := client.Start(t.Context(), session.Caller{}, session.StartRequest{}); err != nil {
		t.Error(err)
	}
}
