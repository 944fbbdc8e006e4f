//go:build linux && !ci

package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

func TestWithNoOpenGLTheWholeWindowStillWorks(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true, NoOpenGL: true})
	l.launch()
	l.firstNotebook(site.Endpoint, user)
	l.pointAt("Details")

	// The main button has its own colour on the screen, in which red and blue differ.
	picture := filepath.Join(l.home, "window.png")
	l.until("the window to be painted", func(view sight.View) bool {
		l.window.Screenshot(picture)
		colours := l.Run("convert", picture, "-depth", "8", "-format", "%c", "histogram:info:")
		return view.Has("[Open]") && (strings.Contains(colours, "#0A6A8A") || strings.Contains(colours, "#5CC6E4"))
	})
	l.shot("row-ready-no-opengl")

	l.closeWindow()
	l.stopFromTray()
	awaitNoJobs(t, user)
	l.ClickTray("Quit")
	l.awaitExit()
}

func TestWithNoDisplayTheAppPointsToTheCommandLine(t *testing.T) {
	t.Parallel()
	screen := testbed.Desktop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, testbed.Binary(t, "nbferry-desktop"))
	// With no zenity on PATH, the message outside the console is a notification.
	cmd.Env = environment(t.TempDir(), slices.Concat(screen.Env, []string{"DISPLAY=", "PATH="})...)
	out, err := cmd.CombinedOutput()
	exit, ok := errors.AsType[*exec.ExitError](err)
	require.True(t, ok && exit.ExitCode() == 1, "the app ended with %v", err)
	notes := screen.Notifications()
	require.Len(t, notes, 1, string(out))
	for _, text := range []string{string(out), notes[0].Body} {
		require.Contains(t, text, "no display")
		require.Contains(t, text, "nbferry start")
		require.NotContains(t, text, "goroutine")
	}
}
