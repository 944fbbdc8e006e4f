package broker

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func (r *rig) queued(request notebook.Request) session.Session {
	r.Helper()
	return r.until(r.begin(request), "its reason", func(s session.Session) bool { return s.Reason == "BeginTime" })
}

func TestStopEndsAJobThatWasChangedInSlurm(t *testing.T) {
	t.Parallel()
	t.Run("renamed, moved and held in the queue", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		r.user.HoldJobs(t)
		s := r.queued(sleeper(scheduler.SubmitInteractive))
		bystander := r.user.Run(t, "sbatch --parsable --job-name='a|b' --wrap true")
		r.user.Run(t, "scontrol update JobId="+s.JobID+" JobName='a|b' Partition=short; scontrol hold "+s.JobID)
		r.until(s.ID, "the hold", func(s session.Session) bool { return s.State == session.Queued && s.Reason == "JobHeldUser" })
		r.restart()
		r.stop(s.ID)
		r.wantJobs(bystander)
	})
	t.Run("suspended", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		s := r.settingUp(sleeper(""))
		r.site.SuspendJob(t, s.JobID)
		r.stop(r.await(s.ID, session.Suspended).ID)
	})
	t.Run("renamed and requeued", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		s := r.settingUp(sleeper(scheduler.SubmitBatch))
		r.must(r.closeBroker())
		r.user.Run(t, "scontrol update JobId="+s.JobID+" JobName=mine Requeue=1; scontrol requeuehold "+s.JobID)
		r.restart()
		_, err := r.broker.Stop(r.patience(), r.caller(), s.ID)
		r.must(err)
		r.wantJobs()
	})
}

func TestStopEndsAJobThatWasRenamedInLSF(t *testing.T) {
	t.Parallel()
	r := newLSFRig(t)
	r.onServer("touch .lsf/hold")
	s := r.until(r.begin(sleeper("")), "its reason", func(s session.Session) bool { return s.Reason != "" })
	r.onServer("echo mine >.lsf/" + s.JobID + ".name")
	r.restart()
	r.stop(s.ID)
	require.Contains(t, r.onServer("bjobs 2>&1; true"), "No unfinished job")
}

// The Slurm with accounting stands for the other cluster, and a second slurm.conf for a login node that is not its own.
func TestStopEndsAJobOnTheClusterThatItWasSentTo(t *testing.T) {
	t.Parallel()
	for _, submit := range []scheduler.Submit{scheduler.SubmitInteractive, scheduler.SubmitBatch} {
		t.Run(string(submit), func(t *testing.T) {
			t.Parallel()
			r := newRigWith(t, testbed.UserOptions{Accounting: true}, testbed.SSHDOptions{})
			r.user.HoldJobs(t)
			r.user.Run(t, `sed 's/^ClusterName=.*/ClusterName=testbed/; /^Slurm\(ctl\)\?dPort=/d' "$SLURM_CONF" >local.conf`)
			const local = "export SLURM_CONF=~/local.conf\n"
			r.user.WriteFile(t, ".bash_profile", local+"export SLURM_CLUSTERS=accounted\n")
			s := r.queued(sleeper(submit))
			r.user.WriteFile(t, ".bash_profile", local)
			r.restart()
			r.stop(s.ID)
			require.Empty(t, r.user.Admin(t, "squeue --noheader --states=pending --user="+r.user.Name))
		})
	}
}

func TestStopOutlastsASlowScheduler(t *testing.T) {
	t.Parallel()
	slow := func(r *rig, command, script string) {
		r.user.WriteFile(r, "bin/"+command, "#!/bin/bash\n"+script+"\nexec /usr/bin/"+command+` "$@"`+"\n")
		r.user.WriteFile(r, ".bash_profile", "PATH=~/bin:$PATH\n")
		r.config.Timing.SubmitAbort, r.config.Timing.SubmitGrace = time.Second, time.Second
		r.restart()
	}
	t.Run("a submit that hangs", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		slow(r, "sbatch", "[[ $* == *--test-only* ]] || { echo $$ >~/submitting; sleep 3000; }")
		id := r.begin(sleeper(scheduler.SubmitBatch))
		testbed.Eventually(t, "the submit to begin", func() bool { return r.user.Run(t, "cat submitting 2>/dev/null; true") != "" })
		r.stop(id)
		require.Empty(t, r.user.Run(t, `ps -o args= -p "$(<submitting)"; true`), "the submit command could still make a job")
	})
	t.Run("a submit that makes its job after the stop", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		id, goOn := r.holdAt(session.Submitting)
		stopped := make(chan error)
		go func() { _, err := r.broker.Stop(r.patience(), r.caller(), id); stopped <- err }()
		r.await(id, session.Stopping)
		goOn()
		r.must(<-stopped)
		r.awaitEnding(id, session.Stopped)
	})
	t.Run("a cancel that times out", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		r.user.HoldJobs(t)
		slow(r, "scancel", "echo try >>~/tries; case $(wc -l <~/tries) in 1) exit 124 ;; 2) echo 'scancel: error: Socket timed out' >&2; exit 0 ;; esac")
		r.stop(r.queued(sleeper(scheduler.SubmitBatch)).ID)
		require.GreaterOrEqual(t, len(strings.Fields(r.user.Run(t, "cat ~/tries"))), 3)
	})
}
