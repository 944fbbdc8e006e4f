package broker

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/testdata/testbed"
)

func TestSecondComputerFindsSessionsAndItsStopIsSeenOnTheFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	over := r.start(smallRequest()).Session
	r.stop(over.ID)
	testbed.Eventually(t, "the folder to be closed", func() bool { return r.hasFile(over.ID, "closed") })
	ready := r.start(smallRequest())
	testbed.Jupyter(t, ready.URL).Kernel().Run("kept = 42")
	r.user.HoldJobs(t)
	queued := r.await(r.begin(smallRequest()), session.Queued)

	other := r.otherComputer()
	other.must(other.broker.SignIn(other.patience(), other.caller(), other.cluster))
	if found := other.broker.snapshot().Sessions; len(found) != 2 || found[0].State != session.Queued || found[1].State != session.Ready || found[0].JobID != queued.JobID {
		t.Fatalf("found %+v", found)
	}
	if got := testbed.Jupyter(t, other.open(ready.Session.ID).URL).Kernel().Run("kept"); got != "42" {
		t.Errorf("the kernel has %q", got)
	}
	other.stop(ready.Session.ID)
	other.stop(queued.ID)
	r.awaitEnding(ready.Session.ID, session.Stopped)
	r.awaitEnding(queued.ID, session.Stopped)
}

// g1 serves as the second login node: it has Slurm's commands and the same home folders.
func TestSessionsFollowTheirClusterToAnotherLoginNode(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ready := r.start(smallRequest())
	jupyter := testbed.Jupyter(t, ready.URL)
	jupyter.Kernel().Run("kept = 42")
	r.user.HoldJobs(t)
	queued := r.await(r.begin(smallRequest()), session.Queued)
	r.sshd.Stop()
	r.await(queued.ID, session.Reconnecting)

	config := "Host *\n User " + r.user.Name + "\n IdentityFile " + r.user.KeyFile + "\n StrictHostKeyChecking accept-new\n"
	r.must(errors.Join(os.Mkdir(r.config.Env.Home+"/.ssh", 0o700), os.WriteFile(r.config.Env.Home+"/.ssh/config", []byte(config), 0o600)))
	r.cluster = settings.Cluster{Name: r.cluster.Name, Host: "g1", Jump: testbed.LoginName}
	r.stop(queued.ID)
	r.await(ready.Session.ID, session.Ready)
	r.restart()
	if r.await(ready.Session.ID, session.Ready); jupyter.Kernel().Run("kept") != "42" {
		t.Error("the kernel lost its variables")
	}
	r.stop(ready.Session.ID)
}

func TestClusterThatIsOutOfReachCanBeForgottenOnceItsJobsTimeIsUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.start(smallRequest()).Session.ID
	r.until(id, "its time", func(s session.Session) bool { return !s.EndsAt.IsZero() })
	r.sshd.Stop()
	r.await(id, session.Reconnecting)
	expect.Problem(t, r.broker.ForgetCluster(r.patience(), r.caller(), r.cluster, nil), session.ClusterInUse)

	_ = r.closeBroker()
	kept, _, err := store.Open(r.config.StateDir, func(error) {})
	r.must(err)
	overdue := *kept.Records()[0]
	overdue.Jobs = slices.Clone(overdue.Jobs)
	overdue.Jobs[0].EndsAt = time.Now().Add(-time.Minute)
	require.Nil(t, kept.Save(overdue))
	kept.Close()
	r.restart()
	if r.must(r.broker.ForgetCluster(r.patience(), r.caller(), r.cluster, nil)); r.broker.has(id) {
		t.Error("the session is still listed")
	}
}

func (r *rig) hasFile(id session.ID, name string) bool {
	_, err := os.Stat(r.user.Path(".nbferry/sessions/" + string(id) + "/" + name))
	return err == nil
}

func TestOnlyFoldersOfSessionsThatEndedLongAgoArePruned(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.HoldJobs(t)
	old, recent, live := r.begin(smallRequest()), r.begin(smallRequest()), r.begin(smallRequest())
	r.await(live, session.Queued)
	for _, id := range []session.ID{old, recent} {
		r.await(id, session.Queued)
		r.stop(id)
		testbed.Eventually(t, "the folder to be closed", func() bool { return r.hasFile(id, "closed") })
	}
	complaints := r.user.Run(t, `cd ~/.nbferry/sessions; printf %s $(date -d '8 days ago' +%s) >`+string(old)+`/closed
		`+testbed.Find(string(live)+" -exec touch -c -d '30 days ago' {} +"))
	if complaints != "" {
		t.Fatalf("making the live folder old: %s", complaints)
	}
	r.must(r.broker.SignIn(r.patience(), r.caller(), r.cluster))
	if r.hasFile(old, "") || !r.hasFile(recent, "session.json") || !r.hasFile(live, "token") {
		t.Errorf("of %s, %s and %s, there remain: %s", old, recent, live, r.user.Run(t, "ls ~/.nbferry/sessions"))
	}
}

func TestAllocationGrantedToASallocThatIsGoneIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id, grant := r.holdAt(session.Queued)
	r.signal("KILL", "submit.sh", "salloc ")
	grant()
	r.awaitEnding(id, session.LoginEndedSalloc)
}

func TestAllocationLeftEmptyByALoginNodesCrashIsUsedAtTheNextContact(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.gate("srun")
	id := r.begin(smallRequest())
	r.awaitGate()
	job := r.liveJobs()[0].ID
	_ = r.closeBroker()
	r.signal("KILL", "^(/bin/bash )?[^ ]*salloc ")
	r.signal("KILL", "^/bin/bash [^ ]*slow/srun ")
	r.user.WriteFile(t, "gate", "")
	r.wantJobs(job)

	r.config.Timing.EmptyWait = 2 * time.Second
	r.restart()
	if got := testbed.Jupyter(t, r.open(id).URL).Kernel().Run(whichJob); got != job {
		t.Errorf("Jupyter is in job %s, want %s", got, job)
	}
	r.wantJobs(job)
	r.stop(id)
}

func TestAllocationThatLostItsJupyterIsReleased(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.Alive, r.config.Timing.Stale = 10*time.Second, 15*time.Second
	r.restart()
	s := r.start(smallRequest()).Session
	// With no salloc to notice and no wrapper to give it back, the allocation stays.
	r.signal("KILL", "submit.sh", "salloc ")
	// scancel knows the interactive step only by its number.
	r.user.Run(t, "scancel --signal KILL "+s.JobID+".4294967290")
	r.awaitEnding(s.ID, session.EmptyAllocation)
}

func TestClusterIsNotForgottenWhileASessionIsLive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cluster.Identity = ""
	id, _ := r.holdAt(session.Queued)
	twin := r.cluster
	twin.Name = "twin"
	forget := func(cluster settings.Cluster, keep ...settings.Cluster) (saved int, err error) {
		err = r.broker.ForgetCluster(r.patience(), r.caller(), cluster, keep)
		names, _ := r.broker.Secrets(t.Context())
		return len(names), err
	}
	saved, err := forget(r.cluster)
	if expect.Problem(t, err, session.ClusterInUse); saved != 1 {
		t.Errorf("%d secrets after a refusal", saved)
	}
	r.stop(id)
	if saved, err = forget(r.cluster, twin); err != nil || saved != 1 || r.broker.has(id) {
		t.Errorf("with a twin that shares the password: %d secrets, %v", saved, err)
	}
	if saved, err = forget(twin); err != nil || saved != 0 {
		t.Errorf("with no cluster left: %d secrets, %v", saved, err)
	}
}
