package app

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/app/internal/control"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newApp(t *testing.T) *App {
	t.Setenv(homeVariable, t.TempDir())
	a, err := New()
	must(t, err)
	return a
}

func host(t *testing.T, a *App) (*session.Service, func()) {
	service, release, err := a.Host(t.Context())
	must(t, err)
	t.Cleanup(release)
	return service, release
}

func brokersStarted(t *testing.T, a *App) int {
	log, err := os.ReadFile(filepath.Join(a.folders.state, "nbferry.log"))
	must(t, err)
	return strings.Count(string(log), "broker started")
}

func TestWindowsOpenedAtOnceShareOneBroker(t *testing.T) {
	a := newApp(t)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if _, release, err := a.Host(t.Context()); err != nil {
				t.Error(err)
			} else {
				t.Cleanup(release)
			}
		})
	}
	all.Wait()
	if n := brokersStarted(t, a); n != 1 {
		t.Errorf("%d brokers were started", n)
	}
}

func TestAWindowTakesOverFromABrokerThatEndsAndLeavesOnQuit(t *testing.T) {
	a := newApp(t)
	_, endFirst := host(t, a)
	second, _ := host(t, a)
	snapshots, err := second.Watch(t.Context())
	must(t, err)
	<-snapshots

	endFirst()
	if _, open := <-snapshots; !open {
		t.Fatal("the watch ended with the first broker")
	}
	testbed.Eventually(t, "the second broker", func() bool { return brokersStarted(t, a) == 2 })
	if was, err := a.Quit(t.Context()); !was || err != nil {
		t.Fatalf("Quit gave %v, %v", was, err)
	}
	for range snapshots {
	}
	if _, running := a.Running(t.Context()); running {
		t.Error("a broker came back after Quit")
	}
}

func TestASecondWindowlessBrokerGivesWay(t *testing.T) {
	a := newApp(t)
	host(t, a)
	if err := a.RunBroker(t.Context(), time.Hour); err == nil || !strings.Contains(err.Error(), "another broker") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnusedBrokerEndsByItself(t *testing.T) {
	a := newApp(t)
	must(t, a.RunBroker(t.Context(), time.Millisecond))
	if was, err := a.Quit(t.Context()); was || err != nil || brokersStarted(t, a) != 1 {
		t.Errorf("afterwards Quit gave %v, %v", was, err)
	}
}

func TestASessionAProxyATabACopyOrAClientKeepsTheBroker(t *testing.T) {
	const linger = 20 * time.Millisecond
	a := newApp(t)
	service, _ := host(t, a)
	dir := t.TempDir()
	server, err := control.Serve(dir, service, slog.New(slog.DiscardHandler))
	must(t, err)
	defer server.Close()
	connect := func() (leave func()) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := control.NewClient(dir).Service().Watch(ctx)
		must(t, err)
		return cancel
	}
	snapshots := make(chan session.Snapshot)
	sessions := &session.Service{Watch: func(context.Context) (<-chan session.Snapshot, error) { return snapshots, nil }}
	show := func(state session.State) {
		snapshots <- session.Snapshot{Sessions: []session.Session{{State: state}}}
	}
	ended := make(chan error, 1)
	stays := func(why string) {
		select {
		case err := <-ended:
			t.Fatalf("it ended with %v, despite %s", err, why)
		case <-time.After(10 * linger):
		}
	}

	leave := connect()
	var withoutTabs atomic.Int64
	withoutTabs.Store(int64(time.Hour))
	var copying atomic.Bool
	own := &hosted{broker: sessions, server: server, copying: copying.Load, tabsIdle: func() time.Duration { return time.Duration(withoutTabs.Load()) }}
	go func() { ended <- own.waitUntilUnused(t.Context(), linger) }()
	stays("a client")
	show(session.Queued)
	leave()
	stays("a session")
	snapshots <- session.Snapshot{Proxies: []session.Proxy{{Cluster: "uni"}}}
	stays("a proxy")
	withoutTabs.Store(0)
	show(session.Ended)
	stays("a tab")
	copying.Store(true)
	withoutTabs.Store(int64(time.Hour))
	stays("a copy")
	copying.Store(false)
	must(t, <-ended)
}
