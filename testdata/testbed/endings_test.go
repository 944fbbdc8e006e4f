package testbed_test

import (
	"fmt"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// runJob starts a program under a detached salloc, with its output in the file "out", and returns the job's id.
func runJob(t *testing.T, u *testbed.User, options, program string) string {
	t.Helper()
	u.Run(t, "setsid salloc "+options+` srun sh -c 'echo $SLURM_JOB_ID >id; exec "$@"' sh `+program+" >out 2>&1 &")
	var id string
	testbed.Eventually(t, "the job to start", func() bool {
		id = u.Run(t, "cat id 2>/dev/null || true")
		return id != ""
	})
	return id
}

func awaitState(t *testing.T, u *testbed.User, id, want string) {
	t.Helper()
	testbed.Eventually(t, "the state "+want, func() bool { return u.Run(t, "squeue -h -t all -o %T -j "+id) == want })
}

func awaitOutput(t *testing.T, u *testbed.User, want string) {
	t.Helper()
	defer func() { t.Logf("the job's output:\n%s", u.Run(t, "cat out")) }()
	testbed.Eventually(t, want, func() bool { return strings.Contains(u.Run(t, "cat out"), want) })
}

func TestOnlyTheSpotNodeEnforcesMemory(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	const hog = `python3 -c 'import sys, time; x = b"x" * 200_000_000; time.sleep(int(sys.argv[1]))' `
	u.Run(t, "srun --mem 50M --acctg-freq task=1 "+hog+"3")
	c.Spot(t)
	runJob(t, u, "--mem 50M -p "+testbed.SpotPartition, hog+"600")
	awaitOutput(t, u, "Exceeded job memory limit")
	testbed.Eventually(t, "the job to end", func() bool { return len(u.Jobs(t)) == 0 })
}

func TestSuspend(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	id := runJob(t, u, "", "sleep 600")
	stopped := func() bool { return c.Root(t, testbed.C1, "pgrep --runstates T -u "+u.Name+" || true") != "" }
	resume := c.SuspendJob(t, id)
	awaitState(t, u, id, "SUSPENDED")
	testbed.Eventually(t, "the process to stop", stopped)
	resume()
	awaitState(t, u, id, "RUNNING")
	testbed.Eventually(t, "the process to go on", func() bool { return !stopped() })
}

func TestLostSubmitReplies(t *testing.T) {
	for _, submit := range []string{"sbatch --wrap 'sleep 600'", "salloc srun sleep 600"} {
		t.Run(strings.Fields(submit)[0], func(t *testing.T) {
			_, u := newUser(t, testbed.UserOptions{})
			restore := u.LoseSubmitReplies(t)
			failsWith(t, u, "SLURM_CONF=/etc/slurm/impatient.conf "+submit, "Socket timed out on send/recv operation")
			testbed.Eventually(t, "the job", func() bool { return u.Run(t, "squeue -h --me -t all | wc -l") == "1" })
			restore()
			u.Run(t, "sbatch --wrap true")
		})
	}
}

func TestRecordCalls(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	calls := u.RecordCalls(t)
	u.Run(t, "squeue --me; sinfo; timeout 60 squeue")
	u.Jobs(t)
	c.NewUser(t, testbed.UserOptions{}).Run(t, "squeue")
	equal(t, fmt.Sprintf("%q", calls("squeue")), `["squeue --me" "squeue "]`)
}
