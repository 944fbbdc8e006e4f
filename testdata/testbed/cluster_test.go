package testbed_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func failsWith(t *testing.T, u *testbed.User, script, want string) {
	t.Helper()
	if out, err := u.Try(testbed.Login, script); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %q, %v; want a failure with %q", out, err, want)
	}
}

func newUser(t *testing.T, opts testbed.UserOptions) (*testbed.Site, *testbed.User) {
	t.Helper()
	t.Parallel()
	c := testbed.Cluster(t)
	return c, c.NewUser(t, opts)
}

func TestLaptopReachesOnlyTheLoginNode(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	for _, node := range []string{"c1", "g1", "s1"} {
		ip := strings.Fields(u.Run(t, "getent hosts "+node))[0]
		u.Run(t, ": </dev/tcp/"+ip+"/22")
		if _, err := net.Dial("tcp", ip+":22"); !errors.Is(err, syscall.ENETUNREACH) {
			t.Errorf("dialling %s: %v, want no route", node, err)
		}
		for _, name := range []string{node, node + ".cluster.test"} {
			var dns *net.DNSError
			if _, err := net.LookupHost(name); !errors.As(err, &dns) || !dns.IsNotFound {
				t.Errorf("resolving %s: %v, want no such host", name, err)
			}
		}
	}
	conn, err := net.Dial("tcp", c.Addr())
	check(t, err)
	check(t, conn.Close())
}

func TestJobsRunOnComputeNodes(t *testing.T) {
	_, u := newUser(t, testbed.UserOptions{})
	equal(t, u.Run(t, `salloc -Q srun sh -c 'touch "$SLURM_TMPDIR/x" && hostname -f'`), "c1.cluster.test")
	equal(t, u.Run(t, `srun -p gpu --gpus a100:2 sh -c 'hostname; echo $CUDA_VISIBLE_DEVICES | tr -cd ,'`), "g1\n,")
}

func TestModules(t *testing.T) {
	_, u := newUser(t, testbed.UserOptions{})
	failsWith(t, u, "python3 -m venv --without-pip v && v/bin/python -c 'import jupyter_core'", "No module named")
	failsWith(t, u, "module load python/3.11 && virtualenv --version && jupyter", "jupyter: command not found")
	const major = `; major() { hash "jupyter-${1#jupyter}" && python3 -c "import importlib.metadata as m; print(m.version('$1')[0])"; }; `
	equal(t, u.Run(t, "module load jupyterlab/4"+major+"major jupyterlab; major notebook"), "4\n7")
	equal(t, u.Run(t, "module load notebook/6"+major+"major notebook"), "6")
	equal(t, u.Run(t, `module load python/3.11 && pip install -q --no-index --target lib tabulate pyzmq &&
		PYTHONPATH=lib python -c 'import tabulate, zmq; print(zmq.Context().closed)'`), "False")
}

func TestHeldAndRefusedJobs(t *testing.T) {
	_, u := newUser(t, testbed.UserOptions{})
	allow := u.RefuseJobs(t, "pick an account")
	failsWith(t, u, "sbatch --wrap true", "pick an account")
	allow()
	u.RefuseSalloc(t, "batch only")
	failsWith(t, u, "salloc true", "batch only")

	release := u.HoldJobs(t)
	id := u.Run(t, "sbatch --parsable -J held --wrap 'sleep 600'")
	testbed.Eventually(t, "the hold", func() bool { return u.Run(t, "squeue -h -o %r -j "+id) == "BeginTime" })
	release()
	testbed.Eventually(t, "the job to run", func() bool {
		return u.Jobs(t)[0] == testbed.Job{ID: id, State: "RUNNING", Node: "c1", Name: "held"}
	})
}

func TestCleanUpEndsJobsAndProcesses(t *testing.T) {
	t.Parallel()
	c := testbed.Cluster(t)
	var u *testbed.User
	t.Run("owner", func(t *testing.T) {
		u = c.NewUser(t, testbed.UserOptions{})
		u.Run(t, "setsid sleep 600 >/dev/null 2>&1 & salloc -Q --no-shell")
	})
	testbed.Eventually(t, "the user's job and process to end", func() bool {
		return len(u.Jobs(t)) == 0 && c.Root(t, testbed.Login, "pgrep -u "+u.Name+" || true") == ""
	})
}

func TestFirewallLeavesSSHAndSlurm(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{NodeKey: true})
	other := c.NewUser(t, testbed.UserOptions{})
	_, err := u.Try(testbed.C1, "setsid python3 -u -m http.server 0 >port 2>/dev/null &")
	check(t, err)
	testbed.Eventually(t, "a server on c1", func() bool { return u.Run(t, "cat port || true") != "" })
	dial := ": </dev/tcp/c1/" + u.Run(t, "cut -d' ' -f6 port")

	lift := u.FirewallNodes(t, testbed.Reject)
	failsWith(t, u, dial, "Connection refused")
	other.Run(t, dial)
	equal(t, u.Run(t, "ssh -o BatchMode=yes c1 hostname; srun hostname"), "c1\nc1")
	lift()
	u.Run(t, dial)
}

func TestCutController(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	restore := u.CutController(t)
	failsWith(t, u, "squeue", "Unable to contact slurm controller")
	c.NewUser(t, testbed.UserOptions{}).Run(t, "squeue")
	restore()
	u.Run(t, "squeue")
}

func TestFullDisks(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	free := u.FillHome(t)
	failsWith(t, u, "echo data >file", "No space left")
	free()
	u.Run(t, "echo data >file")

	disk := c.NewDisk(t)
	file := filepath.Join(disk.Dir, "file")
	free = disk.Fill(t)
	if err := os.WriteFile(file, []byte("data"), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("writing to a full disk: %v", err)
	}
	free()
	check(t, os.WriteFile(file, []byte("data"), 0o600))
}
