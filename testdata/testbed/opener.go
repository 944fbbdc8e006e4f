package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Opener takes the place of xdg-open, and records the URLs that a program gives "the browser".
// A test then loads them itself, with Browser.
type Opener struct {
	// Env holds PATH and BROWSER. Append them to the program's environment.
	Env []string

	t   testing.TB
	log string
}

// NewOpener makes an Opener that has been given nothing yet.
func NewOpener(t testing.TB) *Opener {
	t.Helper()
	dir := t.TempDir()
	program, log := filepath.Join(dir, "xdg-open"), filepath.Join(dir, "urls")
	must(t, os.WriteFile(log, nil, 0o600))
	writeProgram(t, program, `printf '%s\n' "$1" >>`+Quote(log))
	return &Opener{t: t, log: log, Env: []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "BROWSER=" + program}}
}

// writeProgram has a child write the script: a file that this process held open could be "text file busy".
func writeProgram(t testing.TB, path, line string) {
	t.Helper()
	_, err := output(nil, "sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, line)
	must(t, err)
}

// URLs returns what has been opened so far, oldest first.
func (o *Opener) URLs() []string {
	o.t.Helper()
	return strings.Fields(readLog(o.t, o.log))
}
