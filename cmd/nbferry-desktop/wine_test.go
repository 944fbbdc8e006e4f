//go:build linux && !ci && wine

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

// A windowsLaptop runs the Windows build under Wine, with the folders that it has by default.
type windowsLaptop struct {
	*laptop
	wine *testbed.Wine
}

func newWindowsLaptop(t *testing.T, opts testbed.DesktopOptions) windowsLaptop {
	opts.NoKeyring = true
	l := newDrawingLaptop(t, opts)
	wine := l.Wine()
	l.home = wine.Home
	return windowsLaptop{l, wine}
}

func (l windowsLaptop) launch() {
	l.t.Helper()
	l.launchAs(l.wine.Program("nbferry-desktop.test.exe"), l.Env, filepath.Join(l.home, "AppData", "Local", "nbferry"))
}

func ask[T any](l windowsLaptop, question string) (answer T) {
	l.t.Helper()
	_, err := fmt.Fprintln(l.requests, question)
	check(l.t, err)
	check(l.t, l.answers.Decode(&answer))
	return answer
}

// clickTray opens the menu until it has an enabled entry that begins so, as an open menu does not change.
func (l windowsLaptop) clickTray(label, shot string) {
	l.t.Helper()
	var menu []menuEntry
	defer func() {
		if l.t.Failed() {
			l.t.Logf("the tray's menu was %v", menu)
		}
	}()
	isOpen := func() bool {
		menu = ask[[]menuEntry](l, askMenu)
		return len(menu) > 0
	}
	var i int
	testbed.Eventually(l.t, "the tray's entry "+label, func() bool {
		l.ClickTrayIcon(isOpen)
		if i = slices.IndexFunc(menu, func(entry menuEntry) bool { return entry.Enabled && strings.HasPrefix(entry.Label, label) }); i < 0 {
			testbed.Eventually(l.t, "the menu to be left", func() bool { return ask[bool](l, askLeave) && !isOpen() })
		}
		return i >= 0
	})
	// Wine calls the menu open some time before it takes the pointer.
	middle := menu[i].Middle
	testbed.Eventually(l.t, "the menu to follow the pointer", func() bool {
		l.Run("xdotool", "mousemove", strconv.Itoa(middle.X-1), strconv.Itoa(middle.Y), "mousemove_relative", "1", "0")
		return isOpen() && menu[i].Pointed
	})
	if shot != "" {
		l.shotOfDesktop(shot)
	}
	l.Run("xdotool", "click", "1")
	// After Quit there may be no app to ask.
	testbed.Eventually(l.t, "the menu to close", func() bool { return label == "Quit" || !isOpen() })
}

func TestWindowsMainJob(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newWindowsLaptop(t, testbed.DesktopOptions{})
	l.launch()
	l.pointAt("Sign in")
	l.shotOfDesktop("windows-first-run")
	l.firstRun(site.Endpoint, user)
	l.sees("Enter your password")
	l.window.Type(user.Password)
	l.tick(remember)
	l.window.Key("Return")
	l.sees("[Start notebook]")
	require.Equal(t, 1, l.wine.Credentials())

	const name = "논문 论文 Диплом"
	folder := filepath.Dir(l.write("Documents/"+name+"/données.txt", "42"))
	l.drop(folder)
	l.sees(name + "\ncluster\n[Start notebook]")
	l.clickInRow(name, "Edit")
	l.fill("Modules", "notebook/6")
	l.click("Save")
	l.clickInRow(name, "Start notebook")
	link := l.browsed(1)
	l.sees("Ready · ", "Files are in step.")
	l.shotOfDesktop("windows-ready")
	browser := l.wine.Browser()
	tab := browser.Open(link)
	tab.OpenNotebook("first.ipynb")
	require.Equal(t, user.Jobs(t)[0].ID, tab.RunCell(`import os; answer = open("données.txt").read(); print(os.environ["SLURM_JOB_ID"])`))
	tab.Save()
	tab.Close()

	l.clickTray("Quit", "")
	l.click("Leave running")
	l.awaitExit()
	l.launch()
	l.until("the session to be back", func(view sight.View) bool {
		require.False(t, view.Has("Enter your password"))
		return view.Has("[Open]")
	})
	l.closeWindow()
	l.clickTray("Open "+name, "windows-tray")
	tab = browser.Open(l.browsed(2))
	tab.OpenNotebook("first.ipynb")
	require.Equal(t, "42", tab.RunCell(`print(answer, file=open("résultat.txt", "w"), end=""); print(answer)`))
	tab.Save()
	tab.Close()

	l.clickTray("Stop "+name, "")
	l.until("the stop", func(view sight.View) bool {
		// The news that a cell has finished can be some seconds behind.
		if view.Has("[Stop anyway]") {
			l.window = l.Window("nbferry")
			l.click("Stop anyway")
		}
		return len(user.Jobs(t)) == 0
	})
	l.clickTray("Show window", "")
	l.window = l.Window("nbferry")
	l.sees("Your results are on this computer")
	holds(t, filepath.Join(folder, "résultat.txt"), "42")
	l.noFileHolds(user.Password)
	l.clickInRow(name, "Show folder")
	explorer := l.Window(name)
	l.shotOfDesktop("windows-show-folder")
	explorer.Close()

	l.click("Settings")
	l.click("Saved passwords")
	l.click("Forget")
	l.sees("Nothing is saved")
	require.Zero(t, l.wine.Credentials())
	l.clickTray("Quit", "")
	l.awaitExit()
}

func TestWindowsNotificationLeadsToItsSession(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]testbed.DesktopOptions{"OpenGL": {}, "no-OpenGL": {NoOpenGL: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := testbed.Cluster(t)
			user := site.NewUser(t, testbed.UserOptions{})
			l := newWindowsLaptop(t, opts)
			l.launch()
			l.firstNotebook(site.Endpoint, user)
			l.sees("[Open]")
			l.shotOfDesktop("windows-ready-" + name)
			log, err := os.ReadFile(filepath.Join(l.home, "AppData", "Local", "nbferry", "nbferry.log"))
			require.NoError(t, err)
			require.Equal(t, opts.NoOpenGL, strings.Contains(string(log), "drawing without OpenGL"))

			l.click("Settings")
			l.sees("[Saved passwords]")
			l.Run("xdotool", "windowminimize", "--sync", l.window.ID)
			user.Run(t, "scancel "+user.Jobs(t)[0].ID)
			testbed.Eventually(t, "a notification", func() bool { return ask[bool](l, askNotification) })
			l.shotOfDesktop("windows-notification-" + name)
			require.True(t, ask[bool](l, askClick))
			testbed.Eventually(t, "the window to come back", func() bool { return strings.Contains(l.Run("xprop", "-id", l.window.ID, "WM_STATE"), "Normal") })
			l.sees("My notebook\n", "cancelled")

			l.clickTray("Start", "")
			l.browsed(2)
			l.clickTray("Stop My notebook", "")
			awaitNoJobs(t, user)
			l.sees("[Start notebook]")
			l.clickTray("Quit", "")
			l.awaitExit()
		})
	}
}
