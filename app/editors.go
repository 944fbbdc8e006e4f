package app

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"

	"nbferry/app/internal/editors"
	"nbferry/app/internal/wsl"
)

// Editors are this computer's, with the ssh config that they read.
func (a *App) Editors() *editors.Computer {
	env := a.Env()
	c := &editors.Computer{
		GOOS: runtime.GOOS, WSL: wsl.Inside(), Root: "/", Path: env.Path, Getenv: os.Getenv,
		Home: env.Home, AccountHome: env.Home, State: a.folders.state, HostBlocks: a.SSHConfig,
		Command: func(ctx context.Context, program string, args ...string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, program, args...)
			cmd.SysProcAttr = detached()
			return cmd
		},
		Start: func(cmd *exec.Cmd) error {
			exited, err := startDetached(cmd)
			if err != nil {
				return err
			}
			return earlyFailure(exited)
		},
	}
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		c.AccountHome = account.HomeDir
	}
	c.Config, _ = os.UserConfigDir() // Without it, no editor has settings.
	for _, folder := range []string{filepath.Join(os.Getenv("LocalAppData"), "Programs"), os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)")} {
		if filepath.IsAbs(folder) {
			c.Programs = append(c.Programs, folder)
		}
	}
	return c
}
