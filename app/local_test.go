package app

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"nbferry/app/internal/session"
	"nbferry/app/internal/wsl"
)

func TestTheLogIsBounded(t *testing.T) {
	log := &logFile{path: filepath.Join(t.TempDir(), "new", "log"), limit: 10}
	for _, line := range []string{"first line\n", "second line\n", "third\n", "fourth\n"} {
		_, err := log.Write([]byte(line))
		must(t, err)
	}
	for path, want := range map[string]string{log.path: "third\nfourth\n", log.path + ".old": "second line\n"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, %v", path, got, err)
		}
	}
}

func TestBrowserListsCommands(t *testing.T) {
	const url = "http://127.0.0.1:1/a b;c"
	t.Setenv("BROWSER", strings.Join([]string{"one --new-tab", "", `two "--app=%s" x`}, string(os.PathListSeparator)))
	want := [][]string{{"one", "--new-tab", url}, {"two", "--app=" + url, "x"}}
	if got := chosenOpeners(url); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWindowsIsGivenAFileByItsPath(t *testing.T) {
	for link, want := range map[string]string{
		"file:///C:/Users/Zo%C3%A9%20L/100%25%23": `C:\Users\Zoé L\100%#`,
		"file:////server/share/th%C3%A8se":        `\\server\share\thèse`,
		"http://127.0.0.1:20000/a%20b":            "http://127.0.0.1:20000/a%20b",
	} {
		if got := forWindowsShell(link); got != want {
			t.Errorf("%s becomes %s, want %s", link, got, want)
		}
	}
}

func TestNoBrowserIsAProblem(t *testing.T) {
	if wsl.Inside() {
		t.Skip("Windows's own browser would open")
	}
	t.Setenv("PATH", t.TempDir())
	t.Setenv("BROWSER", "no-such-browser")
	// Windows needs no PATH to open a link, but cannot open a file that is not there.
	p, ok := errors.AsType[*session.Problem](newApp(t).OpenBrowser(filepath.Join(t.TempDir(), "missing.html")))
	if !ok || p.Code != noBrowser || !strings.Contains(p.Detail, "no-such-browser") {
		t.Errorf("got %#v", p)
	}
}

func TestOnlyWSLHasOpenersOfItsOwn(t *testing.T) {
	for _, distribution := range []string{"", "Ubuntu"} {
		t.Setenv("WSL_DISTRO_NAME", distribution)
		var programs []string
		for _, command := range windowsOpeners("URL") {
			if programs = append(programs, command[0]); command[len(command)-1] != "URL" {
				t.Errorf("%q lacks the address", command)
			}
		}
		want := map[bool]string{true: "wslview rundll32.exe /mnt/c/Windows/System32/rundll32.exe"}[wsl.Inside()]
		if got := strings.Join(programs, " "); got != want {
			t.Errorf("with the distribution %q: got %q", distribution, got)
		}
	}
}

func TestFoldersFollowTheSystem(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{
		homeVariable: "", "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": "not/absolute", "HOME": home,
		"AppData": filepath.Join(home, "Roaming"), "LocalAppData": filepath.Join(home, "Local"),
	} {
		t.Setenv(name, value)
	}
	config, state := ".config/nbferry", ".local/state/nbferry"
	switch runtime.GOOS {
	case "darwin":
		config, state = "Library/Application Support/nbferry", "Library/Application Support/nbferry/state"
	case "windows":
		config, state = "Roaming/nbferry", "Local/nbferry"
	}
	if got, err := findFolders(); got != (folders{filepath.Join(home, config), filepath.Join(home, state)}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnAppFromTheFinderFindsHomebrew(t *testing.T) {
	const bare = "/usr/bin:/bin:/usr/sbin:/sbin"
	if got := searchPath("darwin", bare); !strings.HasPrefix(got, bare+":/opt/homebrew/bin:") {
		t.Errorf("got %s", got)
	}
	if searchPath("linux", bare) != bare || searchPath("darwin", "/mine") != "/mine" {
		t.Error("a PATH that the user chose was changed")
	}
}
