// Package broker carries out the calls of session.Service. It has one runner for each session, which
// steps the state machine and performs its effects, and one connection for each cluster. It knows
// nothing of windows, terminals or the control socket.
package broker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"nbferry/app/internal/broker/advisor"
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/copying"
	"nbferry/app/internal/broker/forward"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// Config is what a Broker is given.
type Config struct {
	// StateDir holds the local store. Only one Broker may use it at a time.
	StateDir string
	Vault    session.Vault
	Log      *slog.Logger
	// Env is this process's own, for a reconnect whose sign-in had an agent that is now gone.
	Env tunnel.Env
	// Settings are read only for what a tab asks for, as a front end sends its own. With nil, there are none.
	Settings *settings.File

	// Tests set these. With nil, they are timing.Default, cluster.SSH and port.TCP.
	Timing   *timing.Timing
	Connect  cluster.Connector
	Loopback port.Loopback
}

// A Broker holds the sessions, their ports and the connections to their clusters.
type Broker struct {
	store    *store.Store
	vault    session.Vault
	log      *slog.Logger
	timing   timing.Timing
	clock    timing.Clock
	loopback port.Loopback
	// shared is what each cluster is given.
	shared    cluster.Config
	links     port.Links
	tabs      tab.Hub
	proxies   forward.Proxies
	transfers copying.Transfers
	projects  copying.Projects
	stateDir  string
	// addresses has each open *address by its port's number.
	addresses sync.Map
	// damage is what was wrong with the store when it was opened.
	damage []session.Problem

	life    context.Context
	quit    context.CancelFunc
	running sync.WaitGroup
	// changes wakes those who watch, whenever the snapshot may have changed.
	changes tracker.Value[struct{}]

	// retrying is held while a sweep's retry is checked and added.
	retrying sync.Mutex
	// adding is held while a session is added, and mu for the fields below it.
	adding  sync.Mutex
	mu      sync.Mutex
	runners map[session.ID]*runner
	remotes map[store.ClusterKey]*remote
	// moved holds each cluster's notices of files that were moved.
	moved map[string][]session.Problem
}

// A remote is a cluster with its advisor.
type remote struct {
	*cluster.Cluster
	advisor *advisor.Advisor
}

// New resumes the stored sessions, each on its old port. It dials only where that needs nobody.
func New(config Config) (_ *Broker, err error) {
	if config.Connect == nil {
		config.Connect = cluster.SSH
	}
	if config.Loopback == nil {
		config.Loopback = port.TCP
	}
	b := &Broker{
		vault: config.Vault, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), timing: *cmp.Or(config.Timing, new(timing.Default())),
		stateDir: config.StateDir, loopback: config.Loopback, links: port.Links{On: config.Loopback},
		runners: map[session.ID]*runner{}, remotes: map[store.ClusterKey]*remote{}, moved: map[string][]session.Problem{},
	}
	b.store, b.damage, err = store.Open(config.StateDir, func(err error) {
		if err != nil {
			b.log.Error("write the store", "error", err)
		}
		b.publish()
	})
	if err != nil {
		return nil, err
	}
	b.life, b.quit = context.WithCancel(context.Background())
	b.shared = cluster.Config{
		Connect: config.Connect, Secrets: b.vault, Env: config.Env, Store: b.store, Clock: &b.clock, Timing: &b.timing, Log: b.log, Discover: b.discover,
	}
	b.proxies = forward.Proxies{Loopback: b.loopback, Timing: &b.timing, Changed: b.publish, Go: b.spawn}
	copier := &copying.Config{Dir: config.StateDir, Timing: &b.timing, Log: b.log, Go: b.spawn}
	b.transfers.Config, b.transfers.Changed, b.projects.Config = copier, b.publish, copier
	b.projects.Load()
	b.setUpTabs(config.Settings)
	if err := b.resume(); err != nil {
		_ = b.Close()
		return nil, err
	}
	b.transfers.Resume(func(set settings.Cluster) *cluster.Cluster { return b.remote(set).Cluster })
	b.spawn(b.dropExpired)
	return b, nil
}

// Done closes once the broker has been told to quit.
func (b *Broker) Done() <-chan struct{} { return b.life.Done() }

// Quit implements session.Service.
func (b *Broker) Quit(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.quit()
	return nil
}

// Close quits, and waits until every port and connection is closed. It cancels no job.
func (b *Broker) Close() error {
	_ = b.Quit(context.Background())
	b.running.Wait()
	b.links.Close()
	b.store.Close()
	return nil
}

// spawn runs work in a goroutine that Close waits for, unless the broker has quit.
func (b *Broker) spawn(work func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return false
	}
	b.running.Go(work)
	return true
}

// remote returns a cluster, which is added if need be. That dials nothing.
func (b *Broker) remote(set settings.Cluster) *remote {
	b.mu.Lock()
	defer b.mu.Unlock()
	found := b.remotes[store.KeyOf(set)]
	if found == nil {
		c := cluster.New(b.life, &b.shared, set)
		found = &remote{c, advisor.New(c, b.store, &b.timing, b.spawn)}
		if b.life.Err() == nil {
			b.remotes[c.Key] = found
			b.running.Go(c.Run)
		}
	}
	return found
}

func (b *Broker) allRunners() []*runner {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.AppendSeq(make([]*runner, 0, len(b.runners)), maps.Values(b.runners))
}

func (b *Broker) runnersOn(c *cluster.Cluster) []*runner {
	return slices.DeleteFunc(b.allRunners(), func(r *runner) bool { return r.remote().Cluster != c })
}

// dropExpired wakes the sessions that are at rest, and so have no timer, once they have been listed for long enough.
func (b *Broker) dropExpired() {
	for {
		select {
		case <-b.life.Done():
			return
		case <-time.After(b.timing.RetryMax):
		}
		now := b.clock.Now()
		surplus := surplusResults(b.store.Records(), now, &b.timing)
		for _, r := range b.allRunners() {
			if surplus[r.id] {
				r.Send(machine.Dismissed{})
			} else if r.Latest().Finished(now, &b.timing) {
				r.Send(machine.Tick{})
			}
		}
	}
}

// setUpTabs gives the buttons in Jupyter's pages their way to the broker.
func (b *Broker) setUpTabs(file *settings.File) {
	b.tabs.Service, b.tabs.Settings, b.tabs.Proof = session.ServiceOf(b), file, b.store.TabProof()
	b.tabs.Go = func(work func(context.Context)) { b.spawn(func() { work(b.life) }) }
	b.tabs.LastEnv = func(set settings.Cluster) tunnel.Env { return b.remote(set).LastEnv() }
	b.tabs.Connect = func(ctx context.Context, caller session.Caller, set settings.Cluster) error {
		_, err := onCluster(ctx, b, caller, set, (*call).ping)
		return err
	}
	b.tabs.Reconnect = func(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
		return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Session, error) {
			err := c.reconnect(r)
			return r.Latest().Session, err
		})
	}
}

// Attend implements session.Service.
func (b *Broker) Attend(ctx context.Context, caller session.Caller) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	window, revoke := c.revocableCaller()
	defer revoke()
	defer b.tabs.AddWindow(&window)()
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// TabsIdle is how long no session has had an open tab.
func (b *Broker) TabsIdle() time.Duration { return b.tabs.Idle() }
