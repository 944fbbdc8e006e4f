package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"nbferry/notebook/disk"
)

// ErrWindowShown means that the user's window was open already, and has come to the front.
var ErrWindowShown = errors.New("the open window was shown")

// showInterval is how soon a window answers a second launch. A file is polled
// because that works on every system and on network homes.
const showInterval = 500 * time.Millisecond

// ClaimWindow makes this process the user's only window until release. Each later
// launch then sends on launches and ends with ErrWindowShown. A launch may have a file
// to open, whose whole path is then sent, for this launch too.
//
// A window that does not answer must not lock the user out, so a second one opens beside it.
func (a *App) ClaimWindow(ctx context.Context, file string) (launches chan string, release func(), err error) {
	if err := a.folders.makeState(); err != nil {
		return nil, nil, a.failure(err)
	}
	files := make(chan string, 1)
	if file != "" {
		if file, err = filepath.Abs(file); err != nil {
			return nil, nil, err
		}
		files <- file
	}
	lock := a.windowLock()
	request := filepath.Join(a.folders.state, "window.knock")
	allowForeground()
	if !lockOrAskToShow(ctx, lock, request, file) {
		return nil, nil, ErrWindowShown
	}
	if !lock.Locked() {
		return files, func() {}, nil
	}
	_ = disk.Remove(request)

	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() { watchShowRequests(ctx, request, files) })
	return files, func() {
		cancel()
		listener.Wait()
		_ = lock.Unlock()
	}, nil
}

func (a *App) windowLock() *flock.Flock {
	return flock.New(filepath.Join(a.folders.state, "window.lock"))
}

// lockOrAskToShow reports false once the lock's holder has answered, by removing the request.
func lockOrAskToShow(ctx context.Context, lock *flock.Flock, request, file string) (showOwn bool) {
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	for asked := false; pause(ctx) == nil; asked = true {
		if taken, err := tryLock(lock); taken || err != nil {
			return true
		}
		if !asked && disk.Replace(request, []byte(file)) != nil {
			return true
		}
		if _, err := os.Stat(request); err != nil {
			return false
		}
	}
	return true
}

func watchShowRequests(ctx context.Context, request string, files chan<- string) {
	for tick := time.Tick(showInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if file, err := disk.ReadFile(request); err == nil && disk.Remove(request) == nil {
			select {
			case files <- string(file):
			default:
			}
		}
	}
}
