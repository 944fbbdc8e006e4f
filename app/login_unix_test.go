//go:build unix

package app

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"nbferry/app/internal/session"
)

func useOwnLoginEntry(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
}

func TestLoginEntriesKeepPathsAsText(t *testing.T) {
	command := []string{`/home/R&D <1>/$a "b" \c`, "--home=/100%\nHidden=true"}
	want := `
TryExec=/home/R&D <1>/$a "b" \\c
Exec="/home/R&D <1>/\\$a \\"b\\" \\\\c" "--home=/100%%\nHidden=true"
`
	if got := autostartEntry(command); !strings.Contains(got, want) || switchedOff.MatchString(got) {
		t.Errorf("the entry is:\n%s", got)
	}
	var agent struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if must(t, xml.Unmarshal([]byte(launchAgent(command)), &agent)); !slices.Equal(agent.Arguments, command) {
		t.Errorf("launchd would run %q", agent.Arguments)
	}
}

func TestAnEntryThatTheDesktopHasDisabledIsOff(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS keeps that choice to itself")
	}
	useOwnLoginEntry(t)
	a := newApp(t)
	path, err := loginFile()
	must(t, err)
	for _, line := range []string{"Hidden=true\n", "X-GNOME-Autostart-enabled=false\n"} {
		must(t, a.SetStartAtLogin(true))
		text, err := os.ReadFile(path)
		if must(t, err); !a.StartsAtLogin() {
			t.Fatalf("this is off:\n%s", text)
		}
		if must(t, os.WriteFile(path, append(text, line...), 0o600)); a.StartsAtLogin() {
			t.Errorf("it is on in spite of %s", line)
		}
	}
}

func TestALoginEntryThatCannotBeWrittenIsAProblem(t *testing.T) {
	useOwnLoginEntry(t)
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("HOME", file)
	p, ok := errors.AsType[*session.Problem](newApp(t).SetStartAtLogin(true))
	if !ok || p.Code != loginFailed || !strings.Contains(p.Detail, file) || !strings.Contains(p.Hint, " ") {
		t.Errorf("got %#v", p)
	}
}
