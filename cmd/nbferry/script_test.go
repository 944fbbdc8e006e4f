package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nbferry/testdata/testbed"
)

// TestScripts holds the command line's behaviour where it needs no cluster.
func TestScripts(t *testing.T) {
	t.Parallel()
	program := testbed.Binary(t, "nbferry")
	testscript.Run(t, testscript.Params{
		Dir:  "../../testdata/scripts",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("USERPROFILE", env.Getenv("HOME"))
			env.Setenv("NBFERRY_HOME", filepath.Join(env.WorkDir, "nbferry"))
			// Without an address, the user's own bus and keyring would be found.
			env.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(env.WorkDir, "no-bus"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			quit := exec.Command(program, "quit")
			quit.Env = env.Vars
			env.Defer(func() {
				if out, err := quit.CombinedOutput(); err != nil {
					t.Errorf("quit: %v\n%s", err, out)
				}
			})
			return nil
		},
	})
}

// exits CODE PROGRAM ARGS… is exec, with the exit code that it must have.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
