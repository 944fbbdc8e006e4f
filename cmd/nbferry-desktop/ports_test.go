//go:build linux && !ci

package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func TestAServerOnTheNodesLoopbackIsFoundAndOpened(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	l.useModule("notebook/6")
	l.click("Start notebook")
	l.browsed(1)
	l.sees("[Open]")
	user.WriteFile(t, "board/index.html", "curves")
	var sessions []struct{ ID string }
	l.commandJSON(&sessions, "list")
	testbed.Jupyter(t, l.command("open", sessions[0].ID, "--no-browser")).Kernel().Run(`import os; os.system("setsid /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory board 6016 >/dev/null 2>&1 &")`)
	l.sees("http.server is running on port 6016.")
	l.shot("ports-row")
	l.choose("Ports (1)")
	l.sees("Only your account can use", "Running on port 6016.")
	l.shot("ports-tab")
	l.click("Open")
	page := l.browsed(2)
	l.sees("A program answers on port 6016")
	l.shot("ports-opened")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, page, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); !strings.Contains(string(text), "curves") {
		t.Errorf("the page is %q, %v", text, err)
	}

	l.click("Back")
	l.underCluster("Proxy")
	l.sees("Only your account can use")
	l.shot("proxy-dialog")
	l.click("Switch on")
	l.sees("SOCKS5", "127.0.0.1:", "[Switch off]")
	l.shot("proxy-on")
}
