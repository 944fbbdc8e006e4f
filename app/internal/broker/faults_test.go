package broker

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

const atGate = "touch ~/waiting; until [ -e ~/gate ]; do sleep 0.1; done"

// gate has one of the user's commands wait until ~/gate is there.
func (r *rig) gate(command string) {
	r.Helper()
	r.user.WriteFile(r, "slow/"+command, "#!/bin/bash\n"+atGate+"\nPATH=${PATH#*slow:} exec "+command+` "$@"`+"\n")
	r.user.Run(r, `echo 'PATH=~/slow:${PATH#*slow:}' >>~/.bash_profile`)
}

func (r *rig) awaitGate() {
	r.Helper()
	testbed.Eventually(r, "the gate", func() bool { _, err := os.Stat(r.user.Path("waiting")); return err == nil })
}

// holdAt brings a new session to a state, and keeps it there until goOn.
func (r *rig) holdAt(state session.State) (id session.ID, goOn func()) {
	r.Helper()
	goOn = func() { r.user.WriteFile(r, "gate", "") }
	request := smallRequest()
	switch state {
	case session.Submitting:
		r.gate("salloc")
	case session.Queued:
		goOn = r.user.HoldJobs(r)
	case session.Starting:
		request.Setup = atGate
	case session.Stopping:
		r.gate("scancel")
	default:
	}
	id = r.begin(request)
	if state == session.Stopping {
		r.await(id, session.Ready)
		run, err := r.broker.runner(id)
		r.must(err)
		run.Send(machine.StopRequested{})
	}
	if r.await(id, state); state != session.Queued && state != session.Ready {
		r.awaitGate()
	}
	return id, goOn
}

// signal reaches the processes on the login node that the test's own user runs under these names.
func (r *rig) signal(signal string, names ...string) {
	r.Helper()
	r.site.Root(r, testbed.Login, `here=$(readlink /proc/self/ns/net) pids=()
		for pid in $(pgrep -u `+r.user.Name+` -f '`+strings.Join(names, "|")+`'); do
			[ "$(readlink /proc/$pid/ns/net)" != "$here" ] || pids+=("$pid")
		done
		((${#pids[@]})) && { kill -`+signal+` "${pids[@]}" || true; }`)
}

// A fault strikes, lets the session go on, and is then mended.
type fault struct {
	name string
	// silent is set if only the keepalive can notice it.
	silent bool
	strike func(r *rig, id session.ID, state session.State, goOn func())
	// endings are by the state that was struck. Any other session gets ready, or stops if it was stopping.
	endings map[session.State]session.Code
}

var faults = []fault{
	{name: "connection reset", strike: func(r *rig, _ session.ID, _ session.State, goOn func()) {
		r.sshd.Reset()
		testbed.Eventually(r, "a new sign-in", func() bool { return r.signIns() == 2 })
		goOn()
	}},
	{name: "packets dropped", silent: true, strike: func(r *rig, id session.ID, _ session.State, goOn func()) {
		r.sshd.Drop()
		goOn()
		r.await(id, session.Reconnecting)
		r.sshd.Restore()
	}},
	{name: "sshd restarted", strike: func(r *rig, id session.ID, _ session.State, goOn func()) {
		r.sshd.Stop()
		r.until(id, "a refused connection", func(s session.Session) bool { return s.State == session.Reconnecting && s.Problem != nil })
		goOn()
		r.sshd.Start()
	}},
	// The commands' tests kill a real process with SIGKILL.
	{name: "broker gone", strike: func(r *rig, _ session.ID, _ session.State, goOn func()) {
		_ = r.closeBroker()
		goOn()
		r.restart()
	}},
	{name: "slurmctld down", endings: map[session.State]session.Code{session.Submitting: session.SchedulerDown}, strike: func(r *rig, id session.ID, state session.State, goOn func()) {
		restore := r.user.CutController(r)
		if state == session.Submitting || state == session.Stopping {
			goOn()
		}
		run, err := r.broker.runner(id)
		r.must(err)
		testbed.Eventually(r, "a failed query", func() bool { o := run.Latest(); return o.SchedulerProblem != nil || o.Ended() })
		if s := r.session(id); state != session.Submitting && s.State != state {
			r.Errorf("a failed query turned %s into %s", state, s.State)
		}
		if state == session.Submitting {
			r.await(id, session.Ended)
		}
		restore()
		goOn()
	}},
	{name: "salloc killed", endings: map[session.State]session.Code{session.Submitting: session.SubmitLost, session.Queued: session.LoginEndedSalloc}, strike: func(r *rig, _ session.ID, _ session.State, goOn func()) {
		r.signal("KILL", "^(/bin/bash )?[^ ]*salloc ")
		goOn()
	}},
	{
		name:    "login node reaps",
		endings: map[session.State]session.Code{session.Submitting: session.LoginEndedSalloc, session.Queued: session.LoginEndedSalloc, session.Starting: session.LoginEndedSalloc, session.Ready: session.LoginEndedSalloc},
		strike: func(r *rig, id session.ID, state session.State, goOn func()) {
			r.signal("TERM", "submit.sh", "salloc ", "srun ")
			if state != session.Stopping {
				r.await(id, session.Ended)
			}
			goOn()
		},
	},
	{
		name:    "cancelled from outside",
		endings: map[session.State]session.Code{session.Submitting: session.CancelledElsewhere, session.Queued: session.CancelledElsewhere, session.Starting: session.CancelledElsewhere, session.Ready: session.CancelledElsewhere},
		strike: func(r *rig, _ session.ID, state session.State, goOn func()) {
			if state == session.Submitting {
				r.user.HoldJobs(r)
				goOn()
				testbed.Eventually(r, "the job", func() bool { return len(r.user.Jobs(r)) > 0 })
			}
			r.site.Root(r, testbed.Login, "scancel --user "+r.user.Name)
			goOn()
		},
	},
}

// TestFaultTable runs one state for each fault, which NBFERRY_TEST_SEED picks, or under "make test-all" every state.
func TestFaultTable(t *testing.T) {
	t.Parallel()
	states := []session.State{session.Submitting, session.Queued, session.Starting, session.Ready, session.Stopping}
	order := rand.New(rand.NewPCG(testbed.Seed(), 4)).Perm(len(states))
	for i, f := range faults {
		for _, state := range states {
			if testbed.All() || state == states[order[i%len(order)]] {
				t.Run(f.name+"/"+string(state), func(t *testing.T) {
					t.Parallel()
					f.run(newRig(t), state)
				})
			}
		}
	}
}

func (f fault) run(r *rig, state session.State) {
	if f.silent {
		r.quickToNoticeSilence()
	}
	calls := r.user.RecordCalls(r)
	id, goOn := r.holdAt(state)
	var before session.Opened
	if state == session.Ready {
		before = r.open(id)
		testbed.Jupyter(r, before.URL).Kernel().Run("kept = 42")
	}
	f.strike(r, id, state, goOn)

	switch ending := f.endings[state]; {
	case state == session.Stopping:
		r.awaitEnding(id, session.Stopped)
	case ending != "":
		r.awaitEnding(id, ending)
	default:
		r.await(id, session.Ready)
		after := r.open(id)
		code, want := "40 + 2", "42"
		if state == session.Ready {
			code = "kept"
		}
		if got := testbed.Jupyter(r, after.URL).Kernel().Run(code); got != want || state == session.Ready && after.URL != before.URL {
			r.Errorf("%s gives %q at %s, which was %s", code, got, after.URL, before.URL)
		}
		r.wantJobs(after.Session.JobID)
		r.stop(id)
	}
	if submits := slices.Concat(calls("salloc"), calls("sbatch")); len(submits) > 1 {
		r.Errorf("submitted more than once: %q", submits)
	}
	if log := r.sshd.Log(); strings.Contains(log, "Failed ") {
		r.Errorf("a sign-in failed:\n%s", log)
	}
}

func TestSubmitThatTimesOutButSucceedsIsFound(t *testing.T) {
	t.Parallel()
	for _, submit := range []scheduler.Submit{scheduler.SubmitBatch, scheduler.SubmitInteractive} {
		t.Run(string(submit), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.config.Timing.EmptyWait = 2 * time.Second
			r.restart()
			r.user.LoseSubmitReplies(t)
			request := sleeper(submit)
			// First in line, and on a node that no other job is leaving, it never has to wait.
			r.user.PutFirst(t)
			r.site.Spot(t)
			request.Partition = testbed.SpotPartition
			s := r.settingUp(request)
			testbed.Eventually(t, "the time-out", func() bool { return strings.Contains(r.jobFile(s.ID, "submit.log"), "Socket timed out") })
			r.restart()
			r.awaitSetUp(s.ID)
			r.wantJobs(s.JobID)
			r.stop(s.ID)
		})
	}
}

func TestSallocThatTimesOutAndHasToWaitLeavesNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.LoseSubmitReplies(t)
	id, goOn := r.holdAt(session.Queued)
	testbed.Eventually(t, "salloc to give up", func() bool { return r.hasFile(id, "1/submit.exit") })
	goOn()
	if s := r.awaitEnding(id, session.SubmitLost); !strings.Contains(s.Problem.Detail, "Socket timed out") {
		t.Errorf("the cluster's words are %q", s.Problem.Detail)
	}
}

func TestHomeThatIsReadOnlyInJobsIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id, goOn := r.holdAt(session.Queued)
	r.user.Run(t, "chmod u-w ~/.nbferry/sessions/*/1")
	goOn()
	r.awaitEnding(id, session.HomeReadOnly)
}

func TestFullDiskOnTheLaptop(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	disk := r.site.NewDisk(t)
	r.config.StateDir = disk.Dir
	r.restart()
	r.user.HoldJobs(t)
	kept, stopped := r.queued(sleeper("")), r.queued(sleeper(""))
	r.restart()
	free := disk.Fill(t)
	// A line of the journal may still fit into that file's last page, and a rewrite does not.
	r.broker.store.Delete("nosuch")
	testbed.Eventually(t, "the notice", func() bool {
		notices := r.broker.snapshot().Notices
		return len(notices) == 1 && notices[0].Code == session.LocalDisk
	})
	_, err := r.try(smallRequest())
	expect.Problem(t, err, session.LocalDisk)
	r.stop(stopped.ID)
	r.wantJobs(kept.JobID)

	r.restart()
	if again := r.await(kept.ID, session.Queued); again.LocalPort != kept.LocalPort {
		t.Errorf("the port changed to %d", again.LocalPort)
	}
	r.until(stopped.ID, "its ending", func(s session.Session) bool { return s.Ending == session.Stopped })
	free()
	testbed.Eventually(t, "the notice to go", func() bool { return len(r.broker.snapshot().Notices) == 0 })
}
