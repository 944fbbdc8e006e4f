//go:build linux

package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"nbferry/testdata/testbed"
)

// A terminal is a command at which a person sits. The screen has its stderr and its prompts.
type terminal struct {
	*command
	keys *os.File
	seen int
}

func (l *laptop) onTerminal(args ...string) *terminal {
	keys, tty, err := pty.Open()
	must(l.t, err)
	defer tty.Close()
	must(l.t, pty.Setsize(keys, &pty.Winsize{Rows: 40, Cols: 200}))
	c := l.prepare(args...)
	c.cmd.Env = append(c.cmd.Env, "SSH_ASKPASS_REQUIRE=")
	c.cmd.Stdin, c.cmd.Stderr, c.cmd.SysProcAttr.Setctty = tty, tty, true
	l.t.Cleanup(func() { _ = keys.Close() })
	go func() { _, _ = io.Copy(&c.stderr, keys) }()
	return &terminal{command: c.begin(), keys: keys}
}

// shows waits for text that comes after all that was waited for before.
func (term *terminal) shows(text string) *terminal {
	term.t.Helper()
	testbed.Eventually(term.t, "the terminal to show "+text, func() bool {
		at := strings.Index(term.stderr.String()[term.seen:], text)
		if at >= 0 {
			term.seen += at + len(text)
		}
		return at >= 0
	})
	return term
}

const (
	enter = "\r"
	ctrlC = "\x03"
)

func (term *terminal) press(keys string) *terminal {
	_, err := term.keys.WriteString(keys)
	must(term.t, err)
	return term
}

func TestAFirstSignInOnATerminal(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	sshd := site.NewSSHD(t, testbed.SSHDOptions{Config: []string{"Banner {dir}/banner"}, Files: map[string]string{"banner": "Down on Friday.\n"}})
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	keyring := l.addKeyring()
	l.ok("cluster", "add", "uni", l.user.Name+"@"+sshd.Addr())

	l.onTerminal("list", "--cluster", "uni").shows(sshd.Fingerprint).shows("[fingerprint])? ").press("no" + enter).exits(1)

	// Ctrl-C at a prompt sends no password, and leaves no session that is still trying.
	l.onTerminal("start").shows("[fingerprint])? ").press("y" + enter).shows("Please type yes").press("yes" + enter).
		shows("Down on Friday.").shows("password: ").press("half" + ctrlC).exits(130)
	l.await("ended")
	lacks(t, sshd.Log(), "Failed password")

	// A stray Enter is not sent either.
	term := l.onTerminal("list", "--cluster", "uni").shows("password: ").press(enter).
		shows("password: ").press("mistyped" + enter).shows("[y/N]").press("y" + enter).
		shows("That was not accepted.").shows("password: ").press(l.user.Password + enter).shows("[y/N]").press("y" + enter)
	lacks(t, term.exits(0).String(), "mistyped", "("+l.user.Name, l.user.Password, "[fingerprint]")
	equal(t, "failed tries", strings.Count(sshd.Log(), "Failed password"), 1)
	remembers(t, keyring, l.user.Password)
	l.wasAsked()
}

func TestWithNobodyToAskAPromptIsAnError(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	l.add("uni", &site.Endpoint)
	l.answer("password", l.user.Password)
	l.env = append(l.env, "SSH_ASKPASS_REQUIRE=never")
	equal(t, "the problem", decode[session](l.beginStart().exits(1)).Problem.Code, "cannot-ask")
	l.wasAsked()
	l.await("ended")
}
