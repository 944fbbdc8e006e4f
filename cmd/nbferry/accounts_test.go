//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

// An account is an ordinary user of the laptop. The tests themselves run as root, whom every port lets in.
type account struct {
	t   *testing.T
	uid int
}

// newAccount gives a cluster's user an account on the laptop too, whose /etc is the test cluster's own copy.
func newAccount(t *testing.T, user *testbed.User, home string) account {
	passwd, err := os.OpenFile("/etc/passwd", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer passwd.Close()
	_, err = fmt.Fprintf(passwd, "%s:x:%d:100::%s:/bin/sh\n", user.Name, user.UID, home)
	must(t, err)
	return account{t, user.UID}
}

// run returns all that a command prints, whether or not it fails.
func (a account) run(program string, args ...string) string {
	cmd := exec.CommandContext(a.t.Context(), program, args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a.uid), Gid: 100}}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		a.t.Fatal(err)
	}
	return string(out)
}

func (a account) curl(args ...string) string {
	return a.run("curl", append([]string{"--silent", "--show-error", "--include", "--max-time", "180"}, args...)...)
}

// newSharedLaptop has nbferry run as an ordinary account, with the loosest umask, in a home that others may look into.
func newSharedLaptop(t *testing.T) (l *laptop, owner, stranger account) {
	site := testbed.Cluster(t)
	t.Parallel()
	l = newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	owner, stranger = newAccount(t, l.user, l.home), newAccount(t, site.NewUser(t, testbed.UserOptions{}), "/")
	// The checkout may be in a closed home, so the program is copied. A child writes it, lest it be "text file busy".
	tools := t.TempDir()
	out, err := exec.Command("sh", "-ec", `cd "$1"; cp "$2" nbferry; cp "$3" key
		printf '#!/bin/sh\numask 0\nexec setpriv --reuid %s --regid 100 --clear-groups "%s/nbferry" "$@"\n' "$4" "$PWD" >as-owner
		printf '#!/bin/sh\necho "$1" >"%s/link.new" && mv "%s/link.new" "%s/link"\n' "$PWD" "$PWD" "$PWD" >browser
		chmod 755 .. . nbferry as-owner browser "$5"; chown -R "$4" . "$5"`,
		"sh", tools, l.program, l.user.KeyFile, fmt.Sprint(owner.uid), l.home).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l.program = filepath.Join(tools, "as-owner")
	l.env = append(l.env, "BROWSER="+filepath.Join(tools, "browser"), "NBFERRY_HOME=")
	// Without NBFERRY_HOME the files go to their usual places. This link is where the laptop looks for the log.
	must(t, os.Mkdir(l.path(), 0o700))
	must(t, os.Symlink(filepath.Join(l.home, ".local/state/nbferry"), l.path("state")))
	l.add("uni", &site.Endpoint, "--identity", filepath.Join(tools, "key"))
	return l, owner, stranger
}

func TestASecondAccountGetsNothingFromAnyPortOrFile(t *testing.T) {
	l, owner, stranger := newSharedLaptop(t)
	isRefused := func(answer string) {
		t.Helper()
		equal(t, "the answer to a stranger", answer, "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n"+
			"Connection: close\r\nContent-Length: 137\r\n\r\n"+
			"This address belongs to another user of this computer. If it is yours, open it in a browser that runs under the same account as nbferry.\n")
	}
	s := l.start()
	address, err := url.Parse(s.URL)
	must(t, err)
	token := address.Query().Get("token")

	// The session's port, even with the token.
	status := "http://" + address.Host + "/api/status?token=" + token
	isRefused(stranger.curl(status))
	holds(t, owner.curl(status), "200 OK", "kernels")

	// The single-use link, which the stranger does not use up.
	l.ok("open", s.ID)
	var link string
	testbed.Eventually(t, "the browser's link", func() bool {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(l.program), "link"))
		link = strings.TrimSpace(string(text))
		return err == nil
	})
	isRefused(stranger.curl(link))
	holds(t, owner.curl(link), "302 Found", token)
	lacks(t, owner.curl(link), token)

	// A forward and the proxy, to a server that logs each request before it answers.
	port := l.user.On(t, testbed.C1, `mkdir site; echo "on the node" >site/owner
		setsid /usr/bin/python3 -um http.server --directory site 0 >site.log 2>&1 </dev/null &
		until grep -soP 'port \K\d+' site.log; do sleep 0.05; done`)
	forward := strings.TrimSpace(l.ok("forward", s.ID, port).stdout.String())
	proxy := strings.TrimSpace(l.ok("proxy", "uni").stdout.String())
	inside := "http://c1.cluster.test:" + port + "/"
	isRefused(stranger.curl(forward + "stranger"))
	holds(t, stranger.curl("--proxy", proxy, inside+"stranger"), "curl: (97)")
	holds(t, owner.curl(forward+"owner"), "on the node")
	holds(t, owner.curl("--proxy", proxy, inside+"owner"), "on the node")
	requests := l.user.Run(t, "cat site.log")
	equal(t, "the owner's requests", strings.Count(requests, "GET /owner"), 2)
	lacks(t, requests, "stranger")

	// No port of the broker's has been left out.
	var ports int
	for line := range strings.Lines(owner.run("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp", "--extended")) {
		if strings.Contains(line, fmt.Sprintf(" uid:%d ", owner.uid)) {
			ports++
			isRefused(stranger.curl("http://" + strings.Fields(line)[4]))
		}
	}
	equal(t, "the broker's ports", ports, 4)

	// Each file and folder is closed in itself, and not only by the one above it.
	var made []string
	must(t, filepath.WalkDir(l.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == l.home || entry.Type() == fs.ModeSymlink {
			return err
		}
		// A file that is being replaced may have gone.
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		made = append(made, path)
		return nil
	}))
	const usable = `for path; do if [ -r "$path" ] || [ -w "$path" ] || [ -x "$path" ]; then echo "$path"; fi; done`
	probe := append([]string{"-c", usable, "sh", l.home}, made...)
	holds(t, owner.run("sh", probe...), "config.toml", "/sessions.", "nbferry.log", "broker.sock", "broker.lock")
	equal(t, "what the stranger can open", stranger.run("sh", probe...), l.home+"\n")
}
