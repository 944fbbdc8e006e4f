//go:build linux && !ci

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestTheRowAndTheTrayOpenAnEditorInTheJob(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	l.command("cluster", "add", "uni", user.Name+"@"+site.Addr(), "--host-key", site.Fingerprint, "--identity", user.KeyFile)
	l.command("profile", "save", "Thesis", "--interface", "none", "--module", "notebook/6")

	// ssh runs the command line, which the packages put beside the window.
	self, err := os.Executable()
	check(t, err)
	installed := t.TempDir()
	window := filepath.Join(installed, "nbferry-desktop")
	l.Run("cp", self, window)
	check(t, os.Symlink(testbed.Binary(t, "nbferry"), filepath.Join(installed, "nbferry")))
	editor := testbed.NewEditor(t, l.home)
	env := append(environment(l.home, l.Env...), "PATH="+editor.Folder+":"+os.Getenv("PATH"))
	l.Run("cp", filepath.Join(editor.Folder, "code"), filepath.Join(editor.Folder, "cursor"))
	l.launchAs(editor.AsAccount(window), env, filepath.Join(l.home, "nbferry", "state"))

	l.click("Start job")
	l.sees("Let VS Code find your jobs?")
	l.shot("editor-ask")
	l.click("Add it and open")
	landed := "nbferry-thesis " + user.Jobs(t)[0].ID + " " + user.Home
	require.Equal(t, landed, editor.Landed(1))

	l.click("▾")
	l.sees("[Open in VS Code]\n[Open in Cursor]")
	l.shot("editor-ways")
	l.click("Other ways to connect")
	l.sees("ssh nbferry-thesis")
	l.shot("editor-tab")
	l.click("Back")

	l.shotOfTray("editor-tray")
	l.ClickTray("Open Thesis in Cursor")
	l.click("Open")
	require.Equal(t, landed, editor.Landed(2))
	l.browsedNothing()

	l.click("Settings")
	l.click("Take the line out")
	l.sees("[Add the line]")
	require.NoFileExists(t, filepath.Join(l.home, ".ssh", "config"))
}
