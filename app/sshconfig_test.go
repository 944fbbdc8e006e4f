//go:build unix

package app

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/sshd"
)

func TestSSHReadsAHostBlockWhateverItsFoldersAreCalled(t *testing.T) {
	for _, name := range []string{"plain", "Zoé Lefèvre", "100%h", "it's", `a "b" \c`, "$(touch x) `y` $HOME", "#1 ; =!"} {
		folder := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.Mkdir(folder, 0o700))
		program, config := filepath.Join(folder, "nbferry"), filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf '<%s>' \"$@\" >&2\n"), 0o700))
		// What the user has for every host must not win.
		others := "Host *\n  ProxyJump 127.0.0.1:1\n  ControlMaster auto\n  ControlPath /x\n  StrictHostKeyChecking ask\n"
		require.NoError(t, os.WriteFile(config, []byte(hostBlock("linux", program, folder, "nbferry-x")+others), 0o600))

		said, _ := exec.Command("ssh", "-F", config, "nbferry-x").CombinedOutput()
		assert.Contains(t, string(said), "<ssh-proxy><--state><"+folder+"><nbferry-x>")
		read, err := exec.Command("ssh", "-G", "-F", config, "nbferry-x").Output()
		require.NoError(t, err)
		assert.Subset(t, strings.Split(string(read), "\n"), []string{"userknownhostsfile " + sshd.KnownHosts(folder), "stricthostkeychecking true", "controlmaster false"})
	}
}

func TestAWindowsHostBlockNeedsNoShell(t *testing.T) {
	block := hostBlock("windows", `C:\Users\Zoé O'Neil\nbferry\nbferry.exe`, `C:\Users\Zoé O'Neil\Local`, "nbferry-x")
	assert.Contains(t, block, `ProxyCommand "C:/Users/Zoé O'Neil/nbferry/nbferry.exe" ssh-proxy --state "C:/Users/Zoé O'Neil/Local" nbferry-x`+"\n")
	assert.Contains(t, block, `UserKnownHostsFile "C:/Users/Zoé O'Neil/Local/ssh-known-hosts"`+"\n")
}

func TestTheHostKeyStaysAndMendsItself(t *testing.T) {
	state := t.TempDir()
	known := func() string {
		_, err := sshd.HostKey(state)
		require.NoError(t, err)
		text, err := os.ReadFile(sshd.KnownHosts(state))
		require.NoError(t, err)
		return string(text)
	}
	first := known()
	require.NoError(t, os.Remove(sshd.KnownHosts(state)))
	assert.Equal(t, first, known())
	require.NoError(t, os.WriteFile(filepath.Join(state, "ssh-host-key"), []byte("damaged"), 0o600))
	assert.NotEqual(t, first, known())
	info, err := os.Stat(filepath.Join(state, "ssh-host-key"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}
