//go:build linux && !ci

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// write makes a file in the laptop's home, with its folders.
func (l *laptop) write(name, content string) (path string) {
	l.t.Helper()
	path = filepath.Join(l.home, name)
	check(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(l.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (l *laptop) drop(paths ...string) {
	l.t.Helper()
	l.window.Drop(500, 400, paths...)
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func TestFilesGoBothWaysOnOneSignInAndNothingIsOverwrittenUnasked(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{TOTP: true})
	server := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode})
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	signIn := func() {
		l.answer("Password", user.Password)
		l.answer("One-time password", user.Code())
	}
	l.launch()
	l.firstRun(server.Endpoint, user)
	signIn()

	l.click("Files")
	l.click("New folder")
	l.fill("Name", "my $HOME")
	l.click("Create")
	l.click("my $HOME")
	l.sees("This folder is empty.")
	table, photo := l.write("Desktop/é 100%.csv", "first"), l.write("Desktop/photos/2026/a.jpg", "a")
	l.drop(table, filepath.Join(l.home, "Desktop", "photos"))
	l.sees("Copied ", "[é 100%.csv]", "[photos]")
	holds(t, user.Path("my $HOME/photos/2026/a.jpg"), "a")
	l.shot("files-uploaded")

	l.write("Desktop/é 100%.csv", "second one")
	l.click("Upload")
	l.click("Desktop")
	l.click("é 100%.csv")
	l.click("Upload")
	l.sees("1 file is there already")
	l.shot("files-asking")
	l.click("Keep both")
	l.sees("[é 100% (2).csv]")
	holds(t, user.Path("my $HOME/é 100%.csv"), "first")

	user.Run(t, `cd 'my $HOME/photos' && touch private && chmod 0 private`)
	l.click("Select all")
	l.click("Download")
	l.sees("photos/private · You are not allowed to read it")
	l.shot("files-skipped")
	user.Run(t, `chmod 600 'my $HOME/photos/private'`)
	l.click("Try again")
	l.clickAfresh("Show in folder")
	downloads := filepath.Join(l.home, "Downloads")
	require.Equal(t, "file://"+downloads, l.browsed(1))
	holds(t, filepath.Join(downloads, "é 100% (2).csv"), "second one")
	holds(t, filepath.Join(downloads, "photos", "private"), "")

	l.click("Select photos")
	l.click("Rename")
	l.fill("Name", "old")
	l.click("Rename")
	l.click("Select old")
	l.click("Delete")
	l.sees("old, with all that is in it")
	l.click("Delete for good")
	l.sees("2 items")
	_, err := os.Stat(user.Path("my $HOME/old"))
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.Equal(t, 1, strings.Count(server.Log(), "Connection from"))
	require.Empty(t, user.Jobs(t))

	l.click("Quit")
	l.awaitExit()
	l.launch()
	l.click("Files")
	l.sees("Sign in to see your files")
	require.Equal(t, 1, strings.Count(server.Log(), "Connection from"))
	l.click("Sign in")
	signIn()
	l.sees("[my $HOME]")

	user.FillHome(t)
	l.drop(photo)
	l.sees("There is no room on the cluster for ", "a.jpg")
	l.shot("files-full")
}

func TestADroppedFolderIsStartedRunAndStoppedAndItsResultsAreOnTheLaptop(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	cell := func(source string) string {
		return `{"cell_type": "code", "metadata": {}, "execution_count": null, "outputs": [], "source": "` + source + `"}`
	}
	notebook := l.write("Documents/bird survey/analysis.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "cells": [`+
		cell("import birds, tabulate; print(birds.total('counts.csv'), 'birds')")+", "+cell("birds.plot('counts.csv', 'figure.svg')")+
		`], "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}}}`)
	l.write("Documents/bird survey/counts.csv", "wren,12\nrook,30\n")
	l.write("Documents/bird survey/pyproject.toml", "[project]\nname = 'survey'\nversion = '1'\ndependencies = ['tabulate']\n")
	l.write("Documents/bird survey/birds.py", `import csv, pathlib
def total(table): return sum(int(row[1]) for row in csv.reader(open(table)))
def plot(table, figure): pathlib.Path(figure).write_text('<svg><rect width="%d"/></svg>' % total(table))
`)
	folder := filepath.Dir(notebook)

	l.typed, l.clicks = 0, 0
	l.drop(folder)
	l.sees("bird survey\ncampus\n[Start notebook]")
	l.shot("project-dropped")
	l.click("Start notebook")
	tab := testbed.Browser(t).Open(l.browsed(1))
	l.tookAtMost("a project's first notebook", 0, 1)
	l.sees("Files are in step.")
	l.shot("project-ready")
	tab.OpenNotebook("analysis.ipynb")
	tab.Command(0, "notebook:run-all-cells")
	tab.WaitCell(0)
	require.Equal(t, "42 birds", tab.Output(0))
	tab.WaitCell(1)

	l.click("Stop")
	l.sees("[Keep running]")
	l.click(map[bool]string{true: "Stop anyway", false: "Stop the job"}[l.view().Has("[Stop anyway]")])
	l.sees("Your results are on this computer")
	l.shot("project-results")
	holds(t, filepath.Join(folder, "figure.svg"), `<svg><rect width="42"/></svg>`)
	executed, err := os.ReadFile(notebook)
	require.NoError(t, err)
	require.Contains(t, string(executed), "42 birds")
	awaitNoJobs(t, user)
	l.click("Show folder")
	require.Equal(t, "file://"+strings.ReplaceAll(folder, " ", "%20"), l.browsed(2))
}
