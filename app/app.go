// Package app wires nbferry to this computer: its folders, log, keyring and
// browser, and the one broker that the user's windows and commands share. It
// knows nothing of either front end.
package app

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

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
