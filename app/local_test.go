package app

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"nbferry/app/internal/session"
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

func TestNoBrowserIsAProblem(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("BROWSER", "no-such-browser")
	p, ok := errors.AsType[*session.Problem](newApp(t).OpenBrowser("http://127.0.0.1:1/"))
	if !ok || p.Code != noBrowser || !strings.Contains(p.Detail, "no-such-browser") {
		t.Errorf("got %#v", p)
	}
}
