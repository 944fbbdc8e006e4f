package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// newDebian stands in for a system with no C compiler, whose apt installs nothing.
const newDebian = `cd "$0"
printf '#!/bin/sh\nexit 1\n' >dpkg-query
printf '#!/bin/sh\necho "apt-get $*" >&2\n' >apt-get
printf '#!/bin/sh\necho "apt-get $*" >&2\n' >sudo
chmod +x ./*`

func TestMakeInstallListsAndInstallsWhatANewDebianLacks(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, exec.Command("sh", "-ec", newDebian, bin).Run())
	install := exec.Command("make", "-C", filepath.Join("..", ".."), "install", "PREFIX="+t.TempDir(), "CC=no-such-compiler")
	install.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	said, err := install.CombinedOutput()
	listed, rest, _ := strings.Cut(string(said), "apt-get")
	require.Regexp(t, `to be installed as root:\n.* gcc .* libxcursor-dev `, listed)
	require.Regexp(t, `-qq install .* libxcursor-dev |/testdata/install --yes build`, rest)
	require.Contains(t, rest, "The window cannot be built without")
	require.Error(t, err)
}
