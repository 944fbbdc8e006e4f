//go:build linux && wine

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestWindowsUninstallerGivesTheSSHConfigBack(t *testing.T) {
	testbed.Cluster(t)
	t.Parallel()
	l, wine := newWindowsLaptop(t, nil)
	const mark, mine = "\uFEFF", "Host uni\r\n  User zoé"
	config, hosts := filepath.Join(l.home, ".ssh", "config"), filepath.Join(l.home, ".ssh", "nbferry.conf")
	has := func(want string) {
		t.Helper()
		text, err := os.ReadFile(config)
		must(t, err)
		require.Equal(t, want, string(text))
	}
	must(t, os.Mkdir(filepath.Dir(config), 0o700))
	must(t, os.WriteFile(config, []byte(mark+mine), 0o600))
	l.ok("cluster", "add", "uni", "zoe@login.cluster.test")
	l.ok("profile", "save", "thesis")
	holds(t, l.begin("edit", "thesis").exits(1).String(), "were not found", `ssh -F "`+wine.Path(hosts)+`" nbferry-thesis`)

	l.ok("edit", "--add-include")
	l.ok("setup", "unregister", `C:\another copy`)
	has(mark + "Include ~/.ssh/nbferry.conf\r\n" + mine)
	installed, err := filepath.Abs("../../bin/test/windows")
	must(t, err)
	l.ok("setup", "unregister", wine.Path(installed))
	has(mark + mine)
	require.NoFileExists(t, hosts)
}
