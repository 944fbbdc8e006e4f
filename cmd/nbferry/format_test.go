//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// restoreFormat1 puts the files of testdata/formats/1 where this laptop and its user have theirs, as if they had just been written.
func (l *laptop) restoreFormat1(server *testbed.Endpoint) {
	stored := os.DirFS("../../testdata/formats/1")
	names := strings.NewReplacer("student", l.user.Name, "/home/laptop", l.home, "~/.ssh/id_ed25519", l.user.KeyFile,
		"10004", fmt.Sprint(server.Port), "SHA256:XejP4k6hoJ8rjHpkr2oREdD1KYQ1L3V7GIPQh0jDPlw", server.Fingerprint)
	// Sessions that ended long ago are no longer listed.
	age, instant := time.Since(time.Date(2026, 12, 25, 15, 5, 0, 0, time.UTC)), regexp.MustCompile(`2026-12-25T[\d:.]+Z`)
	must(l.t, fs.WalkDir(stored, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(stored, name)
		must(l.t, err)
		text := instant.ReplaceAllStringFunc(names.Replace(string(data)), func(old string) string {
			at, err := time.Parse(time.RFC3339, old)
			must(l.t, err)
			return at.Add(age).Format(time.RFC3339Nano)
		})
		if inHome, ok := strings.CutPrefix(name, "home/"); ok {
			l.user.WriteFile(l.t, inHome, text)
			return nil
		}
		if name == "sessions.json" {
			name = "state/" + name
		}
		must(l.t, os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
		return os.WriteFile(l.path(name), []byte(text), 0o600)
	}))
}

func TestAllThatFormat1StoredOpens(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	l.restoreFormat1(&site.Endpoint)

	// The settings.
	before := l.read("config.toml")
	holds(t, l.ok("cluster", "list").stdout.String(), "uni", "My lab")
	holds(t, l.ok("profile", "list").stdout.String(), "Deep learning", "--time=1h30m", "thèse", "--gpus=h100:2", "--conda=torch")

	// The class profile.
	l.ok("profile", "import", l.path("course.nbferry"), "--yes", "--name", "Imported")
	added, kept := strings.CutPrefix(l.read("config.toml"), before)
	equal(t, "whether the settings were only added to", kept, true)
	holds(t, added, "[profile.Imported]", "cluster = 'uni'", "reservation = 'lab1'", "pandas==2.2")

	// The store, with a stop that had yet to be delivered.
	var sessions []string
	testbed.Eventually(t, "the stop", func() bool {
		sessions = nil
		for _, s := range l.list("--cluster", "uni") {
			sessions = append(sessions, strings.Join([]string{s.ID, s.JobID, s.State, s.Ending}, " "))
		}
		return slices.Contains(sessions, "fh3fzc 5 ended stopped")
	})
	slices.Sort(sessions)
	equal(t, "the sessions", strings.Join(sessions, ", "), "fh3fzc 5 ended stopped, m62rd4  ended detached, vcdz5m 3 ended work-failed")

	// The sessions' folders.
	holds(t, l.ok("logs", "fh3fzc").stdout.String(), "set up for ml")
	holds(t, l.ok("logs", "vcdz5m").String(), l.user.Run(t, "cat train-3.out"), "exit code 3", l.user.Home+"/train-3.err")
	holds(t, l.ok("usage", "vcdz5m").stdout.String(), "500 MB")
}
