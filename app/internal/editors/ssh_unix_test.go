//go:build unix

package editors

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// withSSH has the real ssh on its PATH.
func withSSH(t *testing.T) *desk {
	d := withCode(t)
	ssh, err := exec.LookPath("ssh")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(ssh, d.path("path/ssh")))
	return d
}

func (d *desk) settingsFor(host string) string {
	cmd := exec.Command("ssh", "-G", "-T", "-F", d.UserConfig(), host)
	cmd.Env = append(cmd.Environ(), "HOME="+d.Home)
	out, err := cmd.CombinedOutput()
	require.NoError(d.t, err, "%s", out)
	return string(out)
}

func TestSSHFindsTheJobAndTheUsersOwnHostsAsBefore(t *testing.T) {
	for name, c := range configs {
		t.Run(name, func(t *testing.T) {
			d := withSSH(t)
			config := d.put("~/.ssh/config", c.text)
			before := d.settingsFor("uni")
			require.True(t, d.plan("").NeedsLine)
			require.NoError(t, d.AddLine(config))
			require.False(t, d.plan("").NeedsLine)
			require.Equal(t, before, d.settingsFor("uni"))
			job := d.settingsFor("nbferry-thesis")
			require.Contains(t, job, "\nproxycommand /opt/nbferry ssh-proxy nbferry-thesis\n")
			require.Contains(t, job, "\ncontrolmaster false\n")

			// As on a computer that shares the config, or after nbferry has been deleted.
			require.NoError(t, os.Remove(d.HostsFile()))
			require.Equal(t, before, d.settingsFor("uni"))
		})
	}
}

func TestWhoeverLeadsSSHToTheJobInTheirOwnWayIsNotAsked(t *testing.T) {
	for _, text := range []string{"Include ~/.ssh/*.conf\n", "Include mine\n", "Host nbferry-thesis\n  ProxyCommand nbferry ssh-proxy nbferry-thesis\n"} {
		d := withSSH(t)
		d.put("~/.ssh/mine", Line)
		d.put("~/.ssh/config", text+usersOwn)
		require.False(t, d.plan("").NeedsLine, text)
	}
}

func TestAConfigThatSSHRefusesIsToldInItsWords(t *testing.T) {
	for text, want := range map[string]string{
		usersOwn + "  Hostnaem x\n": "line 10: Bad configuration option: hostnaem",
		// Only Windows's ssh skips the mark.
		"\uFEFF" + usersOwn:                "line 1: Bad configuration option",
		"ProxyCommand nc gate 22\n" + Line: "has no effect",
	} {
		d := withSSH(t)
		d.put("~/.ssh/config", text)
		p := d.refusal("")
		require.Equal(t, ConfigRefused, p.Code)
		require.Contains(t, p.Detail, want)
		if !hasLine([]byte(text)) {
			_, err := d.AddLineFor(t.Context(), "", thesis)
			require.Equal(t, p, problemIn(t, err))
		}
		require.Equal(t, text, d.read(d.UserConfig()))
	}
}

func TestLinksAndModesStay(t *testing.T) {
	d := withSSH(t)
	kept := d.put("~/dotfiles/ssh", usersOwn)
	require.NoError(t, os.Chmod(kept, 0o640))
	require.NoError(t, os.Link(kept, d.path("~/dotfiles/twin")))
	require.True(t, d.plan("").NeedsLine)
	for path, mode := range map[string]os.FileMode{filepath.Dir(d.HostsFile()): 0o700, d.HostsFile(): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm())
	}

	require.NoError(t, os.Symlink("../dotfiles/ssh", d.UserConfig()))
	require.NoError(t, d.AddLine(d.UserConfig()))
	require.Equal(t, Line+"\n"+usersOwn, d.read(d.path("~/dotfiles/twin")))
	_, err := d.RemoveLine()
	require.NoError(t, err)
	require.Equal(t, usersOwn, d.read(d.path("~/dotfiles/twin")))
	info, err := os.Stat(d.UserConfig())
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o640), info.Mode())

	// The repository has moved.
	require.NoError(t, os.Remove(kept))
	require.Equal(t, ConfigLocked, problemIn(t, d.AddLine(d.UserConfig())).Code)
	target, err := os.Readlink(d.UserConfig())
	require.NoError(t, err)
	require.Equal(t, "../dotfiles/ssh", target)
}

func TestSSHTakesItsConfigFromTheAccountAndTheIncludedFileFromHOME(t *testing.T) {
	d := withSSH(t)
	d.AccountHome = d.path("account")
	require.NoError(t, d.AddLine(d.plan("").Config))
	require.FileExists(t, d.path("account/.ssh/config"))
	require.False(t, d.plan("").NeedsLine)
}
