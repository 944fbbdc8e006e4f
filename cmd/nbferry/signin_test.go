//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func remembers(t *testing.T, keyring *testbed.Bus, want ...string) {
	t.Helper()
	var got []string
	for _, secret := range keyring.Secrets() {
		got = append(got, secret.Value)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the keyring holds %q, want %q", got, want)
	}
}

func TestTwoStartsAtOnceAListAndAStopShareOneBrokerAndOneSignIn(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	sshd := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode})
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{TOTP: true}))
	keyring := l.addKeyring()
	l.add("uni", &sshd.Endpoint)
	l.answer("password", l.user.Password)
	l.answer("remember", "remember")
	l.answer("code", l.user.Code())

	starts := []*command{l.beginStart(), l.beginStart("--time", "20min")}
	first, second := decode[session](starts[0].exits(0)), decode[session](starts[1].exits(0))
	l.hasJobs(first.JobID, second.JobID)
	equal(t, "the default time", l.user.Run(t, "squeue -h -o %l -j "+first.JobID), "1:00:00")
	equal(t, "sessions listed", len(l.list("--cluster", "uni")), 2)
	l.ok("stop", first.ID)
	l.hasJobs(second.JobID)
	testbed.Jupyter(t, second.URL).Kernels()

	equal(t, "brokers", len(l.brokers()), 1)
	equal(t, "connections", strings.Count(sshd.Log(), "Connection from"), 1)
	equal(t, "sign-ins", strings.Count(sshd.Log(), "Accepted "), 1)
	l.wasAsked("password", "remember", "code")
	remembers(t, keyring, l.user.Password)

	// A new broker does not dial by itself where a second factor is needed.
	l.ok("quit")
	l.await("needs-sign-in")
	holds(t, l.ok("list").String(), "nbferry list --cluster uni")
	equal(t, "connections", strings.Count(sshd.Log(), "Connection from"), 1)

	// A stop that could not sign in is delivered by the next one.
	l.env = append(l.env, "SSH_ASKPASS_REQUIRE=never")
	holds(t, l.begin("stop", second.ID).exits(1).String(), "may still be running")
	holds(t, l.ok("list").String(), "Still running: sign in to stop it")
	l.hasJobs(second.JobID)
	l.env = append(l.env, "SSH_ASKPASS_REQUIRE=force")
	l.answer("code", l.user.Code())
	l.list("--cluster", "uni")
	testbed.Eventually(t, "the job to end", func() bool { return len(l.user.Jobs(t)) == 0 })
	l.wasAsked("code")
}

func TestASavedPasswordIsTriedOnceAndGoesWithItsCluster(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	sshd := site.NewSSHD(t, testbed.SSHDOptions{})
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	keyring := l.addKeyring()
	l.add("uni", &sshd.Endpoint)
	signInAfresh := func() *command {
		l.ok("quit")
		return l.begin("list", "--cluster", "uni")
	}
	old := l.user.Password
	l.answer("password", old)
	signInAfresh().exits(0)
	l.wasAsked("password", "remember")
	remembers(t, keyring)

	l.answer("remember", "remember")
	signInAfresh().exits(0)
	l.wasAsked("password", "remember")
	signInAfresh().exits(0)
	l.wasAsked()

	// The refused password is not sent again, by this broker or the next.
	l.user.SetPassword(t, "changed on the server")
	l.env = append(l.env, "SSH_ASKPASS_REQUIRE=never")
	signInAfresh().exits(1)
	l.begin("list", "--cluster", "uni").exits(1)
	l.env = append(l.env, "SSH_ASKPASS_REQUIRE=force")
	l.answer("password", l.user.Password)
	signInAfresh().exits(0)
	l.wasAsked("password", "remember")
	equal(t, "failed tries", strings.Count(sshd.Log(), "Failed password"), 1)
	remembers(t, keyring, l.user.Password)

	name := fmt.Sprintf("password:%s@%s", l.user.Name, sshd.Addr())
	equal(t, "the secrets", l.ok("secret", "list").stdout.String(), "NAME\n"+name+"\n")
	l.ok("secret", "forget", name)
	remembers(t, keyring)
	signInAfresh().exits(0)
	l.wasAsked("password", "remember")

	l.add("twin", &sshd.Endpoint)
	l.ok("cluster", "remove", "uni")
	remembers(t, keyring, l.user.Password)
	l.ok("cluster", "remove", "twin")
	remembers(t, keyring)
	l.holdsNone(old, l.user.Password)
}

func TestWithNoKeyringItSaysSoAndAsksEachTime(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	l.add("uni", &site.Endpoint)
	l.answer("password", l.user.Password)
	l.answer("remember", "remember")
	for range 2 {
		holds(t, l.ok("list", "--cluster", "uni").stderr.String(), "no keyring")
		l.wasAsked("password")
		l.ok("quit")
	}
	l.holdsNone(l.user.Password)
}

func TestDoctorNamesWhatFailsAndHoldsNoSecret(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	sshd := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode})
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{TOTP: true}))
	l.addKeyring()
	l.add("uni", &sshd.Endpoint)
	code := l.user.Code()
	l.answer("password", l.user.Password)
	l.answer("remember", "remember")
	l.answer("code", code)

	report := l.ok("doctor").String()
	holds(t, report, "Cluster uni", sshd.Fingerprint)
	lacks(t, report, "FAILED", "skipped")
	lacks(t, report+l.ok("doctor", "uni", "--json").String(), l.user.Password, code)

	closed := site.NewSSHD(t, testbed.SSHDOptions{Config: []string{"AllowTcpForwarding no"}})
	l.add("closed", &closed.Endpoint, "--identity", l.user.KeyFile)
	type step struct {
		Name, Outcome string
		Problem       struct{ Hint string }
	}
	found := decode[struct{ Clusters []struct{ Steps []step } }](l.begin("doctor", "closed", "--json").exits(1))
	failed := slices.DeleteFunc(found.Clusters[0].Steps, func(s step) bool { return s.Outcome != "failed" })
	if len(failed) != 1 || failed[0].Name != "forwarding" || failed[0].Problem.Hint == "" {
		t.Errorf("what failed: %+v", failed)
	}
}
