//go:build unix

package app

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	launchdPath  = "/usr/bin:/bin:/usr/sbin:/sbin"
	launchdAgent = "/private/tmp/com.apple.launchd.x/Listeners"
)

// asFromFinder gives this process launchd's variables, and a home folder with these files.
func asFromFinder(t *testing.T, files map[string]string) (home string) {
	home = filepath.Join(t.TempDir(), "Zoé Lefèvre")
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	for name, value := range map[string]string{"HOME": home, "ZDOTDIR": home, "XDG_CONFIG_HOME": home + "/.config", "PATH": launchdPath, "SSH_AUTH_SOCK": launchdAgent} {
		t.Setenv(name, value)
	}
	return home
}

func TestAnAppFromTheFinderTakesTheTerminalsPathAndAgent(t *testing.T) {
	const login, interactive = `export PATH="$HOME/brew:$PATH"` + "\n", "echo Welcome\nread answer\n" + `export SSH_AUTH_SOCK="$HOME/agent"` + "\n"
	for name, files := range map[string]map[string]string{
		"bash": {".bash_profile": login + "[[ $- == *i* ]] && . ~/.bashrc\n", ".bashrc": interactive},
		"zsh":  {".zprofile": login, ".zshrc": interactive},
		"fish": {".config/fish/config.fish": "status is-login; and set -x PATH ~/brew $PATH\nstatus is-interactive; and set -x SSH_AUTH_SOCK ~/agent\n"},
		"tcsh": {".tcshrc": `if ($?loginsh) setenv PATH "$HOME/brew:$PATH"` + "\n" + `setenv SSH_AUTH_SOCK "$HOME/agent"` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			shell, err := exec.LookPath(name)
			if err != nil {
				shell, err = exec.LookPath(filepath.Join(cmp.Or(os.Getenv("NBFERRY_TEST_CACHE"), "/var/cache/nbferry-test"), "root/usr/bin", name))
			}
			if err != nil && testing.Short() {
				t.Skip("the test cluster has this shell")
			}
			require.NoError(t, err)
			home := asFromFinder(t, files)
			require.NoError(t, adoptShellEnv(t.Context(), shell, time.Minute))
			env := new(App).Env()
			require.Contains(t, filepath.SplitList(env.Path), home+"/brew")
			require.Equal(t, home+"/agent", env.AuthSock)
		})
	}
}

func TestStartUpFilesThatNeverGetToTheEndAreLeftOut(t *testing.T) {
	for name, line := range map[string]string{"another shell": "exec sh", "tmux with no terminal": "exit 1", "a wait": "sleep 600 & echo $! >pid; wait"} {
		t.Run(name, func(t *testing.T) {
			home := asFromFinder(t, map[string]string{".bash_profile": `PATH="$HOME/brew:$PATH"` + "\nif [[ $- == *i* ]]; then " + line + "; fi\n"})
			require.NoError(t, adoptShellEnv(t.Context(), "/bin/bash", shellLimit))
			require.True(t, strings.HasPrefix(os.Getenv("PATH"), home+"/brew:"))
			require.Equal(t, launchdAgent, os.Getenv("SSH_AUTH_SOCK"))
			if text, err := os.ReadFile(filepath.Join(home, "pid")); name == "a wait" {
				require.NoError(t, err)
				pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
				require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, 10*time.Millisecond)
			}
		})
	}
}

func TestAShellThatGivesNoAnswerChangesNothing(t *testing.T) {
	asFromFinder(t, map[string]string{".bash_profile": "exit\n"})
	for _, shell := range []string{"/bin/bash", "/opt/homebrew/bin/uninstalled", ""} {
		require.ErrorContains(t, adoptShellEnv(t.Context(), shell, time.Minute), "gave no answer")
		require.Equal(t, launchdPath, os.Getenv("PATH"))
		require.Equal(t, launchdAgent, os.Getenv("SSH_AUTH_SOCK"))
	}
}
