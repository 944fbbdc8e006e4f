//go:build linux && !ci

package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

const pickAlias = "Pick a host from your SSH config, or type one below"

// knowCluster gives the laptop what a user of ssh has: an alias with a key, and the host's key.
func (l *laptop) knowCluster(server testbed.Endpoint, user *testbed.User) {
	l.t.Helper()
	folder := filepath.Join(l.home, ".ssh")
	config := fmt.Sprintf("Host campus\n HostName %s\n Port %d\n User %s\n IdentityFile %s\n", testbed.LoginName, server.Port, user.Name, user.KeyFile)
	check(l.t, errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(filepath.Join(folder, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(folder, "known_hosts"), []byte(server.KnownHosts()), 0o600)))
}

func (l *laptop) signInByAlias() {
	l.t.Helper()
	l.click(pickAlias)
	l.until("the list to open", func(view sight.View) bool { return !view.Has("Cluster address") })
	l.window.Key("Down", "Return")
	l.sees("<campus>")
	l.click("Sign in")
	l.sees("My notebook\ncampus\n[Start notebook]")
}

func TestSignInFailuresAreExplainedAndAnAliasNeedsNoTyping(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newLaptop(t, testbed.DesktopOptions{})
	l.knowCluster(site.Endpoint, user)
	l.launch()
	l.sees(pickAlias)
	l.shot("first-run-aliases")
	l.fill("Cluster address", "typo.cluster.test")
	l.fill("User name", user.Name)
	l.click("Sign in")
	l.sees("[Check connection]")
	l.shot("first-run-unknown-host")
	l.click("Check connection")
	l.sees("Something needs mending", "Skipped")
	l.shot("check-failed")
	l.click("Back")
	l.signInByAlias()

	l.underCluster("Check connection")
	l.sees("can start here")
	l.shot("check-passed")
	l.click("Copy report")
	l.click("Back")
	l.sees("[Add cluster]")
	l.click("Attach")
	l.sees("Attach a Jupyter on campus")
	l.window.Key("ctrl+v")
	l.sees("<nbferry: Connection to campus\n[OK] ", site.Fingerprint)
	if jobs := user.Jobs(t); len(jobs) > 0 {
		t.Errorf("the check left the jobs %v", jobs)
	}
	l.click("Back")
	l.click("Edit")
	l.click("Advanced")
	l.shot("cluster-edit")
	user.Run(t, "mkdir work")
	l.openChoices("Folder to submit from")
	l.click("work")
	l.sees(user.Home + "/work")
	l.click("Choose this folder")
	l.sees("Folder to submit from\n<~/work>")
}

func TestAMistypedUserNameAndAChangedHostKeyAreMendedWhereTheyAreReported(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user, server := site.NewUser(t, testbed.UserOptions{}), site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword})
	l := newLaptop(t, testbed.DesktopOptions{})
	l.command("cluster", "add", "campus", user.Name+"x@"+server.Addr(), "--host-key", "SHA256:"+strings.Repeat("A", 43))
	user.HoldJobs(t)
	l.launch()
	l.click("Start notebook")
	l.sees("someone may be posing as it")
	l.shot("row-host-key-changed")
	l.clickAfresh("Enter the new fingerprint")
	l.fill("Fingerprint", server.Fingerprint)
	l.click("Save and try again")

	l.answer("Password", user.Password)
	l.click("Change user name")
	l.fill("User name", user.Name)
	l.shot("user-name")
	l.click("Save and try again")
	l.sees("Signing in as " + user.Name + "@")
	l.answer("Password", user.Password)
	l.sees(queued)
	if jobs := user.Jobs(t); len(jobs) != 1 {
		t.Errorf("the jobs are %v, want one", jobs)
	}
	if n := strings.Count(server.Log(), "Failed keyboard-interactive"); n != 1 {
		t.Errorf("the server counted %d failed tries, want 1:\n%s", n, server.Log())
	}
}

// duoServer stands in for a site with Duo, which cannot run here. It refuses every answer.
func duoServer(t *testing.T, banner string) (address string, answers <-chan string) {
	t.Helper()
	const menu = "Duo two-factor login for ada\n\nEnter a passcode or select one of the following options:\n\n" +
		" 1. Duo Push to XXX-XXX-1234\n 2. Phone call to XXX-XXX-1234\n\nPasscode or option (1-2): "
	heard := make(chan string, 8)
	config := &ssh.ServerConfig{
		BannerCallback: func(ssh.ConnMetadata) string { return banner },
		KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			replies, err := ask("", "", []string{menu}, []bool{true})
			if err == nil {
				heard <- replies[0]
			}
			return nil, errors.New("denied")
		},
	}
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _, _, _ = ssh.NewServerConn(conn, config)
		}
	}()
	return listener.Addr().String(), heard
}

func TestDuoMenuIsInSightBelowALongBanner(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{})
	banner := strings.Repeat("*", 79) + "\n" + strings.Repeat("Use of this system is subject to the acceptable use policy.\n", 30) + strings.Repeat("*", 79)
	address, answers := duoServer(t, banner+"\n")
	l.launch()
	l.fill("Cluster address", "ada@"+address)
	l.click("Sign in")
	l.click("Trust and continue")
	l.sees(banner)
	l.until("the menu to be in sight", func(view sight.View) bool {
		push, found := view.Button("Duo Push to XXX-XXX-1234")
		return found && push.Scroll == 0
	})
	l.shot("prompt-duo")
	l.click("Phone call to XXX-XXX-1234")
	l.until("the server to hear the choice", func(sight.View) bool { return len(answers) > 0 })
	if got := <-answers; got != "2" {
		t.Errorf("the server was told %q, want 2", got)
	}
}
