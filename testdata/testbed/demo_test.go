//go:build linux

package testbed_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

// A demo is "make demo" in a process group of its own, as on a terminal.
type demo struct {
	t              *testing.T
	make           *exec.Cmd
	done           chan struct{}
	home           string
	stdout, stderr string
}

func startDemo(t *testing.T, env ...string) *demo {
	t.Helper()
	testbed.Cluster(t) // which makes this test root, and shows that the cluster's parts are installed
	logs := t.TempDir()
	d := &demo{t: t, done: make(chan struct{}), home: t.TempDir(), stdout: filepath.Join(logs, "out"), stderr: filepath.Join(logs, "err")}
	d.make = exec.Command("sh", "-c", `exec make --no-print-directory -C ../.. demo >"$0" 2>"$1"`, d.stdout, d.stderr)
	d.make.Env = append(os.Environ(), "DISPLAY=", "WAYLAND_DISPLAY=", "NBFERRY_TEST_BIN="+filepath.Dir(testbed.Binary(t, "nbferry")))
	d.make.Env = append(append(d.make.Env, env...), "HOME="+d.home)
	d.make.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, os.Mkdir(filepath.Join(d.home, ".ssh"), 0o700))
	check(t, os.WriteFile(filepath.Join(d.home, ".ssh/config"), []byte("ProxyCommand false\n"), 0o600))
	check(t, d.make.Start())
	go func() {
		_ = d.make.Wait() // make reports any Ctrl-C as a failure.
		close(d.done)
	}()
	t.Cleanup(d.interrupt)
	return d
}

// await returns the first match in what the demo has written to a file.
func (d *demo) await(file, pattern string) (found string) {
	d.t.Helper()
	testbed.Eventually(d.t, pattern, func() bool {
		select {
		case <-d.done:
			said, _ := os.ReadFile(d.stderr)
			d.t.Fatalf("the demo ended:\n%s", said)
		default:
		}
		text, _ := os.ReadFile(file)
		found = regexp.MustCompile(pattern).FindString(string(text))
		return found != ""
	})
	return found
}

func (d *demo) interrupt() {
	select {
	case <-d.done:
	default:
		check(d.t, syscall.Kill(-d.make.Process.Pid, syscall.SIGINT))
		<-d.done
	}
}

// leavesNothing presses Ctrl-C, and looks for the demo's files, processes and port.
func (d *demo) leavesNothing(link string) {
	d.t.Helper()
	folder := d.await(d.stderr, `/tmp/nbferry-demo\.\w+`)
	if len(processesWith(folder)) == 0 {
		d.t.Error("no process of the running demo was found")
	}
	d.interrupt()
	testbed.Eventually(d.t, "the demo's processes to end", func() bool { return len(processesWith(folder)) == 0 })
	for _, pattern := range []string{folder + "*", d.home + "/.[^s]*", d.home + "/.ssh/known*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			d.t.Errorf("the demo left %s", left)
		}
	}
	address, err := url.Parse(link)
	check(d.t, err)
	if _, err := net.Dial("tcp", address.Host); !errors.Is(err, syscall.ECONNREFUSED) {
		d.t.Errorf("dialling the notebook's port gave %v", err)
	}
}

// processesWith returns the processes that have the text in their environment.
func processesWith(text string) (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range all {
		if environment, _ := os.ReadFile(path); strings.Contains(string(environment), text) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func TestDemoWithNoDisplay(t *testing.T) {
	t.Parallel()
	d := startDemo(t)
	link := strings.TrimSpace(d.await(d.stdout, `http://\S+\n`))
	equal(t, testbed.Jupyter(t, link).Kernel().Run("import os; print(os.uname()[1], os.environ['USER'], os.environ['SLURM_JOB_ID'])"), "c1 student 2")
	d.leavesNothing(link)
}

func TestDemoOpensTheWindow(t *testing.T) {
	t.Parallel()
	screen := testbed.Desktop(t, testbed.DesktopOptions{})
	d := startDemo(t, screen.Env...)
	d.await(d.stderr, "click Start notebook")
	screen.Window("nbferry")
	screen.ClickTray("Start notebook")
	testbed.Eventually(t, "the browser to be opened", func() bool { return len(screen.Opener.URLs()) > 0 })
	link := screen.Opener.URLs()[0]
	jar, err := cookiejar.New(nil)
	check(t, err)
	reply, err := (&http.Client{Jar: jar, Timeout: testbed.Patience}).Get(link)
	check(t, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	check(t, err)
	if !strings.Contains(string(page), "<title>JupyterLab</title>") {
		t.Errorf("the link leads to %s:\n%s", reply.Request.URL.Path, page)
	}
	d.leavesNothing(link)
}
