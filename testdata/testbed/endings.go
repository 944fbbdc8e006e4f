package testbed

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// EndJobIn moves a running job's time limit to d from now. Slurm looks at limits every 30 s,
// so the job ends up to that much later.
func (c *Site) EndJobIn(t testing.TB, job string, d time.Duration) {
	t.Helper()
	c.Root(t, Login, fmt.Sprintf("scontrol update JobId=%s EndTime=now+%d", Quote(job), max(d, 2*time.Second)/time.Second))
}

// SuspendJob stops a running job's processes until resume is called.
func (c *Site) SuspendJob(t testing.TB, job string) (resume func()) {
	t.Helper()
	c.Root(t, Login, "scontrol suspend "+Quote(job))
	return func() {
		t.Helper()
		c.Root(t, Login, "scontrol resume "+Quote(job))
	}
}

// ForgetJobs waits until jobs have ended and Slurm has dropped their records, which otherwise takes
// five minutes. All other ended jobs go too, so it takes the cluster with Exclusive.
func (c *Site) ForgetJobs(t testing.TB, jobs ...string) {
	t.Helper()
	c.Exclusive(t)
	c.Root(t, Login, "echo MinJobAge=2 >>/etc/slurm/slurm.conf; scontrol reconfigure")
	defer func() {
		c.Root(t, Login, "sed -i /^MinJobAge=/d /etc/slurm/slurm.conf; scontrol reconfigure")
		Eventually(t, "Slurm to keep ended jobs again", func() bool {
			return c.Root(t, Login, "scontrol show config | grep -o 'MinJobAge.*' | tr -d ' '") == "MinJobAge=300sec"
		})
	}()
	Eventually(t, fmt.Sprint("Slurm to forget the jobs ", jobs), func() bool {
		listed := strings.Fields(c.Root(t, Login, "squeue -h -t all -o %i"))
		return !slices.ContainsFunc(jobs, func(job string) bool { return slices.Contains(listed, job) })
	})
}

// SpotPartition is the partition whose only node is S1.
const SpotPartition = "spot"

// Spot is the node on which jobs end badly. It alone kills a job that uses more memory than it
// asked for. Its methods fail the test that took it.
type Spot struct {
	t    testing.TB
	site *Site
}

// Spot waits until no other test has S1, and keeps it until the test ends. The test may be parallel.
// Jobs get there by asking for SpotPartition.
func (c *Site) Spot(t testing.TB) *Spot {
	t.Helper()
	lock := flock.New(filepath.Join(c.live, "spot.lock"))
	must(t, lock.Lock())
	t.Cleanup(func() { must(t, lock.Unlock()) })
	s := &Spot{t: t, site: c}
	t.Cleanup(s.reset)
	return s
}

// Preempt submits a job of higher priority that needs the whole node, and returns once that has run.
func (s *Spot) Preempt() {
	s.t.Helper()
	s.site.Root(s.t, Login, "srun --quiet --partition urgent --exclusive --mem 0 true")
}

// Fail has Slurm declare the node down, while its processes still run.
func (s *Spot) Fail() {
	s.t.Helper()
	s.site.Root(s.t, Login, "scontrol update NodeName=s1 State=down Reason=test")
}

// Crash is Fail after a loss of power: the jobs' processes vanish and write nothing more.
func (s *Spot) Crash() {
	s.t.Helper()
	// In the node's own process namespace, -1 is all of its processes but the first and this shell.
	s.site.Root(s.t, S1, `[ "$(hostname)" = s1 ]; kill -STOP -1; kill -KILL -1; rm -rf /var/spool/slurmd /run/slurmd.pid`)
	s.Fail()
	s.site.Root(s.t, S1, "/usr/sbin/sshd -E /run/cluster/log/sshd-s1.log; slurmd -f /etc/slurm/strict.conf")
}

func (s *Spot) reset() {
	s.t.Helper()
	Eventually(s.t, "s1 to be idle", func() bool {
		return s.site.Root(s.t, Login, `scancel --quiet --partition spot
			state=$(sinfo -h -p spot -o %T); echo "$state"
			[[ $state != down* ]] || scontrol update NodeName=s1 State=resume || true`) == "idle"
	})
}
