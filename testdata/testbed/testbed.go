// Package testbed gives tests the real parts: the cluster that testdata/cluster runs, a desktop,
// a browser and a Jupyter client. It imports nothing from the product.
//
// Everything it hands out is removed when the test ends, and every failure fails the test.
package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test spends it.
const Patience = 6 * time.Minute

// All reports whether the long matrices are wanted, as under "make test-all".
func All() bool { return os.Getenv("NBFERRY_TEST_ALL") != "" }

// Seed picks the part of a long matrix that runs otherwise. It is NBFERRY_TEST_SEED, or 0.
func Seed() uint64 {
	seed, _ := strconv.ParseUint(os.Getenv("NBFERRY_TEST_SEED"), 10, 64)
	return seed
}

// Eventually waits until done reports true, and fails the test after Patience.
// It calls done on the test's goroutine, so done may fail the test itself.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("gave up after %v waiting for %s", Patience, what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Quote makes s one word for a POSIX shell.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Find is a find command for a folder in which files come and go meanwhile. Any other error is in its output.
func Find(arguments string) string {
	return "LC_ALL=C find " + arguments + " 2>&1 | sed '/: No such file or directory$/d'"
}

var building sync.Mutex

// Binary returns the path of "nbferry" or "nbferry-desktop". Make builds both once and names their
// folder in NBFERRY_TEST_BIN. Without that, each test binary brings the checkout's bin/ up to date.
func Binary(t testing.TB, name string) string {
	t.Helper()
	file := name
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	if dir := os.Getenv("NBFERRY_TEST_BIN"); dir != "" {
		// Under Wine it lacks its drive.
		path, err := filepath.Abs(filepath.Join(dir, file))
		must(t, err)
		_, err = os.Stat(path)
		must(t, err)
		return path
	}
	building.Lock()
	defer building.Unlock()
	path := filepath.Join(checkout(), "bin", file)
	if !built[name] {
		build := exec.Command("go", "build", "-o", path, "./cmd/"+name)
		build.Dir, build.Env = checkout(), startEnv
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", name, err, out)
		}
		built[name] = true
	}
	return path
}

var (
	built = map[string]bool{}
	// Tests change HOME, which would send the go command to an empty cache.
	startEnv = os.Environ()
)

func checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a program and returns its trimmed stdout; an error holds all that it printed.
// It does not use the test's context, which is cancelled before clean-ups run.
func output(env []string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, &stdout, &stderr, 10*time.Second
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s%s", argv, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}
