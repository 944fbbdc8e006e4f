//go:build linux

package files_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/tree"
)

// newAgent starts the real agent on this computer, as it is started on a login node. It returns that with its home folder.
func newAgent(t *testing.T) (remote *flaky, home string) {
	if testing.Short() {
		t.Skip("runs the real agent")
	}
	t.Parallel()
	home, temporary := t.TempDir(), t.TempDir()
	shell := func(ctx context.Context, script string) (scheduler.Output, error) {
		var stdout, stderr strings.Builder
		bash := exec.CommandContext(ctx, "bash", "--norc")
		bash.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + temporary, "SCRATCH=" + home + "/scratch"}
		bash.Stdin, bash.Stdout, bash.Stderr = strings.NewReader(script), &stdout, &stderr
		err := bash.Run()
		return scheduler.Output{Stdout: stdout.String(), Stderr: stderr.String()}, err
	}
	files := agent.NewFiles(notebook.Site{Shell: shell}.StartFiles, func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
	t.Cleanup(func() {
		files.Close()
		// It would wait two minutes for another request.
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range commands {
			if command, _ := os.ReadFile(file); bytes.Contains(command, []byte(temporary+"/")) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	})
	return &flaky{Tree: files}, home
}

var errCut = errors.New("the link was cut")

// A flaky tree counts the bytes that cross to it and back, and lets a test act before each request.
type flaky struct {
	tree.Tree
	carried atomic.Int64
	// before may be nil. Its error is the request's.
	before func([]tree.Op) error
}

func (f *flaky) Do(ctx context.Context, ops []tree.Op) ([]tree.Result, error) {
	if f.before != nil {
		if err := f.before(ops); err != nil {
			return nil, err
		}
	}
	results, err := f.Tree.Do(context.WithoutCancel(ctx), ops)
	for i, result := range results {
		if f.carried.Add(int64(len(ops[i].Data))); ops[i].Verb == tree.Read {
			f.carried.Add(int64(len(result.Data)))
		}
	}
	return results, err
}

// cutAfter fails every request once that many bytes have crossed.
func (f *flaky) cutAfter(bytes int64) {
	f.before = func([]tree.Op) error {
		if f.carried.Load() >= bytes {
			return errCut
		}
		return nil
	}
}
