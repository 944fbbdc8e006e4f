package session

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"

	"nbferry/app/internal/session/port"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// Config is what a Broker is given.
type Config struct {
	// StateDir holds the local store. Only one Broker may use it at a time.
	StateDir string
	Vault    Vault
	Log      *slog.Logger
	// Env is this process's own, for a reconnect whose sign-in had an agent that is now gone.
	Env tunnel.Env
	// Settings are read only for what a tab asks for, as a front end sends its own. With nil, there are none.
	Settings *settings.File
	// Timing is DefaultTiming if nil.
	Timing *Timing
}

// A Broker is the Service itself: it holds the connections, the sessions and their ports.
type Broker struct {
	store   *store
	vault   Vault
	log     *slog.Logger
	env     tunnel.Env
	timing  Timing
	clock   clock
	links   port.Links
	proxies proxies

	settings *settings.File
	// addresses has each open *address by its port's number.
	addresses sync.Map
	tabs      tracker[tabCount]
	// windows are those that take the sign-ins that a tab asks for, newest last.
	windows tracker[[]*Caller]

	life     context.Context
	quit     context.CancelFunc
	owned    sync.WaitGroup
	snapshot tracker[Snapshot]

	// adding is held while a session is added, and mu for the fields below it.
	adding   sync.Mutex
	mu       sync.Mutex
	runners  map[ID]*runner
	clusters map[linkKey]*link
	listed   map[ID]Session
	notices  []Problem
	unsaved  bool
	// moved holds each cluster's notices of files that were moved.
	moved map[string][]Problem
}

// NewBroker resumes the stored sessions, each on its old port. It dials only where that needs nobody.
func NewBroker(config Config) (*Broker, error) {
	store, notices, err := openStore(config.StateDir)
	if err != nil {
		return nil, err
	}
	b := &Broker{
		store: store, vault: config.Vault, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), env: config.Env, settings: config.Settings,
		timing:  *cmp.Or(config.Timing, new(DefaultTiming())),
		runners: map[ID]*runner{}, clusters: map[linkKey]*link{}, listed: map[ID]Session{}, notices: notices,
		moved: map[string][]Problem{},
	}
	b.life, b.quit = context.WithCancel(context.Background())
	b.publish()
	if err := b.resume(); err != nil {
		_ = b.Close()
		return nil, err
	}
	b.spawn(b.keepSaving)
	return b, nil
}

func (b *Broker) resume() error {
	// A search must not take a stored session for a new one.
	b.adding.Lock()
	defer b.adding.Unlock()
	records := b.store.records()
	slices.Reverse(records)
	live := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.Ending != nil })
	for _, r := range append(live, slices.DeleteFunc(records, func(r record) bool { return r.Ending == nil })...) {
		if !r.Cleared && len(r.Jobs) > 0 {
			r.Jobs = slices.Clone(r.Jobs)
			r.Jobs[0].release(problem(interrupted))
		}
		a, err := b.resumeAddress(&r)
		if err != nil {
			return err
		}
		b.begin(r, a)
	}
	return nil
}

// Done closes once the broker has been told to quit.
func (b *Broker) Done() <-chan struct{} { return b.life.Done() }

// Quit implements Service.
func (b *Broker) Quit(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.quit()
	return nil
}

// Close quits, and waits until every port and connection is closed. It cancels no job.
func (b *Broker) Close() error {
	_ = b.Quit(context.Background())
	b.owned.Wait()
	b.links.Close()
	return nil
}

// spawn runs work in a goroutine that Close waits for, unless the broker has quit.
func (b *Broker) spawn(work func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return false
	}
	b.owned.Go(work)
	return true
}

// add begins a session at the given address, or at one of its own if it is a notebook. If the id is taken, that session is returned.
func (b *Broker) add(r record, a *address) (*runner, error) {
	b.adding.Lock()
	defer b.adding.Unlock()
	if existing, err := b.runner(r.ID); err == nil {
		b.release(a, r.ID)
		return existing, nil
	}
	if a == nil && r.Batch == nil {
		var err error
		if a, err = b.addressFor(&r); err != nil {
			return nil, err
		}
	}
	if added := b.begin(r, a); added != nil {
		return added, nil
	}
	return nil, problem(brokerQuit)
}

// begin returns once the session is stored and shown, or nil if the broker has quit.
func (b *Broker) begin(rec record, a *address) *runner {
	if a != nil {
		rec.LocalPort = a.port.Number()
	}
	r := &runner{id: rec.ID, broker: b, events: make(chan delivery), done: make(chan struct{})}
	r.address.Store(a)
	r.via.Store(b.link(rec.Cluster))
	r.known = known{record: rec, guest: reach{server: rec.Attached}, newsAt: b.clock.now()}
	if !b.spawn(func() { r.run(r.link().life) }) {
		r.closePort()
		return nil
	}
	r.send(ticked{})
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-r.done:
	default:
		b.runners[r.id] = r
		r.link().wake()
	}
	return r
}

// drop forgets a session that has ended.
func (b *Broker) drop(r *runner) {
	_ = b.save(func(c *storeContent) { delete(c.Sessions, r.id) })
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.runners, r.id)
	delete(b.listed, r.id)
	b.publish()
}

// link returns the cluster's link, which is made if need be. Making one dials nothing.
func (b *Broker) link(cluster settings.Cluster) *link {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.clusters[keyOf(cluster)]
	if l == nil {
		l = newLink(b, cluster)
		if b.life.Err() == nil {
			b.clusters[l.key] = l
			b.owned.Go(l.run)
		}
	}
	return l
}

func (b *Broker) members(l *link) []*runner {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(b.runners)), func(r *runner) bool { return r.link() != l })
}

func (b *Broker) runner(id ID) (*runner, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.runners[id]; r != nil {
		return r, nil
	}
	return nil, problemAbout(unknownSession, string(id), "")
}

func (b *Broker) has(id ID) bool {
	_, err := b.runner(id)
	return err == nil
}

var validID = regexp.MustCompile(`^[a-z][a-z0-9]{3,31}$`)

// newID leaves out the characters that look alike, and the vowels, so that it spells no word.
func (b *Broker) newID() ID {
	const letters = "bcdfghjkmnpqrstvwxz"
	const all = letters + "23456789"
	for {
		id := []byte{letters[rand.IntN(len(letters))]}
		for len(id) < 6 {
			id = append(id, all[rand.IntN(len(all))])
		}
		if !b.has(ID(id)) {
			return ID(id)
		}
	}
}
