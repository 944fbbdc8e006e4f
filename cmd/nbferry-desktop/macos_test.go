//go:build linux && !ci

package main

import (
	"bufio"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/testdata/mac"
	"nbferry/testdata/testbed"
)

const (
	// appKitCalls names a pipe with a line for each call of AppKit's, and appKitFirst is a call that comes before main.
	appKitCalls = "NBFERRY_TEST_APPKIT"
	appKitFirst = "NBFERRY_TEST_APPKIT_FIRST"
)

func init() {
	if first := os.Getenv(appKitFirst); first != "" {
		mac.Call(first)
	}
	if calls, err := os.OpenFile(os.Getenv(appKitCalls), os.O_RDWR, 0); err == nil {
		go func() {
			for lines := bufio.NewScanner(calls); lines.Scan(); {
				fyne.DoAndWait(func() { mac.Call(lines.Text()) })
			}
		}()
	}
}

// asMac returns what makes AppKit's calls to the app, on its main thread as a Mac does.
func (l *laptop) asMac() (call func(string)) {
	path := filepath.Join(l.home, "appkit")
	check(l.t, syscall.Mkfifo(path, 0o600))
	calls, err := os.OpenFile(path, os.O_RDWR, 0)
	check(l.t, err)
	l.t.Cleanup(func() { _ = calls.Close() })
	l.Env = append(l.Env, appKitCalls+"="+path)
	return func(line string) {
		_, err := calls.WriteString(line + "\n")
		check(l.t, err)
	}
}

func (l *laptop) classFile(name, time string) (path string) {
	path = filepath.Join(l.home, name)
	check(l.t, os.WriteFile(path, []byte("[cluster.uni]\nhost = '"+testbed.LoginName+"'\n[profile.Course]\ntime = '"+time+"'\n"), 0o600))
	return path
}

func TestTheFinderOpensAClassFileAndCmdQAsksAboutUnsavedChanges(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	call := l.asMac()
	l.Env = append(l.Env, appKitFirst+"=open "+l.classFile("cours d'e\u0301te\u0301.nbferry", "1h"))
	l.launch()
	l.sees("Add the profile Course?")
	l.fill("User name", "bob")
	l.click("Agree and add")
	l.sees("[Start notebook]")

	l.closeWindow()
	call("open " + l.classFile("course (1).nbferry", "2h"))
	l.window = l.Window("nbferry")
	l.sees("Time: 2 h, in place of 1 h")
	l.click("Update")

	l.click("Edit")
	l.fill("Modules", "python/3.11")
	call("quit")
	l.click("Keep editing")
	call("quit")
	l.click("Discard")
	l.awaitExit()
}

func TestTheDockBringsTheWindowBackAndCmdQAsksAboutRunningJobs(t *testing.T) {
	t.Parallel()
	l, ended := newLaptop(t, testbed.DesktopOptions{NoKeyring: true}), t.TempDir()
	call := l.asMac()
	l.Env = append(l.Env, onCountdown+"="+ended)
	l.launch()
	l.trayHas("Stop Survey")
	l.closeWindow()
	call("reopen")
	l.window = l.Window("nbferry")

	l.closeWindow()
	call("quit")
	l.window = l.Window("nbferry")
	l.sees("3 notebooks are still running")
	l.shot("cmd-q")
	l.click("Cancel")
	call("quit")
	l.click("Leave running")
	l.awaitExit()
	stopped, err := os.ReadDir(ended)
	require.NoError(t, err)
	require.Empty(t, stopped)
}

func TestALogoutEndsTheBrokerWithNoQuestion(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	call := l.asMac()
	l.launch()
	l.sees("Cluster address")
	call("log-out")
	l.awaitExit()
	log, err := os.ReadFile(filepath.Join(l.home, "nbferry", "state", "nbferry.log"))
	require.NoError(t, err)
	require.Contains(t, string(log), "broker ended")
}
