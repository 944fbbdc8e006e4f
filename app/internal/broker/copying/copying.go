// Package copying runs the broker's transfers, and keeps its projects in step. It decides when files are copied, goes on after
// a lost connection or a restart, and puts what happens into words. Package files does the copying. It knows no Broker, and of a session only the id.
package copying

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// Config is what Transfers and Projects are given.
type Config struct {
	// Dir is the broker's state folder.
	Dir    string
	Timing *timing.Timing
	Log    *slog.Logger
	// Go runs work that the broker waits for, unless that has quit.
	Go func(work func()) bool
}

// mostFailures is how often in a row the agent may fail over a connection that works, as when a site's watchdog ends it.
const mostFailures = 3

// persist calls do until that is not cut off, waiting for a connection whenever there is none. It never signs in where that
// needs the user. offline is told of each wait, and can end it with an error.
func (c *Config) persist(ctx context.Context, on *cluster.Cluster, offline func(needsUser bool) error, do func(tree.Tree) error) error {
	defer on.KeepConnected()()
	for failures := 0; ; {
		status, changed := on.Status()
		var pause <-chan time.Time
		if conn := status.Conn; conn == nil || conn.Lost() {
			if err := offline(status.Phase == machine.NeedsUser); err != nil {
				return err
			}
		} else {
			began := time.Now()
			err := conn.EnsureForwarding(ctx)
			if err == nil {
				err = do(conn.Tree())
			}
			if failures++; conn.Lost() || time.Since(began) > c.Timing.RetryMax {
				failures = 0
			}
			if err == nil || ctx.Err() != nil || aboutFiles(err) != nil || failures == mostFailures {
				return err
			}
			c.Log.Info("copying was cut off", "cluster", on.Settings().Name, "error", err)
			pause = time.After(c.Timing.Retry)
		}
		select {
		case <-changed:
		case <-pause:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// whileShowing runs work, and meanwhile has its progress shown.
func (c *Config) whileShowing(show func(), work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	for ticks := time.Tick(c.Timing.Tick / 2); ; {
		select {
		case err := <-done:
			return err
		case <-ticks:
			show()
		}
	}
}

// version is that of the stored transfers and projects.
const version = 1

func save[T any](name string, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), disk.Replace(name, text))
	}
	if err != nil {
		return session.LocalDisk.OrInUse(filepath.Dir(name), err)
	}
	return nil
}

// loadAll reads the files in one of the state's folders. It passes over those that are damaged, or of a later release.
func loadAll[T any](c *Config, folder string) (all []T) {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, folder)) // There is none until it is needed.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		var value T
		var format struct{ Version int }
		text, err := disk.ReadFile(filepath.Join(c.Dir, folder, entry.Name()))
		if err = errors.Join(err, json.Unmarshal(text, &format), json.Unmarshal(text, &value)); err != nil || format.Version != version {
			c.Log.Error("a stored file cannot be used", "folder", folder, "file", entry.Name(), "error", err)
			continue
		}
		all = append(all, value)
	}
	return all
}
