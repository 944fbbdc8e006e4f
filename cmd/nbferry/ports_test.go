//go:build linux

package main

import (
	"fmt"
	"net/url"
	"os/exec"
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
