package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// ErrWindowShown means that the user's window was open already, and has come to the front.
var ErrWindowShown = errors.New("the open window was shown")

// knockInterval is how soon a window answers a second launch. A file is polled
// because that works on every system and on network homes.
const knockInterval = 500 * time.Millisecond

// ClaimWindow makes this process the user's only window until release. Each later
// launch then sends on knocks and ends with ErrWindowShown. A launch may have a file
// to open, whose whole path is then sent, for this launch too.
//
// A window that does not answer must not lock the user out, so a second one opens beside it.
func (a *App) ClaimWindow(ctx context.Context, file string) (knocks <-chan string, release func(), err error) {
	if err := a.folders.makeState(); err != nil {
		return nil, nil, a.failure(err)
	}
	heard := make(chan string, 1)
	if file != "" {
		if file, err = filepath.Abs(file); err != nil {
			return nil, nil, err
		}
		heard <- file
	}
	lock := flock.New(filepath.Join(a.folders.state, "window.lock"))
	knock := filepath.Join(a.folders.state, "window.knock")
	yieldFront()
	if !lockOrKnock(ctx, lock, knock, file) {
		return nil, nil, ErrWindowShown
	}
	if !lock.Locked() {
		return heard, func() {}, nil
	}
	_ = os.Remove(knock)

	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() { hearKnocks(ctx, knock, heard) })
	return heard, func() {
		cancel()
		listener.Wait()
		_ = lock.Unlock()
	}, nil
}

// lockOrKnock reports false once the lock's holder has answered, by removing the knock.
func lockOrKnock(ctx context.Context, lock *flock.Flock, knock, file string) (showOwn bool) {
	ctx, cancel := context.WithTimeout(ctx, helloPatience)
	defer cancel()
	for knocked := false; pause(ctx) == nil; knocked = true {
		if taken, err := lock.TryLock(); taken || err != nil {
			return true
		}
		if !knocked && atomic.WriteFile(knock, strings.NewReader(file)) != nil {
			return true
		}
		if _, err := os.Stat(knock); err != nil {
			return false
		}
	}
	return true
}

func hearKnocks(ctx context.Context, knock string, heard chan<- string) {
	ticker := time.NewTicker(knockInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if file, err := os.ReadFile(knock); err == nil && os.Remove(knock) == nil {
			select {
			case heard <- string(file):
			default:
			}
		}
	}
}
