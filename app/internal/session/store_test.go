package session

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func storeWith(t *testing.T, text string) (dir, path string) {
	t.Helper()
	dir = t.TempDir()
	path = filepath.Join(dir, storeFiles[0])
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestStoreOfANewerReleaseIsLeftAlone(t *testing.T) {
	const text = `{"version": 2, "sessions": ["another shape"]}`
	dir, path := storeWith(t, text)
	_, err := NewBroker(Config{StateDir: dir})
	if wantProblem(t, err, storeTooNew); read(t, path) != text {
		t.Error("the file was changed")
	}
}

func TestDamagedStoreIsSetAsideUnchanged(t *testing.T) {
	for _, text := range []string{
		"", "\x00\x00\x00\x00", "{}", "null", `{"version": 1, "sessions": {"bcdfgh": {"id": "bcdfgh"}}}`,
		`{"version": 1, "sessions": {"../x": {"id": "../x", "jobs": [{"number": 1}]}}}`,
		`{"version": 1, "sessions": {"bcdfgh": {"id": "bcdfgh", "attached": {}}}}`,
	} {
		dir, path := storeWith(t, text)
		s, notices, err := openStore(dir)
		aside, _ := filepath.Glob(path + ".damaged-*")
		if err != nil || len(s.records()) > 0 || len(notices) != 1 || len(aside) != 1 {
			t.Fatalf("%q gives %v and %v, with %v aside", text, notices, err, aside)
		}
		if !strings.Contains(notices[0].Message, aside[0]) || read(t, aside[0]) != text {
			t.Errorf("%q is kept as %q: %s", text, read(t, aside[0]), notices[0].Message)
		}
	}
}
