//go:build linux

package main

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

// killBroker also checks what a command that was waiting on it says.
func (l *laptop) killBroker(waiting *command) {
	l.t.Helper()
	brokers := l.brokers()
	must(l.t, syscall.Kill(brokers[len(brokers)-1], syscall.SIGKILL))
	holds(l.t, waiting.exits(1).stderr.String(), "background process has ended")
}

// comesBack checks that the next broker brings s to ready, as the user's only job.
func (l *laptop) comesBack(s session) session {
	l.t.Helper()
	back := l.open(s.ID)
	if s.JobID != "" {
		equal(l.t, "the job", back.JobID, s.JobID)
	}
	testbed.Jupyter(l.t, back.URL).Kernels()
	equal(l.t, "jobs ever submitted", l.user.Run(l.t, "squeue -h --me -t all -o %i"), back.JobID)
	equal(l.t, "sessions", len(l.list()), 1)
	equal(l.t, "brokers", len(l.brokers()), 2)
	l.ok("stop", s.ID)
	l.hasJobs()
	return back
}

var crashes = map[string]func(*testing.T){
	"submitting": func(t *testing.T) {
		l := newStudent(t)
		wait, reached, open := l.gate()
		l.user.WriteFile(t, "bin/salloc", "#!/bin/bash\n"+wait+"\nexec "+l.user.Run(t, "type -P salloc")+` "$@"`)
		l.user.WriteFile(t, ".bash_profile", "PATH=~/bin:$PATH")
		start := l.beginStart()
		reached()
		s := l.await("submitting")
		l.killBroker(start)
		// The next broker finds no job yet, and still must not submit another.
		l.list("--cluster", "uni")
		open()
		l.comesBack(s)
	},
	"queued": func(t *testing.T) {
		l := newStudent(t)
		release := l.user.HoldJobs(t)
		start := l.beginStart()
		s := l.await("queued")
		l.killBroker(start)
		l.await("queued")
		release()
		l.comesBack(s)
	},
	"starting": func(t *testing.T) {
		l := newStudent(t)
		wait, _, open := l.gate()
		start := l.beginStart("--setup", wait)
		s := l.await("starting")
		l.killBroker(start)
		open()
		l.comesBack(s)
	},
	"ready": func(t *testing.T) {
		l := newStudent(t)
		s := l.start()
		kernel := testbed.Jupyter(t, s.URL).Kernel()
		kernel.Run("answer = 42")
		follow := l.begin("logs", "--follow", s.ID)
		testbed.Eventually(t, "the output", func() bool { return follow.stdout.String() != "" })
		l.killBroker(follow)
		l.await("ready")
		equal(t, "the variable", kernel.Run("answer"), "42")
		equal(t, "the link", l.comesBack(s).URL, s.URL)
	},
	"stopping": func(t *testing.T) {
		site := testbed.Cluster(t)
		t.Parallel()
		sshd := site.NewSSHD(t, testbed.SSHDOptions{})
		l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
		l.addWithKey(&sshd.Endpoint)
		s := l.start()
		sshd.Drop()
		stop := l.begin("stop", s.ID)
		testbed.Eventually(t, "the wish to stop", func() bool { return strings.Contains(l.ok("list", "--json").stdout.String(), "stop_wanted") })
		l.killBroker(stop)
		// This ends the connection that still has the stop in its buffer.
		sshd.Restart()
		sshd.Restore()
		l.hasJobs(s.JobID)
		equal(t, "the ending", l.await("ended").Ending, "stopped")
		l.hasJobs()
	},
}

// TestTheBrokerIsKilled tries two of the states, which NBFERRY_TEST_SEED picks, or all of them.
func TestTheBrokerIsKilled(t *testing.T) {
	testbed.Cluster(t)
	t.Parallel()
	states := slices.Sorted(maps.Keys(crashes))
	if !testbed.All() {
		rand.New(rand.NewPCG(testbed.Seed(), 0)).Shuffle(len(states), func(i, j int) { states[i], states[j] = states[j], states[i] })
		states = states[:2]
	}
	for _, state := range states {
		t.Run(state, crashes[state])
	}
}
