//go:build linux

package testbed_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// machineState prints what a cluster must leave alone. Mounts under /tmp are those of other tests.
const machineState = `hostname; getent passwd; getent group; ip -brief address; ip route; ip netns
find /etc /usr/local/bin /usr/sbin /home /var/spool -maxdepth 3 -xdev -not -path '/home/*/*' -printf '%p %m %U %s %T@\n'
findmnt -rno TARGET | grep -v ^/tmp/
ss -Hltn '( sport = 22 or sport = 6817 or sport = 6818 )'`

func bash(t *testing.T, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// The shared cluster's laptop is the machine here, and a second cluster is started on it.
func TestTheClusterLeavesTheMachineAloneAndRemovesItself(t *testing.T) {
	t.Parallel()
	testbed.Cluster(t)
	for _, ending := range []string{"its command ends", "its owner is killed"} {
		t.Run(ending, func(t *testing.T) {
			before := bash(t, machineState)
			owner := exec.CommandContext(t.Context(), "../cluster/cluster", "run", "bash", "-c", `echo "$NBFERRY_TEST_CLUSTER"; read -r`)
			hold, err := owner.StdinPipe()
			check(t, err)
			said, err := owner.StdoutPipe()
			check(t, err)
			// A killed owner's command keeps its stderr open.
			owner.Stderr, owner.WaitDelay = t.Output(), time.Second
			check(t, owner.Start())
			state, err := bufio.NewReader(said).ReadString('\n')
			check(t, err)
			state = strings.TrimSpace(state)

			namespace := bash(t, `../cluster/cluster on login bash -ec 'useradd -m guest; touch /etc/new /usr/sbin/new; srun true; readlink /proc/self/ns/pid'`,
				"NBFERRY_TEST_CLUSTER="+state)
			// A namespace's number is used again once it is gone, so its processes are followed by their ids.
			daemons := bash(t, `for p in /proc/[0-9]*; do [[ $(readlink $p/ns/pid) != '`+namespace+`' ]] || echo $p; done`)
			if !strings.Contains(bash(t, `for p in $DAEMONS; do cat $p/comm || true; done`, "DAEMONS="+daemons), "slurmctld") {
				t.Errorf("slurmctld is not among %s", daemons)
			}
			equal(t, bash(t, machineState), before)

			if ending == "its owner is killed" {
				check(t, owner.Process.Kill())
			} else {
				check(t, hold.Close())
			}
			_ = owner.Wait() // It fails either way.
			testbed.Eventually(t, "the cluster's folder to go", func() bool {
				_, err := os.Stat(state)
				return os.IsNotExist(err)
			})
			equal(t, bash(t, `ls -d $DAEMONS 2>/dev/null || true`, "DAEMONS="+daemons), "")
			equal(t, strings.Join(processesWith(state), " "), "")
			equal(t, bash(t, machineState), before)
		})
	}
}
