//go:build linux && wine

package main

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// newWindowsLaptop runs the Windows build under Wine, with the folders that it has by default.
func newWindowsLaptop(t *testing.T, user *testbed.User) (*laptop, *testbed.Wine) {
	screen := testbed.Desktop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	wine := screen.Wine()
	l := &laptop{t: t, user: user, program: wine.Program("nbferry.exe"), home: wine.Home, browser: screen.Opener, waitDelay: time.Second}
	l.env = append(screen.Env, "BROWSER=")
	t.Cleanup(func() {
		l.ok("quit")
		state := filepath.Join(l.home, "AppData", "Local", "nbferry")
		crash, err := os.ReadFile(filepath.Join(state, "broker.stderr"))
		require.NoError(t, err)
		require.Empty(t, string(crash))
		if log, _ := os.ReadFile(filepath.Join(state, "nbferry.log")); t.Failed() {
			t.Logf("the broker's log:\n%s", log)
		}
	})
	return l, wine
}

func TestWindowsMainJob(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	l, wine := newWindowsLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	project := filepath.Join(l.home, "Documents", "thèse 1")
	must(t, os.MkdirAll(filepath.Join(project, "données"), 0o700))
	must(t, os.WriteFile(filepath.Join(project, "données", "n.txt"), []byte("42"), 0o600))
	l.ok("cluster", "add", "uni", l.user.Name+"@"+site.Addr())

	// This is the command that starts the broker.
	term := l.onTerminal("start", "--json", "--module", "notebook/6", "--project", wine.Path(project)).
		shows(site.Fingerprint).shows("[fingerprint])?").press("yes" + enter).
		shows("password:").press(l.user.Password + enter).shows("[y/N]").press("y" + enter)
	s := decode[session](term.exits(0))
	lacks(t, term.String(), l.user.Password)
	equal(t, "saved passwords", wine.Credentials(), 1)
	l.hasJobs(s.JobID)

	testbed.Eventually(t, "the browser to be opened", func() bool { return len(l.browser.URLs()) == 1 })
	tab := wine.Browser().Open(l.browser.URLs()[0])
	tab.OpenNotebook("first.ipynb")
	equal(t, "the cell", tab.RunCell(`n = open("données/n.txt").read(); open("out.txt", "w").write(n); open("CON", "w").close(); print(n)`), "42")
	tab.Save()
	tab.Close()

	l.onTerminal("shell", s.ID).shows(s.ID).press("echo $SLURM_JOB_ID-é >~/from-shell; exit 7" + enter).exits(7)
	equal(t, "what was typed in a shell", l.user.Run(t, "cat from-shell"), s.JobID+"-é")

	// Linux's ssh stands in for Windows's own, so the block gets Linux's names for the program and the host key's file.
	u := l.sshTo(s.ID)
	block, err := os.ReadFile(u.config)
	must(t, err)
	block = regexp.MustCompile(`ProxyCommand .*nbferry\.exe"? `).ReplaceAll(block, []byte("ProxyCommand "+l.program+" "))
	must(t, os.WriteFile(u.config, []byte(strings.Replace(string(block), `File "C:/users/Zoé Lefèvre`, `File "`+l.home, 1)), 0o600))
	data := bytes.Repeat([]byte("\r\n\n\x1a\x00\x03\xff"), 200_000)
	echo := u.prepare("ssh", u.alias, "echo $SLURM_JOB_ID; cat")
	echo.cmd.Stdin = bytes.NewReader(data)
	require.True(t, echo.begin().exits(0).stdout.String() == s.JobID+"\n"+string(data), "ssh changed what it carried")

	// To Wine, this test is not a program of the user's.
	reply, err := http.Get(s.URL)
	must(t, err)
	must(t, reply.Body.Close())
	equal(t, "the answer to a stranger", reply.StatusCode, http.StatusForbidden)

	// With no terminal, only the saved password can sign in again.
	l.ok("quit")
	equal(t, "the link", l.open(s.ID).URL, s.URL)
	l.ok("cp", wine.Path(project)+`\données\n.txt`, "uni:copy.txt")
	l.ok("cp", "uni:copy.txt", `Documents\back.txt`)
	holds(t, l.begin("sync", s.ID).exits(1).String(), "CON")
	l.ok("stop", s.ID)
	l.hasJobs()
	for _, path := range []string{filepath.Join(project, "out.txt"), filepath.Join(l.home, "Documents", "back.txt")} {
		text, err := os.ReadFile(path)
		must(t, err)
		equal(t, path, string(text), "42")
	}
	entries, err := os.ReadDir(project)
	must(t, err)
	for _, entry := range entries {
		require.False(t, strings.EqualFold(entry.Name(), "CON"))
	}
}
