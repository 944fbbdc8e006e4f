package testbed_test

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"fyne.io/systray"
	"github.com/zalando/go-keyring"

	"nbferry/testdata/testbed"
)

// The test binary doubles as the programs that use the desktop.
func TestMain(m *testing.M) {
	switch os.Getenv("TESTBED_ROLE") {
	case "keyring":
		if err := keyring.Set("service", "user", "secret"); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	case "tray":
		systray.Run(trayMenu, nil)
	default:
		m.Run()
	}
}

func trayMenu() {
	systray.AddMenuItem("Stop all", "")
	systray.AddSeparator()
	systray.AddMenuItem("Stop", "").Disable()
	systray.AddMenuItem("Stop", "").Hide()
	stop := systray.AddMenuItem("Stop", "")
	// systray drops a click that comes before anyone waits for it.
	stop.ClickedCh = make(chan struct{}, 1)
	systray.AddMenuItem("my__second", "").SetTitle("my__third")
	// systray serves no menu until this function has returned.
	go func() {
		<-stop.ClickedCh
		systray.Quit()
	}()
}

func role(t *testing.T, name string, env []string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(env, "TESTBED_ROLE="+name)
	return cmd
}

func TestKeyring(t *testing.T) {
	t.Parallel()
	bus := testbed.Keyring(t)
	if out, err := role(t, "keyring", bus.Env).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	equal(t, fmt.Sprint(bus.Secrets()), "[{service user secret}]")
	equal(t, fmt.Sprint(testbed.Keyring(t).Secrets()), "[]")
}

func TestDesktopWithPartsLeftOut(t *testing.T) {
	t.Parallel()
	screen := testbed.Desktop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	if role(t, "keyring", screen.Env).Run() == nil {
		t.Error("a secret was saved with no keyring")
	}
	var names []string
	check(t, screen.Conn.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	if slices.Contains(names, "org.kde.StatusNotifierWatcher") {
		t.Error("there is a tray")
	}
}

func TestTrayAndNotifications(t *testing.T) {
	t.Parallel()
	screen := testbed.Desktop(t, testbed.DesktopOptions{})
	app := role(t, "tray", screen.Env)
	check(t, app.Start())
	testbed.Eventually(t, "the menu", func() bool {
		return fmt.Sprint(screen.TrayMenu()) == `["Stop all" "Stop" "Stop" "my_third"]`
	})
	screen.ClickTray("Stop")
	testbed.Eventually(t, "the icon to go", func() bool { return len(screen.TrayMenu()) == 0 })
	check(t, app.Wait())
	equal(t, fmt.Sprint(screen.Windows()), "[]")

	screen.Run("dunstify", "one", "first")
	screen.Run("dunstify", "two", "second")
	equal(t, fmt.Sprint(screen.Notifications()), "[{one first} {two second}]")

	open := exec.Command("sh", "-c", `xdg-open 'http://127.0.0.1:1/?a&b'`)
	open.Env = screen.Env
	check(t, open.Run())
	equal(t, fmt.Sprint(screen.Opener.URLs()), "[http://127.0.0.1:1/?a&b]")
}

func TestWindowTakesClicksAndKeys(t *testing.T) {
	t.Parallel()
	screen := testbed.Desktop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true, Size: image.Pt(800, 600)})
	app := exec.CommandContext(t.Context(), "xev", "-name", "event viewer", "-geometry", "300x200", "-event", "button", "-event", "keyboard")
	app.Env = screen.Env
	events := filepath.Join(t.TempDir(), "events")
	log, err := os.Create(events)
	check(t, err)
	defer log.Close()
	app.Stdout = log
	check(t, app.Start())

	window := screen.Window("viewer")
	window.Click(123, 145)
	window.Type("-Q")
	window.Key("Return")
	shot := filepath.Join(t.TempDir(), "shot.png")
	window.Screenshot(shot)
	equal(t, pngSize(t, shot), "300x200")
	screen.Screenshot(shot)
	equal(t, pngSize(t, shot), "800x600")

	window.Close()
	check(t, app.Wait())
	got, err := os.ReadFile(events)
	check(t, err)
	if !regexp.MustCompile(`(?s)ButtonPress.*\(123,145\).*minus\).*Q\).*Return\)`).Match(got) {
		t.Errorf("the window got these events:\n%s", got)
	}
}

func pngSize(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	config, err := png.DecodeConfig(file)
	check(t, err)
	return fmt.Sprintf("%dx%d", config.Width, config.Height)
}
