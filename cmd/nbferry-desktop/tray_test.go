//go:build linux && !ci

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestThePointerReachesEachItemOfTheTrayWhileItCountsDown(t *testing.T) {
	t.Parallel()
	l, ended := newLaptop(t, testbed.DesktopOptions{NoKeyring: true}), t.TempDir()
	l.Env = append(l.Env, onCountdown+"="+ended)
	l.launch()
	l.trayHas("Stop Survey")
	l.closeWindow()
	hasEnded := func(names ...string) {
		t.Helper()
		for _, name := range names {
			l.trayHas(name + " has ended")
		}
		files, err := os.ReadDir(ended)
		require.NoError(t, err)
		require.Len(t, files, len(names))
	}

	for i := range 8 {
		name := []string{"Thesis", "Course", "Survey"}[i%3]
		menu := l.OpenTray()
		before := menu.Point("Open " + name)
		l.trayShows("the countdown", func(item testbed.MenuItem) bool { return item.Is(before) && item.Label != before.Label })
		menu.Click("Open " + name)
		require.True(t, strings.HasSuffix(l.browsed(i+1), "/"+name))
	}
	require.False(t, slices.ContainsFunc(l.TrayMenu(), func(item testbed.MenuItem) bool { return item.Parent != "" }), "there is a submenu")

	// The session whose Stop is under the pointer ends by itself.
	menu := l.OpenTray()
	menu.Point("Stop Thesis")
	require.NoError(t, os.WriteFile(filepath.Join(ended, "Thesis"), nil, 0o600))
	hasEnded("Thesis")
	l.shotOfDesktop("tray-one-ended")
	l.Run("xdotool", "click", "1")
	// A panel that is behind takes that click, and closes the menu.
	if menu.Shown() {
		menu.Close()
	}
	l.ClickTray("Stop Survey")
	hasEnded("Thesis", "Survey")

	l.ClickTray("Stop Course")
	l.trayIdle("Stop all")
	l.ClickTray("Quit")
	l.awaitExit()
}
