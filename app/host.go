package app

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"nbferry/app/internal/broker"
	"nbferry/app/internal/control"
	"nbferry/app/internal/session"
	"nbferry/app/internal/vault"
)

// Host makes this process the broker, unless one is running, and takes over if that one dies.
// Either way, calls go through the control socket as a command's do, and Watch ends only on
// Quit. release ends a broker that is this process's own, and leaves its jobs running.
func (a *App) Host(ctx context.Context) (service *session.Service, release func(), err error) {
	s := &standby{app: a}
	if err := s.claim(ctx); err != nil {
		return nil, nil, err
	}
	client, stop := control.NewClient(a.folders.state), startTrimming()
	client.Replace = s.takeOver
	return client.Service(), func() { stop(); s.release() }, nil
}

// A standby makes this process the broker whenever there is no other.
type standby struct {
	app *App

	mu       sync.Mutex
	own      *hosted
	released bool
}

// claim does nothing where another process is the broker.
func (s *standby) claim(ctx context.Context) error {
	return s.app.elect(ctx, func(lock *flock.Flock) (hosting bool, err error) {
		if taken, err := tryLock(lock); !taken {
			return false, err
		}
		s.own, err = s.app.host(lock)
		return true, err
	})
}

func (s *standby) takeOver(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released || pause(ctx) != nil {
		return false
	}
	err := s.claim(ctx)
	if err != nil {
		s.app.log.Error("take over from the broker", "error", err)
	}
	return err == nil
}

func (s *standby) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	if s.own != nil {
		s.own.release()
	}
}

// RunBroker is the windowless broker. It returns after Quit, when ctx ends, or
// once it has had no live session, no proxy, no client and no open tab for as long as linger.
func (a *App) RunBroker(ctx context.Context, linger time.Duration) error {
	if err := a.folders.makeState(); err != nil {
		return err
	}
	lock, err := a.takeLock(ctx)
	if err != nil {
		return err
	}
	own, err := a.host(lock)
	if err != nil {
		return err
	}
	defer own.release()
	defer startTrimming()()
	return own.waitUntilUnused(ctx, linger)
}

// takeLock waits, as others take the lock for an instant to see whether it is
// free. It does not wait for a live broker, whose Quit it would then undo.
func (a *App) takeLock(ctx context.Context) (*flock.Flock, error) {
	errTaken := errors.New("another broker is running")
	ctx, cancel := context.WithTimeoutCause(ctx, brokerTimeout, errTaken)
	defer cancel()
	for lock := a.brokerLock(); ; {
		if taken, err := tryLock(lock); taken || err != nil {
			return lock, err
		}
		if _, running := a.Running(ctx); running {
			return nil, errTaken
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// hosted is a broker in this process, with its control socket.
type hosted struct {
	broker *session.Service
	// tabsIdle is how long no session has had an open tab.
	tabsIdle func() time.Duration
	// copying holds while files are on their way.
	copying func() bool
	server  *control.Server
	release func()
}

// host takes over the lock, and frees it when the broker has ended or cannot begin.
func (a *App) host(lock *flock.Flock) (*hosted, error) {
	b, err := broker.New(broker.Config{StateDir: a.folders.state, Vault: vault.New(), Log: a.log, Env: a.Env(), Settings: a.settings})
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	a.log.Info("broker started", "pid", os.Getpid())
	service := session.ServiceOf(b)
	server, err := control.Serve(a.folders.state, service, a.log)
	if err != nil {
		return nil, errors.Join(err, b.Close(), lock.Unlock())
	}

	released, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		select {
		case <-b.Done():
		case <-released:
		}
		server.Close()
		if err := b.Close(); err != nil {
			a.log.Error("close the broker", "error", err)
		}
		a.log.Info("broker ended", "pid", os.Getpid())
		_ = lock.Unlock()
	}()
	return &hosted{broker: service, tabsIdle: b.TabsIdle, copying: b.Copying, server: server, release: sync.OnceFunc(func() { close(released); <-ended })}, nil
}

func (h *hosted) waitUntilUnused(ctx context.Context, linger time.Duration) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := h.broker.Watch(ctx)
	if err != nil {
		return err
	}
	timer := time.NewTimer(linger)
	defer timer.Stop()
	live := false
	for {
		select {
		case snapshot, open := <-snapshots:
			if !open {
				return nil
			}
			was := live
			live = len(snapshot.Proxies) > 0 || slices.ContainsFunc(snapshot.Sessions, func(s session.Session) bool { return s.State != session.Ended })
			if live {
				timer.Stop()
			} else if was {
				timer.Reset(linger)
			}
		case <-timer.C:
			idle := min(h.server.Idle(), h.tabsIdle())
			if h.copying() {
				idle = 0
			}
			if idle >= linger {
				return nil
			}
			timer.Reset(linger - idle)
		}
	}
}

const (
	trimInterval = 3 * time.Second
	// A process is busy while it allocates busyBytes in a trimInterval, and wasteBytes are worth a collection.
	busyBytes, wasteBytes = 2 << 20, 6 << 20
)

// A trimmer decides when to give memory back. Left alone, Go keeps as much again as is in use. That
// makes transfers fast, so it is given back only in a lull, which is most of this program's life.
type trimmer struct{ seen, trimmedAt uint64 }

// due takes the count of all bytes that were ever allocated.
func (t *trimmer) due(allocated uint64) bool {
	due := allocated-t.seen < busyBytes && allocated-t.trimmedAt >= wasteBytes
	if t.seen = allocated; due {
		t.trimmedAt = allocated
	}
	return due
}

// startTrimming gives memory back until stop is called.
func startTrimming() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		var t trimmer
		allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(trimInterval):
			}
			if metrics.Read(allocated); t.due(allocated[0].Value.Uint64()) {
				debug.FreeOSMemory()
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
