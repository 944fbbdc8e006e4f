package app

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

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
