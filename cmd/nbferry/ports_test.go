//go:build linux

package main

import (
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"nbferry/testdata/testbed"
)

// readsOtherPorts checks forward and proxy, with a session on c1.
func (l *laptop) readsOtherPorts(id string) {
	t := l.t
	const private = "Only your account can use"
	curl := func(args ...string) string {
		out, _ := exec.CommandContext(t.Context(), "curl", append([]string{"-sS", "--noproxy", "", "--max-time", "180"}, args...)...).CombinedOutput()
		return string(out)
	}
	serve := func(host string) (port string) {
		return l.user.On(t, testbed.C1, fmt.Sprintf(`mkdir %[1]s; echo "on %[1]s" >%[1]s/index.html
			setsid /usr/bin/python3 -um http.server --bind %[1]s --directory %[1]s 0 >%[1]s.log 2>&1 </dev/null &
			until grep -soP 'port \K\d+' %[1]s.log; do sleep 0.05; done`, host))
	}

	proxy := l.ok("proxy", "uni")
	holds(t, proxy.stderr.String(), private)
	address := strings.TrimSpace(proxy.stdout.String())
	equal(t, "a node's page by its internal name", curl("--proxy", address, "http://c1.cluster.test:"+serve("c1")), "on c1\n")

	port := serve("127.0.0.1")
	l.findsAPort(id)
	for _, bad := range []string{"0", "65536", "web", "80.5", ""} {
		holds(t, l.begin("forward", id, bad).exits(2).stderr.String(), "from 1 to 65535")
		l.begin("proxy", "uni", "--port", bad).exits(2)
	}
	forward := l.ok("forward", id, port)
	holds(t, forward.stderr.String(), private)
	link := strings.TrimSpace(forward.stdout.String())
	equal(t, "a page on the node's loopback", curl(link), "on 127.0.0.1\n")
	again := decode[struct{ URL, State string }](l.ok("forward", id, port, "--json"))
	equal(t, "the same forward as JSON", again.URL+" "+again.State, link+" listening")
	holds(t, l.ok("list").stderr.String(), link, address)

	// The node's sshd is root's.
	refused := l.ok("forward", id, "22", "--json")
	holds(t, refused.stdout.String(), `"state":"not-yours"`, "belongs to another user")
	l.ok("forward", id, "22", "--stop")

	for _, want := range []string{"true", "false"} {
		holds(t, l.ok("forward", id, port, "--stop", "--json").stdout.String(), `"was_open":`+want)
		holds(t, l.ok("proxy", "uni", "--stop", "--json").stdout.String(), `"was_open":`+want)
	}
	holds(t, curl(link), "Failed to connect")
	was, err := url.Parse(address)
	must(t, err)
	holds(t, curl("http://"+was.Host), "Failed to connect")
}

// findsAPort leaves servers running from the shell and from ssh. The user's others on that node are not the job's.
func (l *laptop) findsAPort(id string) {
	t := l.t
	holds(t, l.ok("forward", id).stderr.String(), "No program's port has been found")
	holds(t, l.begin("forward", id, "--open").exits(2).stderr.String(), "Give the port too")
	const daemon = "setsid python3 -m http.server 0 &>/dev/null </dev/null & echo $! >>pids"
	l.piped(daemon, "shell", id).exits(0)
	type found struct {
		Port int
		Name string
	}
	var ports []found
	awaitPorts := func(count int) {
		testbed.Eventually(t, "the list of ports", func() bool {
			ports = decode[[]found](l.ok("forward", id, "--json"))
			return len(ports) == count
		})
	}
	awaitPorts(1)
	port := fmt.Sprint(ports[0].Port)
	equal(t, "the session's ports", fmt.Sprint(decode[[]struct{ Ports []found }](l.ok("list", "--json"))[0].Ports), "[{"+port+" http.server}]")
	holds(t, l.ok("list").stderr.String(), "http.server is on port "+port)
	holds(t, l.completions("forward", id), port)
	link := strings.TrimSpace(l.ok("forward", id, port, "--open").stdout.String())
	testbed.Eventually(t, "the browser to get the address", func() bool { return slices.Contains(l.browser.URLs(), link) })
	holds(t, l.ok("forward", id).stdout.String(), port, "http.server", link)
	l.ok("forward", id, port, "--stop")
	ssh := l.sshTo(id)
	ssh.ok("ssh", ssh.alias, daemon)
	awaitPorts(2)
	l.user.On(t, testbed.C1, "kill $(cat pids)")
	awaitPorts(0)
}
