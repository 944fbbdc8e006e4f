package testbed

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Host is one of the cluster's machines.
type Host string

// The cluster's machines, by the short names that they have inside it.
const (
	Login Host = "login"
	C1    Host = "c1" // partitions main (the default, 7 days) and short (3 hours)
	C2    Host = "c2" // partition wide (2 hours), with c1
	G1    Host = "g1" // partition gpu (1 day), with gpu:a100:8
	W1    Host = "w1" // a server with no Slurm, which the laptop reaches through the login node
	S1    Host = "s1" // partition spot (1 day); see Site.Spot
)

// The login node as the laptop sees it. No other name resolves there.
const (
	LoginName = "login.cluster.test"
	LoginIP   = "192.0.2.1"
)

// LaptopIP is the laptop as the login node sees it.
const LaptopIP = "192.0.2.2"

// Site is the running test cluster. Its Endpoint is the login node's main sshd.
type Site struct {
	Endpoint
	live string
	use  *flock.Flock
}

var site = sync.OnceValues(func() (*Site, error) {
	const advice = `run "make test", or "go test -short" to leave these tests out`
	state := os.Getenv("NBFERRY_TEST_CLUSTER")
	if state == "" {
		return nil, fmt.Errorf("this test needs the test cluster: %s", advice)
	}
	// live is mounted only inside the cluster's namespaces, so nothing here can reach
	// the machine's own processes or network.
	live := filepath.Join(state, "live")
	if _, err := os.Stat(filepath.Join(live, "on")); err != nil {
		return nil, fmt.Errorf("this test does not run on the laptop of the cluster in %s: %s", state, advice)
	}
	c := &Site{live: live, use: flock.New(filepath.Join(live, "use.lock"))}
	c.Endpoint = Endpoint{Port: 22, keys: []string{
		filepath.Join(live, "hosts/login/ssh_host_ed25519_key"),
		filepath.Join(live, "hosts/login/ssh_host_ecdsa_key"),
	}}
	if err := c.readKeys(); err != nil {
		return nil, err
	}
	return c, c.use.RLock()
})

// Cluster returns the test cluster. It skips the test under -short, and fails it if there is none.
func Cluster(t testing.TB) *Site {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the test cluster")
	}
	c, err := site()
	must(t, err)
	return c
}

// Exclusive gives the test the cluster to itself, once other test binaries have finished with it.
// Neither the test nor its parents may be parallel.
func (c *Site) Exclusive(t testing.TB) {
	t.Helper()
	if os.Getenv(exclusiveMark) != "" {
		return
	}
	t.Setenv(exclusiveMark, "1") // the testing package refuses this in a parallel test
	must(t, c.use.Unlock())
	must(t, c.use.Lock())
	t.Cleanup(func() {
		must(t, c.use.Unlock())
		must(t, c.use.RLock())
	})
}

const exclusiveMark = "NBFERRY_TEST_EXCLUSIVE"

// Root runs a bash script as root on a host, under "set -e", and returns its trimmed stdout.
func (c *Site) Root(t testing.TB, host Host, script string) string {
	t.Helper()
	out, err := output(nil, c.on(host, "bash", "-ec", script)...)
	must(t, err)
	return out
}

func (c *Site) on(host Host, argv ...string) []string {
	return slices.Concat(c.enter(host), []string{"/usr/bin/env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8", "TERM=dumb"}, argv)
}

// enter is the start of a command that runs in a host's namespaces.
func (c *Site) enter(host Host) []string {
	pid, _ := os.ReadFile(filepath.Join(c.live, "hosts", string(host), "pid")) // Without it, nsenter fails.
	return []string{"nsenter", "--target=" + strings.TrimSpace(string(pid)), "--net", "--uts", "--mount", "--pid"}
}

// HostLog returns the log of a host's sshd on port 22, which all tests share: filter it by user name.
func (c *Site) HostLog(t testing.TB, host Host) string {
	t.Helper()
	return readLog(t, filepath.Join(c.live, "log", "sshd-"+string(host)+".log"))
}

func readLog(t testing.TB, path string) string {
	t.Helper()
	log, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(log), "\r\n", "\n")
}

// StopController takes the cluster with Exclusive and stops slurmctld, at most until the test ends.
// User.CutController has the same effect for one user, in a parallel test.
func (c *Site) StopController(t testing.TB) {
	t.Helper()
	c.Exclusive(t)
	t.Cleanup(func() { c.StartController(t) })
	c.Root(t, Login, `pid=$(cat /run/slurmctld.pid); kill "$pid"; tail -f --pid "$pid" -s 0.1 /dev/null; rm -f /run/slurmctld.pid`)
}

// StartController starts slurmctld unless it is running, and waits until it answers.
func (c *Site) StartController(t testing.TB) {
	t.Helper()
	c.Root(t, Login, `[ -e /run/slurmctld.pid ] || slurmctld; until squeue >/dev/null 2>&1; do sleep 0.1; done`)
}

// next returns a number that no other test on this cluster gets.
func (c *Site) next(t testing.TB) int {
	t.Helper()
	lock := flock.New(filepath.Join(c.live, "counter.lock"))
	must(t, lock.Lock())
	defer func() { must(t, lock.Unlock()) }()
	file, err := os.OpenFile(filepath.Join(c.live, "counter"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = file.WriteString(".")
	must(t, err)
	info, err := file.Stat()
	must(t, err)
	must(t, file.Close())
	return int(info.Size())
}

// filter sets one named nftables chain on the login node; with no rules it removes the chain.
func (c *Site) filter(t testing.TB, name, hook string, rules ...string) {
	t.Helper()
	batch := fmt.Sprintf("table inet %[1]s\ndelete table inet %[1]s\n", name)
	if len(rules) > 0 {
		batch += fmt.Sprintf("table inet %s {\nchain rules {\ntype filter hook %s priority 0\n%s\n}\n}\n",
			name, hook, strings.Join(rules, "\n"))
	}
	c.Root(t, Login, "nft -f - <<<"+Quote(batch))
}

// Endpoint is an sshd on the login node, as the laptop reaches it.
type Endpoint struct {
	Port int
	// Fingerprint is that of the first host key, as "SHA256:…". By default that is an Ed25519 key.
	Fingerprint string
	// HostKeys are the public host keys, each as "TYPE BASE64".
	HostKeys []string

	keys []string
}

// Addr returns LoginName and the port, for dialling.
func (e *Endpoint) Addr() string { return net.JoinHostPort(LoginName, strconv.Itoa(e.Port)) }

// KnownHosts returns known_hosts lines for all of the host keys.
func (e *Endpoint) KnownHosts() string {
	name := LoginName
	if e.Port != 22 {
		name = fmt.Sprintf("[%s]:%d", LoginName, e.Port)
	}
	return name + " " + strings.Join(e.HostKeys, "\n"+name+" ") + "\n"
}

func (e *Endpoint) readKeys() error {
	e.HostKeys = nil
	for i, path := range e.keys {
		key, err := readPrivateKey(path)
		if err != nil {
			return err
		}
		if i == 0 {
			e.Fingerprint = key.fingerprint
		}
		e.HostKeys = append(e.HostKeys, key.public)
	}
	return nil
}
