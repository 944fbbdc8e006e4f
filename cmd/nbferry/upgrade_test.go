//go:build linux

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nbferry/assets"
	"nbferry/testdata/testbed"
)

// olderRelease copies the program with another version in its built-in FyneApp.toml.
func olderRelease(t *testing.T, program string) (path, version string) {
	now := assets.Product().Version
	version = strings.Map(func(c rune) rune { return min(c, '0') }, now)
	data, err := os.ReadFile(program)
	must(t, err)
	path = filepath.Join(t.TempDir(), "nbferry")
	// A process that another test forks meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte(`Version = "`+now), []byte(`Version = "`+version)), 0o700))
	return path, version
}

// completions returns what a Tab after these words offers.
func (l *laptop) completions(words ...string) string {
	var offered []string
	for line := range strings.Lines(l.ok(append(append([]string{"__complete"}, words...), "")...).stdout.String()) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(name, ":") {
			offered = append(offered, name)
		}
	}
	return strings.Join(offered, " ")
}

func TestASessionOutlivesAnUpgradeAndQuitAndIsFoundFromAnotherComputer(t *testing.T) {
	site := testbed.Cluster(t)
	l := newStudent(t)
	upgraded := l.program
	var older string
	l.program, older = olderRelease(t, upgraded)
	s := l.start()
	kernel := testbed.Jupyter(t, s.URL).Kernel()
	kernel.Run("answer = 42")

	l.program = upgraded
	for _, command := range [][]string{{"list"}, {"open", s.ID, "--no-browser"}, {"jobs", "uni"}} {
		said := l.ok(command...).stderr.String()
		holds(t, said, assets.Product().Version, "nbferry quit")
		equal(t, "mentions of the older release", strings.Count(said, "nbferry "+older), 1)
	}
	equal(t, "the state", l.list()[0].State, "ready")
	equal(t, "brokers", len(l.brokers()), 1)
	equal(t, "the answer, on the connection from before", kernel.Run("print(answer)"), "42")

	l.begin("cluster", "remove", "uni").exits(1)
	holds(t, l.ok("quit").stderr.String(), s.ID+" keeps running")
	if _, _, err := testbed.Jupyter(t, s.URL).Request(t.Context(), "GET", "api/status", ""); err == nil {
		t.Error("the port is still open")
	}
	opened := l.ok("open", s.ID, "--no-browser")
	equal(t, "the link", opened.stdout.String(), s.URL+"\n")
	lacks(t, opened.stderr.String(), older)
	equal(t, "the variable", kernel.Run("answer"), "42")
	equal(t, "jobs ever submitted", l.user.Run(t, "squeue -h --me -t all -o %i"), s.JobID)
	equal(t, "sessions", len(l.list()), 1)
	equal(t, "brokers", len(l.brokers()), 2)

	other := newLaptop(t, l.user)
	other.addWithKey(&site.Endpoint)
	equal(t, "sessions known before signing in", len(other.list()), 0)
	found := other.list("--cluster", "uni")
	if len(found) != 1 || found[0].ID != s.ID || found[0].JobID != s.JobID {
		t.Fatalf("it found %+v", found)
	}
	equal(t, "the variable", testbed.Jupyter(t, other.open(s.ID).URL).Kernel().Run("answer"), "42")
	other.ok("stop", "--all")
	l.hasJobs()
	l.await("ended")
}

func TestCompletionKnowsSessionsWithOrWithoutABroker(t *testing.T) {
	l := newStudent(t)
	l.user.HoldJobs(t)
	submit := func() string { return decode[session](l.ok("run", "--json", "--", "true")).ID }
	ended, waiting := submit(), submit()
	l.ok("stop", ended)
	for range 2 {
		equal(t, "for open", l.completions("open"), waiting)
		equal(t, "for stop", l.completions("stop"), waiting)
		equal(t, "for a second stop", l.completions("stop", waiting), "")
		for _, command := range []string{"logs", "usage"} {
			holds(t, l.completions(command), ended, waiting)
		}
		l.ok("quit")
	}
	equal(t, "brokers", len(l.brokers()), 1)
}
