package app

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nbferry/app/internal/session"
	"nbferry/app/internal/wsl"
	"nbferry/testdata/testbed"
)

// onlyOpener makes a desktop whose one program is a script of this name, and returns its path.
func onlyOpener(t *testing.T, name, script string) string {
	t.Helper()
	if wsl.Inside() {
		t.Skip("Windows's own browser would open")
	}
	path := filepath.Join(t.TempDir(), name)
	// A child writes it: a file that this process held open could be "text file busy".
	must(t, exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, script).Run())
	t.Setenv("PATH", filepath.Dir(path))
	t.Setenv("BROWSER", "")
	t.Setenv("DISPLAY", ":0")
	t.Setenv("WAYLAND_DISPLAY", "")
	return path
}

func TestABrowserThatStaysOpenHoldsNothingOfOurs(t *testing.T) {
	const url = "http://127.0.0.1:1/a?b&c"
	for name, env := range map[string]map[string]string{
		"xdg-open":    {},
		"www-browser": {"BROWSER": "no-such-browser"},
		"mine":        {"BROWSER": "mine", "DISPLAY": ""},
		"wslview":     {"WSL_DISTRO_NAME": "Debian", "DISPLAY": ""},
	} {
		t.Run(name, func(t *testing.T) {
			record := onlyOpener(t, name, `(echo "$$ $1" >"$0.record"); exec /bin/sleep 600`) + ".record"
			for variable, value := range env {
				t.Setenv(variable, value)
			}
			must(t, newApp(t).OpenBrowser(url))
			var got []string
			testbed.Eventually(t, "the browser", func() bool {
				text, _ := os.ReadFile(record)
				got = strings.Fields(string(text))
				return len(got) == 2
			})
			pid, err := strconv.Atoi(got[0])
			must(t, err)
			defer func() { must(t, syscall.Kill(pid, syscall.SIGKILL)) }()
			ours, _ := unix.Getsid(0)
			if its, _ := unix.Getsid(pid); its == ours || got[1] != url {
				t.Errorf("it got %s, in the session %d where ours is %d", got[1], its, ours)
			}
			for _, stream := range []string{"0", "1", "2"} {
				if file, _ := os.Readlink(filepath.Join("/proc", got[0], "fd", stream)); file != os.DevNull {
					t.Errorf("its descriptor %s is %s", stream, file)
				}
			}
		})
	}
}

func TestNoDefaultBrowserSaysWhy(t *testing.T) {
	onlyOpener(t, "unrelated", "")
	for display, want := range map[string]string{":0": "xdg-open", "": "no display"} {
		t.Setenv("DISPLAY", display)
		p, ok := errors.AsType[*session.Problem](newApp(t).OpenBrowser("http://127.0.0.1:1/"))
		if !ok || p.Code != noBrowser || !strings.Contains(p.Detail, want) {
			t.Errorf("got %#v, want %q", p, want)
		}
	}
}
