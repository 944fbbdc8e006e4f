package broker

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func (r *rig) jobs() session.JobList {
	r.Helper()
	list, err := r.broker.Jobs(r.patience(), r.caller(), r.cluster, session.JobQuery{Fresh: true})
	r.must(err)
	return list
}

// cancel checks each job's outcome, given as ID:OUTCOME.
func (r *rig) cancel(ids []string, want ...string) {
	r.Helper()
	results, err := r.broker.CancelJobs(r.patience(), r.caller(), r.cluster, ids)
	r.must(err)
	var got []string
	for _, result := range results {
		got = append(got, result.JobID+":"+string(result.Outcome))
	}
	if !slices.Equal(got, want) {
		r.Fatalf("cancelling %v gave %v, want %v", ids, results, want)
	}
}

func (r *rig) cancelAll(list session.JobList) {
	r.Helper()
	var ids, want []string
	for _, j := range list.Jobs {
		ids, want = append(ids, j.ID), append(want, j.ID+":cancelled")
	}
	r.cancel(ids, want...)
}

// settingUp begins a session whose job runs and costs nothing.
func (r *rig) settingUp() session.Session {
	r.Helper()
	request := smallRequest()
	request.Modules, request.Setup = nil, "sleep 3000"
	return r.until(r.begin(request), "the set-up", func(s session.Session) bool { return s.State == session.Starting && s.Node != "" && !s.EndsAt.IsZero() })
}

func spellJobs(list session.JobList) string {
	var lines []string
	for _, j := range list.Jobs {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(j.ID, " ", j.Name, " ", j.State, " ", j.Node, " ", j.Reason, " ", j.Session)), " "))
	}
	return strings.Join(lines, "\n")
}

func TestSlurmJobsOfEveryShapeAreListedAndCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.WriteFile(t, ".bash_profile", "export SQUEUE_STATES=PD SQUEUE_FORMAT=%i SQUEUE_PARTITION=gpu SQUEUE_ARRAY=1 SCANCEL_INTERACTIVE=true SCANCEL_STATE=SUSPENDED")
	if list := r.jobs(); len(list.Jobs) > 0 || list.ListedAt.IsZero() {
		t.Fatalf("a new user has %+v", list)
	}
	const submit = "sbatch --parsable -o /dev/null -t 30 "
	stranger := r.site.NewUser(t, testbed.UserOptions{})
	theirs := stranger.Run(t, submit+"--hold --wrap true")
	s := r.settingUp()
	const many = "1-99:2,200,203,207,212,218,225,233,242,252,263,275,288,302,317,333"
	ids := strings.Fields(r.user.Run(t, submit+`--hold -J $'a|b,c\n9|\e[2Jd' --wrap true
		`+submit+`-J sweep --array=`+many+`%1 --wrap 'sleep 3000'
		`+submit+`-J mixed --begin=now+1day : -t 30 --wrap true`))
	odd, array, mixed := ids[0], ids[1], ids[2]
	var list session.JobList
	testbed.Eventually(t, "the array's first task to run", func() bool {
		list = r.jobs()
		return len(list.Jobs) == 5 && list.Jobs[2].State == session.JobRunning && list.Jobs[3].Reason == "JobArrayTaskLimit" && list.Jobs[4].Reason != "None"
	})
	want := fmt.Sprintf("%s nbferry-%[2]s-1 running c1 %[2]s\n%s a|b,c 9| [2Jd queued JobHeldUser\n%s_1 sweep running c1\n%s sweep queued JobArrayTaskLimit\n%s mixed queued BeginTime",
		s.JobID, s.ID, odd, array, list.Jobs[3].ID, mixed)
	if got := spellJobs(list); got != want {
		t.Fatalf("the list is\n%s\nwant\n%s", got, want)
	}
	if own, held, rest := list.Jobs[0], list.Jobs[1], list.Jobs[3]; *own.SecondsLeft > 3600 || *own.SecondsLeft < 2400 || *held.SecondsLeft != 1800 ||
		!strings.Contains(held.Status, "on hold") || rest.Tasks != 64 || !strings.Contains(rest.Status, "Your other jobs") {
		t.Errorf("the jobs are %+v", list.Jobs)
	}

	r.cancel([]string{array + "_[4-7]", theirs}, array+"_[5,7]:cancelled", theirs+":already-ended")
	if list = r.jobs(); list.Jobs[3].Tasks != 62 || len(stranger.Jobs(t)) != 1 {
		t.Fatalf("after cancelling two tasks there are %+v, and the stranger has %v", list.Jobs, stranger.Jobs(t))
	}

	late := r.user.Run(t, submit+"--hold --wrap true")
	r.cancelAll(list)
	if got := r.session(s.ID); got.Ending != session.Stopped || got.Problem != nil {
		t.Errorf("the session is %+v", got)
	}
	r.user.WriteFile(t, ".bash_profile", "")
	r.wantJobs(late)

	// This scancel fails as a controller that is too busy makes it, and this squeue with the exit status 0.
	r.user.WriteFile(t, ".bash_profile", "PATH=~/bin:$PATH")
	r.user.WriteFile(t, "bin/scancel", "#!/bin/sh\necho 'scancel: error: Socket timed out' >&2; exit 1")
	r.restart()
	results, err := r.broker.CancelJobs(r.patience(), r.caller(), r.cluster, []string{late})
	if r.must(err); results[0].Outcome != session.CancelUnconfirmed || !strings.Contains(expect.Problem(t, results[0].Problem, session.CancelNotConfirmed).Detail, "timed out") {
		t.Errorf("a refused cancel gives %+v", results)
	}
	r.user.WriteFile(t, "bin/squeue", "#!/bin/sh\necho 'slurm_load_jobs error: Socket timed out' >&2")
	list, err = r.broker.Jobs(r.patience(), r.caller(), r.cluster, session.JobQuery{Fresh: true})
	if expect.Problem(t, err, session.SchedulerDown); !slices.ContainsFunc(list.Jobs, func(j session.Job) bool { return j.ID == late }) {
		t.Errorf("with the failure came %+v", list)
	}

	r.restart()
	signIns := r.signIns()
	_, err = r.broker.Jobs(r.patience(), r.caller(), r.cluster, session.JobQuery{Unattended: true})
	if expect.Problem(t, err, session.JobsOffline); r.signIns() != signIns {
		t.Error("a list that keeps itself up to date signed in")
	}
}

func TestAWatchedListAndSessionsShareOnePoll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Thirty times as fast as users get it.
	timing := timing.Default()
	pace := timing.QueuedQuery / 30
	r.config.Timing.QueuedQuery, r.config.Timing.RunningQuery = pace, timing.RunningQuery/30
	r.restart()
	calls := r.user.RecordCalls(t)
	r.user.HoldJobs(t)
	id := r.begin(smallRequest())
	r.until(id, "its reason", func(s session.Session) bool { return s.Reason == "BeginTime" })
	r.jobs()

	// One watcher is far too eager, and the other comes just too late to fall into step with the session.
	for _, every := range []time.Duration{pace / 50, pace * 3 / 2} {
		before, began, lists := len(calls("squeue")), time.Now(), map[time.Time]bool{}
		for len(lists) < 5 {
			list, err := r.broker.Jobs(r.patience(), r.caller(), r.cluster, session.JobQuery{})
			if r.must(err); list.Jobs[0].Session != id {
				t.Fatalf("the list is %+v", list)
			}
			lists[list.ListedAt] = true
			time.Sleep(every)
		}
		if asked, took := len(calls("squeue"))-before, time.Since(began); asked > int(took/pace)+1 {
			t.Errorf("with a look every %v, the scheduler was asked %d times in %v", every, asked, took)
		}
	}

	r.stop(id)
	before := len(calls("squeue"))
	time.Sleep(2 * pace)
	if asked := calls("squeue")[before:]; len(asked) > 0 {
		t.Errorf("with no session and nobody looking, it asked %q", asked)
	}
}

func TestJobsOnLSFAndOnAPlainServer(t *testing.T) {
	t.Parallel()
	t.Run("lsf", func(t *testing.T) {
		t.Parallel()
		r := newLSFRig(t)
		if list := r.jobs(); len(list.Jobs) > 0 {
			t.Fatalf("a new user has %+v", list)
		}
		s := r.settingUp()
		r.onServer("touch .lsf/hold; echo 'python train.py' | bsub -W 0:30; echo true | bsub -q gpu -J 'a long name, that LSF will cut in two> | when it prints it'")
		list := r.jobs()
		want := fmt.Sprintf("204811 nbferry-%[1]s-1 running w1 %[1]s\n204812 python train.py queued %[2]s\n204813 a long name, that LSF will cut in two> | when it prints it queued %[2]s",
			s.ID, "Not enough job slot(s): 1 host")
		if got := spellJobs(list); got != want || *list.Jobs[1].SecondsLeft != 1800 || list.Jobs[2].SecondsLeft != nil || list.Jobs[2].Partition != "gpu" {
			t.Fatalf("the list is\n%s\nwant\n%s", got, want)
		}
		r.onServer("echo true | bsub -J late")
		r.cancelAll(list)
		if got := spellJobs(r.jobs()); !strings.HasPrefix(got, "204814 late queued") || r.session(s.ID).Ending != session.Stopped {
			t.Errorf("these are left: %s, and the session is %+v", got, r.session(s.ID))
		}
	})
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		r := newServerRig(t)
		own := r.settingUp()
		lost := r.until(r.begin(notebook.Request{Setup: "sleep 3000"}), "the set-up", func(s session.Session) bool { return s.State == session.Starting && s.Node != "" })
		// The other computer finds one session by its folder. The other job has only its record.
		r.must(r.closeBroker())
		r.onServer("rm .nbferry/sessions/" + string(lost.ID) + "/session.json")
		other := r.otherComputer()
		list := other.jobs()
		for _, want := range []string{fmt.Sprintf("%s nbferry-%[2]s-1 running w1 %[2]s\n", own.JobID, own.ID), fmt.Sprintf("%s nbferry-%s-1 running w1\n", lost.JobID, lost.ID)} {
			if got := spellJobs(list) + "\n"; !strings.Contains(got, want) || !list.Local {
				t.Fatalf("%q is not in\n%s", want, got)
			}
		}
		other.cancelAll(list)
		if left := r.onServer("pgrep -u $USER -f '[s]leep 3000' || true"); left != "" || other.session(own.ID).Ending != session.Stopped {
			t.Errorf("the processes %q are left, and the session is %+v", left, other.session(own.ID))
		}
	})
}
