//go:build linux && !ci

package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

// shotsFolder, if set, names a folder for a screenshot of each screen that the tests pass.
const shotsFolder = "NBFERRY_TEST_SHOTS"

// A laptop is a student's computer: a desktop, a home folder, and the app while it runs.
type laptop struct {
	*testbed.Screen
	t    *testing.T
	home string

	window   testbed.Window
	requests io.Writer
	answers  *json.Decoder
	exited   chan struct{}
	exitErr  error
	// clicks counts those of the pointer, and typed the fields that were filled.
	clicks, typed int
}

// newLaptop saves the CPU that software OpenGL spends on pixels which no test reads. The window is laid out
// and sent to OpenGL as ever, but has no animations and, unless screenshots are wanted, is not rasterised.
func newLaptop(t *testing.T, opts testbed.DesktopOptions) *laptop {
	t.Helper()
	l := newDrawingLaptop(t, opts)
	folder := filepath.Join(l.home, ".config", "fyne")
	check(t, errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "settings.json"), []byte(`{"no_animations": true}`), 0o600)))
	if os.Getenv(shotsFolder) == "" {
		l.Env = append(l.Env, "LP_NO_RAST=1")
	}
	return l
}

// newDrawingLaptop draws the window as a user's computer does.
func newDrawingLaptop(t *testing.T, opts testbed.DesktopOptions) *laptop {
	t.Helper()
	return &laptop{t: t, Screen: testbed.Desktop(t, opts), home: t.TempDir()}
}

func environment(home string, more ...string) []string {
	return append([]string{
		"HOME=" + home, "NBFERRY_HOME=" + filepath.Join(home, "nbferry"), "LANG=en_US.UTF-8", "PATH=" + os.Getenv("PATH"),
		"GORACE=" + os.Getenv("GORACE"), "FYNE_THEME=" + os.Getenv("FYNE_THEME"), "FYNE_SCALE=" + os.Getenv("FYNE_SCALE"),
	}, more...)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l *laptop) launch(args ...string) {
	l.t.Helper()
	self, err := os.Executable()
	check(l.t, err)
	l.launchAs(self, environment(l.home, l.Env...), filepath.Join(l.home, "nbferry", "state"), args...)
}

// launchAs runs a build of this test binary, which keeps its log in the folder state.
func (l *laptop) launchAs(program string, env []string, state string, args ...string) {
	l.t.Helper()
	cmd := exec.CommandContext(l.t.Context(), program, args...)
	// With no BROWSER, links go to the desktop's own opener.
	cmd.Env, cmd.SysProcAttr = append(env, asApp+"=1", "BROWSER="), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var stderr strings.Builder
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	requests, err := cmd.StdinPipe()
	check(l.t, err)
	answers, err := cmd.StdoutPipe()
	check(l.t, err)
	check(l.t, cmd.Start())
	exited := make(chan struct{})
	l.requests, l.answers, l.exited = requests, json.NewDecoder(answers), exited
	go func() {
		defer close(exited)
		l.exitErr = cmd.Wait()
	}()
	l.t.Cleanup(func() {
		if <-exited; stderr.Len() > 0 {
			l.t.Errorf("the app complained:\n%s", &stderr)
		}
		if log, _ := os.ReadFile(filepath.Join(state, "nbferry.log")); l.t.Failed() {
			l.t.Logf("the app's log:\n%s", log)
		}
	})
	l.window = l.Window("nbferry")
}

func (l *laptop) awaitExit() {
	l.t.Helper()
	select {
	case <-l.exited:
		check(l.t, l.exitErr)
	case <-time.After(testbed.Patience):
		l.t.Fatalf("the app is still running:\n%s", l.view())
	}
}

// command runs the command line, as the same user on the same desktop.
func (l *laptop) command(args ...string) string {
	l.t.Helper()
	cmd := exec.CommandContext(l.t.Context(), testbed.Binary(l.t, "nbferry"), args...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = environment(l.home, l.Env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("nbferry %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (l *laptop) commandJSON(result any, args ...string) {
	l.t.Helper()
	check(l.t, json.Unmarshal([]byte(l.command(append(args, "--json")...)), result))
}

func (l *laptop) view() (view sight.View) {
	l.t.Helper()
	_, err := io.WriteString(l.requests, "\n")
	check(l.t, err)
	check(l.t, l.answers.Decode(&view))
	return view
}

// until waits for the window, and shows what it held if that was in vain.
func (l *laptop) until(what string, done func(sight.View) bool) {
	l.t.Helper()
	var view sight.View
	var found bool
	defer func() {
		if !found {
			l.t.Logf("the window shows:\n%s", view)
			l.shotOfDesktop("failed-" + l.t.Name())
		}
	}()
	testbed.Eventually(l.t, what, func() bool {
		view = l.view()
		found = done(view)
		return found
	})
}

func (l *laptop) sees(texts ...string) {
	l.t.Helper()
	l.until("the words "+strings.Join(texts, ", "), func(view sight.View) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !view.Has(text) })
	})
}

// point moves the pointer to a thing, scrolling if need be, and waits until the thing stays under it.
func (l *laptop) point(what string, find func(sight.View) (sight.Thing, bool)) {
	l.t.Helper()
	var pointer fyne.Position
	l.window.Focus()
	l.until(what, func(view sight.View) bool {
		thing, found := find(view)
		switch {
		case !found:
		case thing.Scroll != 0:
			wheel := map[int]string{-1: "4", 1: "5"}[thing.Scroll]
			l.Run("xdotool", "mousemove", "--window", l.window.ID, "8", "300", "click", "--repeat", "3", "--delay", "10", wheel)
		case thing.Middle != pointer || thing.Kind == sight.Button && !thing.Pointed:
			// A pointer that is there already has to move, for the app to hear of it.
			pointer = thing.Middle
			l.Run("xdotool", "mousemove", "--window", l.window.ID, strconv.Itoa(int(pointer.X)-1), strconv.Itoa(int(pointer.Y)),
				"mousemove_relative", "1", "0")
		default:
			return true
		}
		return false
	})
}

func (l *laptop) pointAt(label string) {
	l.t.Helper()
	l.point("the button "+label, func(view sight.View) (sight.Thing, bool) { return view.Button(label) })
}

func (l *laptop) click(label string) {
	l.t.Helper()
	l.pointAt(label)
	l.clicks++
	l.Run("xdotool", "click", "1")
}

// clickAfresh is for a row's main button that has just changed, which takes a click within a double click's time for its second half.
func (l *laptop) clickAfresh(label string) {
	l.t.Helper()
	const doubleClickTime = 700 * time.Millisecond
	l.pointAt(label)
	time.Sleep(doubleClickTime)
	l.click(label)
}

// clickInRow presses a button of the row with that name.
func (l *laptop) clickInRow(name, label string) {
	l.t.Helper()
	l.point("the button "+label+" of "+name, func(view sight.View) (sight.Thing, bool) {
		row := slices.IndexFunc(view, func(thing sight.Thing) bool { return thing.Kind == sight.Text && thing.Words == name })
		button, found := view[max(row, 0):].Button(label)
		return button, found && row >= 0
	})
	l.Run("xdotool", "click", "1")
}

// choose takes an item from the menu of the first row.
func (l *laptop) choose(item string) {
	l.t.Helper()
	l.click("⋯")
	l.click(item)
}

// underCluster presses one of the first cluster's buttons.
func (l *laptop) underCluster(label string) {
	l.t.Helper()
	l.click("Clusters")
	l.click(label)
}

// seesFacts looks for texts in the Request tab of the first live row's details, and comes back.
func (l *laptop) seesFacts(texts ...string) {
	l.t.Helper()
	l.click("Details")
	l.click("Request")
	l.sees(texts...)
	l.click("Back")
}

// tick waits until the box has taken the keyboard, or the field that had it would seem ready to be typed into.
func (l *laptop) tick(label string) {
	l.t.Helper()
	l.click(label)
	l.until("the box to take the click", func(view sight.View) bool {
		box, _ := view.Button(label)
		return box.Focused
	})
}

func (l *laptop) fill(label, text string) {
	l.t.Helper()
	field := func(done func(sight.Thing) bool) {
		l.t.Helper()
		l.until("the field "+label+" to take "+text, func(view sight.View) bool {
			thing, found := view.Field(label)
			return found && done(thing)
		})
	}
	l.typed++
	field(func(thing sight.Thing) bool {
		if !thing.Focused {
			l.clicks++
		}
		return true
	})
	// A field does not show that it is pointed at, so the click may come too soon, and is then made again.
	// If the first one was only slow, and has moved the field, the second takes the keyboard away again.
	for taken := false; !taken; {
		var clicked time.Time
		field(func(thing sight.Thing) bool {
			if !thing.Focused && time.Since(clicked) > time.Second {
				l.point("the field "+label, func(view sight.View) (sight.Thing, bool) { return view.Field(label) })
				l.Run("xdotool", "click", "1")
				clicked = time.Now()
			}
			return thing.Focused
		})
		l.window.Focus()
		l.window.Key("ctrl+a", "BackSpace")
		field(func(thing sight.Thing) bool { return thing.Words == "" || !thing.Focused })
		l.window.Type(text)
		field(func(thing sight.Thing) bool {
			taken = thing.Words == text || thing.Words == strings.Repeat("•", len(text))
			return taken || !thing.Focused
		})
	}
}

func (l *laptop) closeWindow() {
	l.t.Helper()
	l.window.Close()
	testbed.Eventually(l.t, "the window to go", func() bool { return len(l.Windows()) == 0 })
}

// trayHas waits for an entry that holds all the texts.
func (l *laptop) trayHas(texts ...string) {
	l.t.Helper()
	l.trayShows("a tray entry with "+strings.Join(texts, ", "), func(item testbed.MenuItem) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(item.Label, text) })
	})
}

// trayIdle waits until the last session has left the menu.
func (l *laptop) trayIdle(stopAll string) {
	l.t.Helper()
	testbed.Eventually(l.t, "a tray with nothing to stop", func() bool { return l.trayIsIdle(stopAll) })
}

// trayIsIdle holds when no session's lines come between the first entry and a greyed stopAll.
func (l *laptop) trayIsIdle(stopAll string) bool {
	menu := l.TrayMenu()
	return len(menu) > 1 && menu[1].Label == stopAll && !menu[1].Enabled
}

func (l *laptop) trayShows(what string, fits func(testbed.MenuItem) bool) {
	l.t.Helper()
	testbed.Eventually(l.t, what, func() bool { return slices.ContainsFunc(l.TrayMenu(), fits) })
}

// browsed waits until the browser has been given exactly n links, and returns the last.
func (l *laptop) browsed(n int) string {
	l.t.Helper()
	l.until("the browser to be opened", func(sight.View) bool { return len(l.Opener.URLs()) >= n })
	urls := l.Opener.URLs()
	if len(urls) != n {
		l.t.Fatalf("the browser was given %q, want %d links", urls, n)
	}
	return urls[n-1]
}

func (l *laptop) browsedNothing() {
	l.t.Helper()
	if urls := l.Opener.URLs(); len(urls) > 0 {
		l.t.Errorf("nobody was waiting, but the browser was given %q", urls)
	}
}

func (l *laptop) shot(name string) { l.save(name, l.window.Screenshot) }

func (l *laptop) shotOfDesktop(name string) { l.save(name, l.Screenshot) }

func (l *laptop) shotOfTray(name string) {
	if os.Getenv(shotsFolder) != "" {
		menu := l.OpenTray()
		l.shotOfDesktop(name)
		menu.Close()
	}
}

func (l *laptop) save(name string, screenshot func(path string)) {
	if folder := os.Getenv(shotsFolder); folder != "" {
		time.Sleep(time.Second) // Nothing tells when a frame has been drawn and a button's ripple is over.
		screenshot(filepath.Join(folder, name+".png"))
	}
}
