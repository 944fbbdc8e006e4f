//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// A laptop is one person's computer, on which the real program runs. Its commands
// have no terminal, and ask through testdata/askpass. It has no keyring unless given one.
type laptop struct {
	t       *testing.T
	user    *testbed.User
	program string
	// home is the home folder, and all of nbferry's files are in it.
	home    string
	answers string
	browser *testbed.Opener
	env     []string
	// waitDelay is for Wine, where the broker keeps the stderr of the command that started it.
	waitDelay time.Duration
}

// newStudent returns a laptop that signs in to the cluster "uni" with a key, as a user of its own.
func newStudent(t *testing.T) *laptop { return newStudentWith(t, testbed.UserOptions{}) }

func newStudentWith(t *testing.T, options testbed.UserOptions) *laptop {
	site := testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, site.NewUser(t, options))
	l.addWithKey(&site.Endpoint)
	return l
}

func newLaptop(t *testing.T, user *testbed.User) *laptop {
	l := &laptop{
		t: t, user: user, program: testbed.Binary(t, "nbferry"),
		home: t.TempDir(), answers: t.TempDir(), browser: testbed.NewOpener(t),
	}
	askpass, err := filepath.Abs("testdata/askpass")
	must(t, err)
	l.env = append([]string{
		"HOME=" + l.home, "NBFERRY_HOME=" + l.path(), "GORACE=" + os.Getenv("GORACE"),
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(l.home, "no-bus"),
		"SSH_ASKPASS=" + askpass, "SSH_ASKPASS_REQUIRE=force", "ANSWERS=" + l.answers,
	}, l.browser.Env...)
	t.Cleanup(func() {
		l.ok("quit")
		if crash := l.read("state/broker.stderr") + l.read("state/broker.stderr.old"); crash != "" {
			t.Errorf("the broker wrote to stderr:\n%s", crash)
		}
		if t.Failed() {
			t.Logf("the broker's log:\n%s", l.read("state/nbferry.log"))
		}
	})
	return l
}

func (l *laptop) add(name string, server *testbed.Endpoint, flags ...string) {
	l.ok(append([]string{"cluster", "add", name, l.user.Name + "@" + server.Addr(), "--host-key", server.Fingerprint}, flags...)...)
}

func (l *laptop) addWithKey(server *testbed.Endpoint) {
	l.add("uni", server, "--identity", l.user.KeyFile)
}

// quickEnvironments is for tests that are not about how a virtualenv is made.
func (l *laptop) quickEnvironments() *laptop {
	l.user.WriteFile(l.t, ".bash_profile", testbed.QuickVirtualenv)
	return l
}

func (l *laptop) addKeyring() *testbed.Bus {
	keyring := testbed.Keyring(l.t)
	l.env = append(l.env, keyring.Env...)
	return keyring
}

func (l *laptop) path(names ...string) string {
	return filepath.Join(l.home, "nbferry", filepath.Join(names...))
}

func (l *laptop) read(name string) string {
	text, _ := os.ReadFile(l.path(name))
	return string(text)
}

// answer sets the reply to one kind of question that testdata/askpass knows.
func (l *laptop) answer(kind, reply string) {
	must(l.t, os.WriteFile(filepath.Join(l.answers, kind), []byte(reply+"\n"), 0o600))
}

// wasAsked checks the kinds of question that were put since it was last called.
func (l *laptop) wasAsked(want ...string) {
	l.t.Helper()
	path := filepath.Join(l.answers, "asked")
	text, _ := os.ReadFile(path)
	must(l.t, os.RemoveAll(path))
	if got := strings.Fields(string(text)); !slices.Equal(got, want) {
		l.t.Fatalf("the questions were %q, want %q", got, want)
	}
}

var brokerStarted = regexp.MustCompile(`msg="broker started" pid=(\d+)`)

// brokers returns the process id of each broker that this laptop has had.
func (l *laptop) brokers() (pids []int) {
	for _, match := range brokerStarted.FindAllStringSubmatch(l.read("state/nbferry.log"), -1) {
		pid, _ := strconv.Atoi(match[1])
		pids = append(pids, pid)
	}
	return pids
}

// holdsNone fails the test if a file in the home folder has one of the secrets.
func (l *laptop) holdsNone(secrets ...string) {
	l.t.Helper()
	holds(l.t, l.read("state/nbferry.log"), "broker started")
	must(l.t, filepath.WalkDir(l.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var text []byte
			text, err = os.ReadFile(path)
			lacks(l.t, path+":\n"+string(text), secrets...)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

// A command is one run of the program.
type command struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(text)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (l *laptop) prepare(args ...string) *command {
	c := &command{t: l.t, cmd: exec.Command(l.program, args...), ended: make(chan struct{})}
	c.cmd.Env, c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = slices.Clone(l.env), l.home, &c.stdout, &c.stderr
	c.cmd.SysProcAttr, c.cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, l.waitDelay
	return c
}

func (c *command) begin() *command {
	must(c.t, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait()
		close(c.ended)
	}()
	c.t.Cleanup(func() {
		_ = c.cmd.Process.Kill()
		<-c.ended
		if c.t.Failed() || testing.Verbose() {
			c.t.Logf("%.100000s", c)
		}
	})
	return c
}

func (l *laptop) begin(args ...string) *command { return l.prepare(args...).begin() }

func (l *laptop) ok(args ...string) *command {
	l.t.Helper()
	return l.begin(args...).exits(0)
}

// killed is the exit code of a process that a signal ended.
const killed = -1

func (c *command) exits(code int) *command {
	c.t.Helper()
	select {
	case <-c.ended:
	// Building an environment takes longer than any other wait.
	case <-time.After(3 * testbed.Patience):
		c.t.Fatalf("%q does not end", c.cmd.Args[1:])
	}
	if got := c.cmd.ProcessState.ExitCode(); got != code {
		c.t.Fatalf("%q exited with %d, want %d", c.cmd.Args[1:], got, code)
	}
	return c
}

func (c *command) signal(s syscall.Signal) *command {
	must(c.t, c.cmd.Process.Signal(s))
	return c
}

func (c *command) String() string {
	return fmt.Sprintf("$ nbferry %s\n%s%s", strings.Join(c.cmd.Args[1:], " "), &c.stderr, &c.stdout)
}

// A session is what --json promises, spelled out here so that a renamed field fails a test.
type session struct {
	ID      string   `json:"id"`
	Cluster string   `json:"cluster"`
	State   string   `json:"state"`
	JobID   string   `json:"job_id"`
	Node    string   `json:"node"`
	URL     string   `json:"url"`
	Dir     string   `json:"dir"`
	GPUs    []string `json:"gpus"`
	Busy    bool     `json:"busy"`
	Ending  string   `json:"ending"`
	Problem struct {
		Code    string `json:"code"`
		Message string `json:"message"`
		Hint    string `json:"hint"`
		Detail  string `json:"detail"`
		Offers  []struct {
			Label  string            `json:"label"`
			Change map[string]string `json:"change"`
		} `json:"offers"`
	} `json:"problem"`
}

func decode[T any](c *command) (value T) {
	c.t.Helper()
	must(c.t, json.Unmarshal([]byte(c.stdout.String()), &value))
	return value
}

// beginStart asks for the Jupyter that costs least to run.
func (l *laptop) beginStart(flags ...string) *command {
	return l.begin(append([]string{"start", "--json", "--no-browser", "--module", "notebook/6"}, flags...)...)
}

func (l *laptop) start(flags ...string) session {
	l.t.Helper()
	return decode[session](l.beginStart(flags...).exits(0))
}

// runs returns the output of a batch job, which costs far less than a notebook and a kernel.
func (l *laptop) runs(args ...string) string {
	l.t.Helper()
	return l.ok(append([]string{"run", "--follow"}, args...)...).stdout.String()
}

func (l *laptop) open(id string) session {
	l.t.Helper()
	return decode[session](l.ok("open", id, "--json", "--no-browser"))
}

// list is for polling, so it leaves nothing in the test's log.
func (l *laptop) list(flags ...string) []session {
	l.t.Helper()
	c := l.prepare(append([]string{"list", "--json"}, flags...)...)
	if err := c.cmd.Run(); err != nil {
		l.t.Fatalf("%v: %v", c, err)
	}
	return decode[[]session](c)
}

// await waits until a session is in a state.
func (l *laptop) await(state string) session {
	l.t.Helper()
	var all []session
	var at int
	defer func() {
		if l.t.Failed() {
			l.t.Logf("the sessions were %+v", all)
		}
	}()
	testbed.Eventually(l.t, "the state "+state, func() bool {
		all = l.list()
		at = slices.IndexFunc(all, func(s session) bool { return s.State == state })
		return at >= 0
	})
	return all[at]
}

// hasJobs checks the user's whole queue.
func (l *laptop) hasJobs(want ...string) {
	l.t.Helper()
	var got []string
	for _, job := range l.user.Jobs(l.t) {
		// Such a job has ended, and the node is only tidying up.
		if job.State != "COMPLETING" {
			got = append(got, job.ID)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		l.t.Fatalf("the jobs are %q, want %q", got, want)
	}
}

// gate returns a line of shell that waits on the cluster until open is called.
func (l *laptop) gate() (line string, reached, open func()) {
	exists := func() bool {
		_, err := os.Stat(l.user.Path("at-gate"))
		return err == nil
	}
	return ": >~/at-gate; until [ -e ~/gate-open ]; do sleep 0.05; done",
		func() { testbed.Eventually(l.t, "the gate to be reached", exists) },
		func() { l.user.WriteFile(l.t, "gate-open", "") }
}

// setUpPrints returns what a line of shell prints in a notebook's job, which it stops before that has a Jupyter.
func (l *laptop) setUpPrints(line string, flags ...string) string {
	l.t.Helper()
	start := l.beginStart(append(flags, "--setup", "{ "+line+"; } >~/printing; mv ~/printing ~/printed; sleep 3000")...)
	var text []byte
	testbed.Eventually(l.t, "the set-up line", func() bool {
		var err error
		text, err = os.ReadFile(l.user.Path("printed"))
		return err == nil
	})
	must(l.t, os.Remove(l.user.Path("printed")))
	start.signal(syscall.SIGINT).exits(130)
	testbed.Eventually(l.t, "the job to go", func() bool { return len(l.user.Jobs(l.t)) == 0 })
	return strings.TrimSpace(string(text))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.4000s", part, text)
		}
	}
}
