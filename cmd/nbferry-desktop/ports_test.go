//go:build linux && !ci

package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func TestThePortsButtonReachesAServerOnTheNodesLoopback(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	l.useModule("notebook/6")
	l.click("Start notebook")
	l.browsed(1)
	l.sees("[Open]")
	l.choose("Ports")
	l.sees("Only your account can use")
	l.shot("ports-dialog")
	l.click("TensorBoard (6006)")
	l.sees("Nothing listens on port 6006")
	l.shot("ports-tab")
	user.On(t, testbed.C1, "mkdir board; echo curves >board/index.html; setsid /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory board 6006 &>/dev/null </dev/null &")
	l.sees("A program answers on port 6006")
	var sessions []struct{ Forwards []struct{ URL string } }
	l.commandJSON(&sessions, "list")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, sessions[0].Forwards[0].URL, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if page, err := io.ReadAll(response.Body); !strings.Contains(string(page), "curves") {
		t.Errorf("the page is %q, %v", page, err)
	}

	l.click("Back")
	l.underCluster("Proxy")
	l.sees("Only your account can use")
	l.shot("proxy-dialog")
	l.click("Switch on")
	l.sees("SOCKS5", "127.0.0.1:", "[Switch off]")
	l.shot("proxy-on")
}
