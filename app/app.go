// Package app wires nbferry to this computer: its folders, log, keyring and
// browser, and the one broker that the user's windows and commands share. It
// knows nothing of either front end.
package app

import (
	"log/slog"
	"os"
	"path/filepath"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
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
func (a *App) Env() session.Env {
	home, _ := os.UserHomeDir()
	return session.Env{Home: home, AuthSock: os.Getenv("SSH_AUTH_SOCK"), Path: os.Getenv("PATH")}
}

// Log writes to the log file, whose size is bounded. No secret may go into it.
func (a *App) Log() *slog.Logger { return a.log }
