package broker

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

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
	s := r.settingUp(sleeper(""))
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
}

func TestJobsOnLSFAndOnAPlainServer(t *testing.T) {
	t.Parallel()
	t.Run("lsf", func(t *testing.T) {
		t.Parallel()
		r := newLSFRig(t)
		if list := r.jobs(); len(list.Jobs) > 0 {
			t.Fatalf("a new user has %+v", list)
		}
		s := r.settingUp(sleeper(""))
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
		own := r.settingUp(sleeper(""))
		lost := r.settingUp(notebook.Request{Setup: "sleep 3000"})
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
