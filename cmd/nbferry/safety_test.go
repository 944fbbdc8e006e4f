//go:build linux

package main

import (
	"context"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// watchArguments collects the command lines of the laptop's and the cluster's
// processes, which share one /proc here, until the function it returns is called.
func watchArguments(t *testing.T) (finish func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	seen := map[string]bool{}
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				line, _ := os.ReadFile(path)
				seen[strings.ReplaceAll(string(line), "\x00", " ")] = true
			}
		}
	})
	return func() string {
		cancel()
		watching.Wait()
		return strings.Join(slices.Collect(maps.Keys(seen)), "\n")
	}
}

func TestNoPasswordOrTokenShows(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	l.addKeyring()
	l.add("uni", &site.Endpoint)
	l.answer("password", l.user.Password)
	l.answer("remember", "remember")

	arguments := watchArguments(t)
	start := l.ok("start", "--module", "notebook/6")
	link := strings.TrimSpace(start.stdout.String())
	token := testbed.Jupyter(t, link).Token
	if len(token) < 32 {
		t.Fatalf("the link is %q", link)
	}
	s := l.list()[0]
	logs := l.ok("logs", s.ID).String()
	holds(t, logs, "token=")
	shown := []string{start.stderr.String(), logs, l.user.Run(t, "scontrol show job "+s.JobID)}
	for _, args := range [][]string{{"list"}, {"list", "--json"}, {"logs", s.ID, "--json"}, {"doctor"}, {"secret", "list"}} {
		shown = append(shown, l.ok(args...).String())
	}

	// The browser gets a link without the token, which works once.
	testbed.Eventually(t, "the browser", func() bool { return len(l.browser.URLs()) == 1 })
	once := l.browser.URLs()[0]
	equal(t, "where the browser is sent", redirect(t, once), link)
	shown = append(shown, once, redirect(t, once))

	l.holdsNone(token, l.user.Password)
	shown = append(shown, l.ok("stop", s.ID, "--json").String())
	processes := arguments()
	holds(t, processes, "nbferry broker", "supervisor.py")
	lacks(t, strings.Join(append(shown, processes), "\n"), token, l.user.Password)
	l.ok("quit")
	l.holdsNone(token, l.user.Password)
}

func redirect(t *testing.T, link string) string {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Get(link)
	if err != nil {
		return ""
	}
	must(t, reply.Body.Close())
	return reply.Header.Get("Location")
}

func TestWhatIsTypedStaysData(t *testing.T) {
	l := newStudent(t)
	// Run as shell in any quoting, this would make a file in the home folder.
	const odd = `a'"$(cd;>ran)` + "`cd;>ran`" + `;>ran;'$(cd;>ran)'é\%j`
	l.user.WriteFile(t, "my "+odd+"/notes.txt", "")
	l.ok("profile", "save", odd, "--dir", "~/my "+odd, "--scheduler-arg", "--comment="+odd, "--account", odd,
		"--setup", "export GREETING=$(echo set-up is shell)")
	s := l.start(odd)
	equal(t, "the folder", s.Dir, l.user.Home+"/my "+odd)
	equal(t, "the kernel's view", testbed.Jupyter(t, s.URL).Kernel().Run(`import os; print(os.listdir(), os.environ["GREETING"])`),
		"['notes.txt'] set-up is shell")
	holds(t, l.user.Run(t, "scontrol show job "+s.JobID), "Comment="+odd, "Account="+odd)
	l.ok("stop", s.ID)

	flags := []string{"--module", "--partition", "--dir", "--venv"}
	if testbed.All() {
		flags = append(flags, "--package", "--conda", "--constraint", "--gres", "--reservation")
	}
	for _, flag := range flags {
		l.beginStart(flag, odd).exits(1)
	}
	// Lmod hands a name that it does not know to a shell of its own.
	l.beginStart("--module", "a$(cd;>ran)'$(cd;>ran)'").exits(1)
	l.hasJobs()
	for _, home := range []string{l.user.Path(""), l.home} {
		must(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == "ran" {
				t.Errorf("something made %s", path)
			}
			return nil
		}))
	}
}

func TestAnotherLocalUserCannotUseTheControlSocket(t *testing.T) {
	testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, nil)
	// As in many homes, others may look into the folders above nbferry's own.
	must(t, os.Mkdir(l.path(), 0o755))
	for _, dir := range []string{filepath.Dir(l.home), l.home, l.path()} {
		must(t, os.Chmod(dir, 0o755))
	}
	l.ok("list")
	const hello = `import socket
s = socket.socket(socket.AF_UNIX)
s.connect("state/broker.sock")
s.sendall(b'{"request":{"version":1,"method":"hello"}}\n')
print(s.recv(1000))`
	greetAs := func(uid uint32) string {
		cmd := exec.Command("/usr/bin/python3", "-c", hello)
		cmd.Dir, cmd.SysProcAttr = l.path(), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	const nobody = 65534
	holds(t, greetAs(uint32(os.Geteuid())), "instance")
	holds(t, greetAs(nobody), "Permission denied")

	// It holds even after a careless chmod.
	must(t, os.Chmod(l.path("state"), 0o755))
	must(t, os.Chmod(l.path("state", "broker.sock"), 0o666))
	lacks(t, greetAs(nobody), "instance", "Permission denied")
	holds(t, l.read("state/nbferry.log"), "refused a client", "user 65534")
}
