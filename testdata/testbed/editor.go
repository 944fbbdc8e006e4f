package testbed

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// An Editor takes the place of VS Code, and does with the real ssh what Remote - SSH does.
type Editor struct {
	// Folder has its command, code. Put it first in PATH.
	Folder string

	t           testing.TB
	log, passwd string
}

// NewEditor is for an account with that home folder.
func NewEditor(t testing.TB, home string) *Editor {
	t.Helper()
	dir := t.TempDir()
	e := &Editor{Folder: dir, t: t, log: filepath.Join(dir, "landed"), passwd: filepath.Join(dir, "passwd")}
	accounts, err := os.ReadFile("/etc/passwd")
	must(t, err)
	rootsHome := regexp.MustCompile(`(?m)^(root:(?:[^:]*:){4})[^:]*`)
	must(t, os.WriteFile(e.passwd, rootsHome.ReplaceAll(accounts, []byte("${1}"+home)), 0o600))
	must(t, os.WriteFile(e.log, nil, 0o600))
	script := filepath.Join(checkout(), "testdata", "testbed", "editor.py")
	writeProgram(t, filepath.Join(dir, "code"), "exec /usr/bin/python3 "+Quote(script)+" "+Quote(e.log)+` "$@"`)
	return e
}

// AsAccount returns a program that runs another as that account, since ssh takes its config from there and not from HOME.
func (e *Editor) AsAccount(program string) string {
	e.t.Helper()
	wrapper := filepath.Join(e.t.TempDir(), filepath.Base(program))
	const inside = `mount --no-mtab --bind "$0" /etc/passwd; exec "$@"`
	writeProgram(e.t, wrapper, "exec unshare --mount --propagation slave sh -ec "+Quote(inside)+" "+Quote(e.passwd)+" "+Quote(program)+` "$@"`)
	return wrapper
}

// Landed waits for the editor's nth start, and returns its host with the job and the folder that it got to, or with ssh's complaint.
func (e *Editor) Landed(n int) string {
	e.t.Helper()
	var lines []string
	Eventually(e.t, "the editor to connect", func() bool {
		lines = strings.Split(readLog(e.t, e.log), "\n")
		return len(lines) > n
	})
	if len(lines) != n+1 {
		e.t.Fatalf("the editor was started more than %d times: %q", n, lines)
	}
	return lines[n-1]
}
