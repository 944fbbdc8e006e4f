// Package app wires nbferry to this computer: its folders, log, keyring and
// browser, and the one broker that the user's windows and commands share. It
// knows nothing of either front end.
package app

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// An App is nbferry as installed for the current user.
type App struct {
	folders  folders
	settings *settings.File
	log      *slog.Logger
}

// New finds the user's folders. They are made when something is first written.
func New() (*App, error) {
	f, err := findFolders()
	if err != nil {
		return nil, err
	}
	return &App{
		folders:  f,
		settings: settings.NewFile(filepath.Join(f.config, "config.toml")),
		log:      slog.New(slog.NewTextHandler(&logFile{path: filepath.Join(f.state, "nbferry.log"), limit: maxLogSize}, nil)),
	}, nil
}

// Settings is the user's config.toml.
func (a *App) Settings() *settings.File { return a.settings }

// Env is the part of this process's environment that a sign-in uses.
func (a *App) Env() tunnel.Env {
	home, _ := os.UserHomeDir()
	return tunnel.Env{Home: home, AuthSock: os.Getenv("SSH_AUTH_SOCK"), Path: searchPath(runtime.GOOS, os.Getenv("PATH"))}
}

// searchPath adds the folders of Homebrew and MacPorts, where a ProxyCommand's program often is.
// An app that the Finder has started gets only the system's.
func searchPath(goos, path string) string {
	if goos == "darwin" && path == "/usr/bin:/bin:/usr/sbin:/sbin" {
		return path + ":/opt/homebrew/bin:/usr/local/bin:/opt/local/bin"
	}
	return path
}

// Log writes to the log file, whose size is bounded. No secret may go into it.
func (a *App) Log() *slog.Logger { return a.log }

const homeVariable = "NBFERRY_HOME"

type folders struct {
	config string
	// state holds the session store, the log, the locks and the control socket.
	state string
}

func findFolders() (folders, error) {
	if home := os.Getenv(homeVariable); home != "" {
		home, err := filepath.Abs(home)
		return folders{config: home, state: filepath.Join(home, "state")}, err
	}
	config, err := os.UserConfigDir()
	var state string
	if err == nil {
		config = filepath.Join(config, "nbferry")
		state, err = stateFolder(config)
	}
	if err != nil {
		return folders{}, fmt.Errorf("cannot tell where to keep the settings (%w); set %s to a folder", err, homeVariable)
	}
	return folders{config: config, state: state}, nil
}

func stateFolder(config string) (string, error) {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(config, "state"), nil
	case "windows":
		// This is LocalAppData, which does not roam to other computers as the settings do.
		local, err := os.UserCacheDir()
		return filepath.Join(local, "nbferry"), err
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "nbferry"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "nbferry"), err
}

func (f folders) makeState() error {
	if err := os.MkdirAll(f.state, 0o700); err != nil {
		return err
	}
	return os.Chmod(f.state, 0o700)
}

const maxLogSize = 1 << 20

// A logFile keeps the newest lines in path and those before them in path.old.
// It is opened for each write, as several processes share it.
type logFile struct {
	path  string
	limit int64
	mu    sync.Mutex
}

func (l *logFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return 0, err
	}
	if info, err := os.Stat(l.path); err == nil && info.Size() >= l.limit {
		// If another process has just done the same, or holds the file, the next write tries again.
		_ = os.Rename(l.path, l.path+".old")
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}
