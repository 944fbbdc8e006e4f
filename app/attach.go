package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nbferry/app/internal/broker"
	"nbferry/app/internal/control"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
)

// brokerCommand is the argument with which Attach starts this same program,
// which must then call RunBroker.
const brokerCommand = "broker"

const (
	brokerFailed session.Code = "broker-failed"
	brokerSilent session.Code = "broker-silent"

	// brokerTimeout is how long a broker may take to come or to go.
	brokerTimeout = 30 * time.Second
	helloTimeout  = 5 * time.Second
	brokerPoll    = 10 * time.Millisecond
)

// Attach returns the running broker, after starting one with no window if need be.
func (a *App) Attach(ctx context.Context) (*session.Service, error) {
	stderr := filepath.Join(a.folders.state, "broker.stderr")
	var exited <-chan error
	err := a.elect(ctx, func(lock *flock.Flock) (hosting bool, err error) {
		select {
		case failure := <-exited:
			text, _ := os.ReadFile(stderr)
			return false, errors.Join(fmt.Errorf("%.2000s", bytes.TrimSpace(text)), failure)
		default:
		}
		if exited == nil && isFree(lock) {
			exited, err = a.spawn(stderr)
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return control.NewClient(a.folders.state).Service(), nil
}

// Running returns the broker if one of this version answers.
func (a *App) Running(ctx context.Context) (*session.Service, bool) {
	_, err := a.hello(ctx)
	return control.NewClient(a.folders.state).Service(), err == nil
}

// BrokerRelease is the version of the program that is the broker, or empty if none answers.
func (a *App) BrokerRelease(ctx context.Context) string {
	who, _ := a.hello(ctx)
	return who.Release
}

// hello gives up on a connection that is taken and not answered, as the next one may be.
func (a *App) hello(ctx context.Context) (control.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	return control.NewClient(a.folders.state).Hello(ctx)
}

// StoredSessions is what a broker would list if it started now, before it has asked any cluster.
func (a *App) StoredSessions() []session.Session { return broker.StoredSessions(a.folders.state) }

// Quit ends the running broker, and returns once it is gone. It reports whether there was one.
func (a *App) Quit(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, brokerTimeout, a.timeoutProblem())
	defer cancel()
	client := control.NewClient(a.folders.state)
	var asked string
	for {
		who, _ := a.hello(ctx)
		switch {
		case who.Instance == "":
			if isFree(a.brokerLock()) {
				return asked != "", nil
			}
		case asked == "":
			asked = who.Instance
			if err := client.Service().Quit(ctx); err != nil && !control.IsGone(err) && ctx.Err() == nil {
				return true, err
			}
		case who.Instance != asked:
			return true, nil
		}
		if err := pause(ctx); err != nil {
			return true, err
		}
	}
}

// elect returns once a broker answers, or start reports that this process is now the broker. One
// process at a time gets to call start, so two never both start a broker.
func (a *App) elect(ctx context.Context, start func(lock *flock.Flock) (hosting bool, err error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, brokerTimeout, a.timeoutProblem())
	defer cancel()
	if err := a.folders.makeState(); err != nil {
		return a.failure(err)
	}
	turn := flock.New(filepath.Join(a.folders.state, "start.lock"))
	defer func() { _ = turn.Unlock() }()
	for {
		if _, err := a.hello(ctx); !control.IsGone(err) && !errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return err
		}
		mine, err := tryLock(turn)
		hosting := false
		if mine && ctx.Err() == nil {
			hosting, err = start(a.brokerLock())
		}
		if hosting || err != nil {
			return a.failure(err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// brokerLock is held for a broker's whole life. The system frees it when one is killed.
func (a *App) brokerLock() *flock.Flock {
	return flock.New(filepath.Join(a.folders.state, "broker.lock"))
}

// tryLock outwaits a virus scanner that has the lock's file open.
func tryLock(lock *flock.Flock) (taken bool, err error) {
	err = disk.Retry(func() (err error) { taken, err = lock.TryLock(); return err }, lock.Path())
	return taken, err
}

// isFree also holds for a lock that cannot be taken at all, as no broker has it then.
func isFree(lock *flock.Flock) bool {
	taken, err := tryLock(lock)
	_ = lock.Unlock()
	return taken || err != nil
}

// spawn starts a windowless broker, whose stderr goes to the file at path.
func (a *App) spawn(path string) (exited <-chan error, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The trace of the last crash is worth keeping for one more run.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		_ = os.Rename(path, path+".old")
	}
	stderr, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stderr.Close() }()

	cmd := exec.Command(program, brokerCommand)
	// It must not keep the user's current folder busy, on a USB stick say.
	cmd.Dir, cmd.Stderr = a.folders.state, stderr
	if os.Getenv(homeVariable) != "" {
		cmd.Env = append(cmd.Environ(), homeVariable+"="+a.folders.config)
	}
	return startDetached(cmd)
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(brokerPoll):
		return nil
	}
}

func (a *App) failure(err error) error {
	if err == nil {
		return nil
	}
	if problem, ok := errors.AsType[*session.Problem](err); ok {
		return problem
	}
	return session.NewProblem(brokerFailed, i18n.Args{"Folder": a.folders.state}, strings.TrimSpace(err.Error()))
}

func (a *App) timeoutProblem() error {
	return session.NewProblem(brokerSilent, i18n.Args{"Folder": a.folders.state}, "")
}
