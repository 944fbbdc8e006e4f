//go:build unix

package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// shellLimit is how long a shell's start-up files may hold up the window.
const shellLimit = 4 * time.Second

// AdoptShellEnv gives an app that macOS has started the PATH and SSH_AUTH_SOCK that a new terminal would have, so that
// a sign-in finds the same programs and agent as ssh does there. It must come before Host.
func (a *App) AdoptShellEnv(ctx context.Context) {
	// The Finder, the Dock and a launch agent all start it through launchd.
	const launchd = 1
	if runtime.GOOS != "darwin" || os.Getppid() != launchd {
		return
	}
	if err := adoptShellEnv(ctx, os.Getenv("SHELL"), shellLimit); err != nil {
		a.log.Warn("cannot read the shell's environment", "error", err)
	}
}

// adoptShellEnv makes do with a login shell's files where an interactive one's wait for a person, or start tmux or another shell.
func adoptShellEnv(ctx context.Context, shell string, limit time.Duration) error {
	values, err := askShell(ctx, shell, limit, "-i")
	if err != nil {
		if values, err = askShell(ctx, shell, limit); err != nil {
			return err
		}
	}
	return errors.Join(os.Setenv("PATH", values.path), os.Setenv("SSH_AUTH_SOCK", values.authSock))
}

type shellValues struct{ path, authSock string }

// writeValues reads alike in sh, zsh, fish and tcsh. It writes to a file, as start-up files print
// what they like, and an agent that they start would hold a pipe open.
const writeValues = `/bin/sh -c 'printf "%s\0%s\0" "$PATH" "$SSH_AUTH_SOCK" >"$NBFERRY_SHELL_ANSWER"'`

func askShell(ctx context.Context, shell string, limit time.Duration, flags ...string) (shellValues, error) {
	folder, err := os.MkdirTemp("", "nbferry-")
	if err != nil {
		return shellValues{}, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	answer := filepath.Join(folder, "answer")

	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, append(flags, "-c", writeValues)...)
	// This is how login asks for a login shell. tcsh takes -l only as its one flag.
	cmd.Args[0] = "-" + filepath.Base(shell)
	cmd.Dir, _ = os.UserHomeDir()
	cmd.Env, cmd.SysProcAttr = append(cmd.Environ(), "NBFERRY_SHELL_ANSWER="+answer), detached()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	failure := cmd.Run()

	text, _ := os.ReadFile(answer)
	if values := strings.Split(string(text), "\x00"); len(values) == 3 && values[0] != "" {
		return shellValues{path: values[0], authSock: values[1]}, nil
	}
	return shellValues{}, errors.Join(fmt.Errorf("the shell %q gave no answer", shell), ctx.Err(), failure)
}
