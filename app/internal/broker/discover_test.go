package broker

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

func TestSessionsShareOneQueryAndOnlyFoldersThatWereClosedLongAgoArePruned(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	calls := r.user.RecordCalls(t)
	r.user.HoldJobs(t)
	old, recent, live := r.begin(smallRequest()), r.begin(smallRequest()), r.begin(smallRequest())
	testbed.Eventually(t, "one query for the user's three jobs", func() bool {
		return slices.ContainsFunc(calls("squeue"), func(call string) bool {
			return strings.Count(call, "nbferry-") == 3 && strings.Contains(call, "--user")
		})
	})
	r.stopAndClose(old)
	r.stopAndClose(recent)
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
	id := r.begin(sleeper(""))
	r.awaitGate()
	job := r.liveJobs()[0].ID
	_ = r.closeBroker()
	r.signal("KILL", "^(/bin/bash )?[^ ]*salloc ")
	r.signal("KILL", "^/bin/bash [^ ]*slow/srun ")
	r.user.WriteFile(t, "gate", "")
	r.wantJobs(job)

	r.config.Timing.EmptyWait = 2 * time.Second
	r.restart()
	r.awaitSetUp(id)
	require.Contains(t, r.jobFile(id, "status"), "job="+job+"\n")
	r.wantJobs(job)
	r.stop(id)
}

func TestAllocationThatLostItsScriptIsReleased(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s := r.settingUp(sleeper(""))
	// With no salloc to notice and no wrapper to give it back, the allocation stays.
	r.signal("KILL", "submit.sh", "salloc ")
	// scancel knows the interactive step only by its number.
	r.user.Run(t, "scancel --signal KILL "+s.JobID+".4294967290")
	testbed.Eventually(t, "the script to be gone", func() bool { return !r.running(testbed.C1, "[w]rapper.sh") })
	r.ageHeartbeats()
	r.awaitEnding(s.ID, session.EmptyAllocation)
}
