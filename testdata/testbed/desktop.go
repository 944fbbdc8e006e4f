package testbed

import (
	"cmp"
	"fmt"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// DesktopOptions leave parts out of a desktop. The zero value has them all.
type DesktopOptions struct {
	NoTray    bool
	NoKeyring bool
	// NoOpenGL turns the X server's GLX extension off, as on some remote desktops.
	NoOpenGL bool
	// Size is that of the screen; by default 1366 by 768.
	Size image.Point
}

// Screen is a running desktop. Its Env also leads to the Opener.
// Its methods fail the test that made it.
type Screen struct {
	*Bus
	Opener *Opener
}

// Desktop starts Xvfb, openbox, dunst, xfce4-panel as the tray, and gnome-keyring.
// It skips the test under -short.
func Desktop(t testing.TB, opts DesktopOptions) *Screen {
	t.Helper()
	s := &Screen{Bus: NewBus(t), Opener: NewOpener(t)}
	if !opts.NoKeyring {
		s.startKeyring()
	}
	s.startX(opts)

	managing := filepath.Join(s.dir, "managing")
	s.start("", "openbox", "--sm-disable", "--startup", "touch "+managing).await(t, "openbox", func() bool {
		_, err := os.Stat(managing)
		return err == nil
	})
	s.serve(notificationsName, "", "dunst")
	if !opts.NoTray {
		s.startTray()
	}
	s.Env = append(s.Env, s.Opener.Env...)
	return s
}

func (s *Screen) startX(opts DesktopOptions) {
	s.t.Helper()
	size := cmp.Or(opts.Size, image.Pt(1366, 768))
	glx := "+extension"
	if opts.NoOpenGL {
		glx = "-extension"
	}
	// It listens on an abstract socket only. /tmp is shared across network namespaces, so a
	// socket file could replace that of another test's display, or of the machine's own.
	var x *daemon
	for range 5 {
		number := strconv.Itoa(1000 + rand.N(50000))
		x = s.start("", "Xvfb", ":"+number, "-displayfd", "1", "-nolisten", "unix", "-nolisten", "tcp", "-noreset",
			glx, "GLX", "-screen", "0", fmt.Sprintf("%dx%dx24", size.X, size.Y))
		Eventually(s.t, "Xvfb", func() bool { return x.ended() || strings.Contains(readLog(s.t, x.log), number+"\n") })
		if !x.ended() {
			s.Env = append(s.Env, "DISPLAY=:"+number, "WAYLAND_DISPLAY=")
			return
		}
	}
	s.t.Fatalf("Xvfb did not start:\n%s", readLog(s.t, x.log))
}

// Run runs an X client, such as xdotool, to its end and returns its trimmed stdout.
func (s *Screen) Run(argv ...string) string {
	s.t.Helper()
	out, err := output(s.environ(), argv...)
	must(s.t, err)
	return out
}

// Screenshot saves the whole screen as a PNG file.
func (s *Screen) Screenshot(path string) {
	s.t.Helper()
	s.Run("import", "-silent", "-window", "root", "png:"+path)
}

// Window is a top-level window that is on the screen.
type Window struct {
	ID    string
	Title string

	screen *Screen
}

// Windows returns the windows that are shown now, but for the tray's panel.
func (s *Screen) Windows() []Window {
	s.t.Helper()
	var list string
	// wmctrl fails when a window goes while it is being listed.
	Eventually(s.t, "a list of windows", func() bool {
		var err error
		list, err = output(s.environ(), "wmctrl", "-l")
		return err == nil
	})
	var windows []Window
	for line := range strings.Lines(list) {
		// The id, the workspace (-1 for a panel), the host and the title.
		if f := strings.Fields(line); len(f) >= 3 && f[1] != "-1" {
			windows = append(windows, Window{ID: f[0], Title: strings.Join(f[3:], " "), screen: s})
		}
	}
	return windows
}

// Window waits for a window whose title contains the text.
func (s *Screen) Window(title string) Window {
	s.t.Helper()
	var found Window
	Eventually(s.t, fmt.Sprintf("a window called %q", title), func() bool {
		for _, found = range s.Windows() {
			if strings.Contains(found.Title, title) {
				return true
			}
		}
		return false
	})
	return found
}

// Focus raises the window and gives it the keyboard.
func (w Window) Focus() {
	w.screen.t.Helper()
	w.screen.Run("xdotool", "windowactivate", "--sync", w.ID)
}

// Click clicks at a point measured from the top left of the window's content, in pixels.
func (w Window) Click(x, y int) {
	w.screen.t.Helper()
	w.Focus()
	w.screen.Run("xdotool", "mousemove", "--window", w.ID, strconv.Itoa(x), strconv.Itoa(y), "click", "1")
}

// Type types text into the window.
func (w Window) Type(text string) {
	w.screen.t.Helper()
	w.Focus()
	w.screen.Run("xdotool", "type", "--", text)
}

// Key presses keys in turn, in xdotool's spelling: "Tab", "Return", "ctrl+a".
func (w Window) Key(keys ...string) {
	w.screen.t.Helper()
	w.Focus()
	w.screen.Run(append([]string{"xdotool", "key", "--"}, keys...)...)
}

// Close asks the window to close, as the button in its title bar does.
func (w Window) Close() {
	w.screen.t.Helper()
	w.screen.Run("wmctrl", "-i", "-c", w.ID)
}

// Screenshot saves the window's content as a PNG file.
func (w Window) Screenshot(path string) {
	w.screen.t.Helper()
	w.screen.Run("import", "-silent", "-window", w.ID, "png:"+path)
}
