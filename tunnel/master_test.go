package tunnel_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// startMaster leaves a ControlMaster as the only way in.
func (l *laptop) startMaster(command ...string) *os.Process {
	l.t.Helper()
	l.write("config", "Host %s\n ControlPath %s\n", testbed.LoginName, l.path("master-%p"))
	l.opts.Timing.Master = testbed.Patience
	return l.serve(l.path(fmt.Sprint("master-", l.sshd.Port)), "ssh", append([]string{
		"-M", "-F", l.path("config"), "-i", l.user.KeyFile, "-o", "UserKnownHostsFile=" + l.path("known_hosts"),
		"-p", fmt.Sprint(l.sshd.Port), l.user.Name + "@" + testbed.LoginName,
	}, command...)...)
}

// requireMaster checks that the user's own ssh can still use the master, and that nobody else signed in.
func (l *laptop) requireMaster() {
	l.t.Helper()
	l.exec("ssh", "-F", l.path("config"), "-o", "BatchMode=yes", "-p", fmt.Sprint(l.sshd.Port), l.user.Name+"@"+testbed.LoginName, "true")
	l.logged(1, signedIn)
}

func TestControlMasterIsReused(t *testing.T) {
	eachConfigReader(t, func(t *testing.T, l *laptop) {
		master := l.startMaster("-N")
		conn := l.connect()
		require.Equal(t, []string{"control-master"}, conn.Identity().Methods)
		require.True(t, conn.Unattended())
		require.NoError(t, conn.CheckForwarding(t.Context()))
		_, err := conn.Run(t.Context(), "kill -KILL $$; sleep 600")
		requireKind(t, tunnel.NoShell, err)
		require.Equal(t, "again", run(t, conn, "echo again"))
		requireEcho(t, dialed(t)(conn.Dial(t.Context(), fmt.Sprint("localhost:", l.echoServer(testbed.Login, "127.0.0.1")))))
		conn.Close()

		conn = l.connect()
		l.logged(1, signedIn)
		require.NoError(t, master.Signal(syscall.SIGKILL))
		awaitLoss(t, conn)
		l.fails(tunnel.NeedsPerson)

		// The key may be followed by a push, for all that the master has shown.
		connections := strings.Count(l.sshd.Log(), "Connection from")
		l.withKey().opts.NeedMaster = conn.ViaMaster()
		l.fails(tunnel.NeedsPerson)
		l.logged(connections, "Connection from")
	})
}

func TestControlMasterOutlivesOurRefusedAndUnfinishedForwards(t *testing.T) {
	l := plainLaptop(t)
	l.startMaster("-N")
	addr := fmt.Sprint("c1:", l.echoServer(testbed.C1, "0.0.0.0"))
	conn := l.connect()
	open := dialed(t)(conn.Dial(t.Context(), addr))
	_, err := conn.Dial(t.Context(), "c1:1")
	requireKind(t, tunnel.NodeUnreachable, err)

	l.sshd.Drop()
	ctx, stop := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer stop()
	_, err = conn.Dial(ctx, addr)
	requireKind(t, tunnel.NodeUnreachable, err)
	conn.Close()
	_, err = open.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	l.sshd.Restore()
	l.requireMaster()
}

func TestControlMasterOfAJumpHost(t *testing.T) {
	l := plainLaptop(t)
	l.startMaster("-N")
	l.target = tunnel.Target{Host: "localhost", Port: l.sshd.Port, User: l.user.Name, Jump: l.user.Name + "@" + l.sshd.Addr(), HostKey: l.sshd.Fingerprint}
	conn, _ := l.dial(typed(l.user.Password))
	require.Equal(t, "in", run(t, conn, "echo in"))
}

func TestControlMasterWithNoSessionToSpareIsPassedOver(t *testing.T) {
	l := plainLaptop(t, "MaxSessions 1")
	l.startMaster("sleep 600")
	l.logged(1, "Starting session")
	require.Equal(t, []string{"publickey"}, l.withKey().connect().Identity().Methods)
	l.exec("ssh", "-F", l.path("config"), "-O", "check", "-p", fmt.Sprint(l.sshd.Port), testbed.LoginName)
}

func TestControlMasterTellsAQuietLinkFromADeadOne(t *testing.T) {
	l := plainLaptop(t)
	l.user.WriteFile(t, ".bash_profile", "until [ -e go ]; do sleep 0.05; done\n")
	l.startMaster("-N")
	refusals := func() int { return strings.Count(l.sshd.Log(), "port 1: failed") }
	// A probe goes out only once the last has been answered. While the start-up files run, the answer is a refused forward.
	withLongerWaits(t, func(wait time.Duration) bool {
		l.opts.Timing.Keepalive, l.opts.Timing.Dead = 10*time.Millisecond, 2*wait
		conn, before := l.connect(), refusals()
		defer conn.Close()
		testbed.Eventually(t, "answered probes", func() bool { return refusals() >= before+3 || conn.Err() != nil })
		return conn.Err() == nil
	})

	// After that it is the shell that answers, even while a script runs. This one waits until it has read three probes.
	l.user.WriteFile(t, "go", "")
	l.opts.Timing.Dead = testbed.Patience
	conn, before := l.connect(), refusals()
	result, err := conn.Run(t.Context(), `taken() { awk '/^rchar/ {print $2}' /proc/$$/io; }
		printf a >&2; from=$(taken); until (($(taken) >= from + 15)); do sleep 0.02; done; printf b >&2`)
	require.NoError(t, err)
	require.Equal(t, "ab", string(result.Stderr))
	l.logged(before, "port 1: failed")

	// On a busy machine this may pass before the drop, with the same outcome.
	l.opts.Timing.Dead = 500 * time.Millisecond
	conn = l.connect()
	_ = conn.StartShell(t.Context())
	l.sshd.Drop()
	_, err = conn.Run(t.Context(), "true")
	require.ErrorContains(t, new(requireKind(t, tunnel.Lost, err)), "stopped answering")
	l.opts.Timing.Master, l.opts.Timing.Connect = 100*time.Millisecond, 100*time.Millisecond
	l.fails(tunnel.Unreachable)
	l.opts.NeedMaster = true
	withLongerWaits(t, func(wait time.Duration) bool {
		l.opts.Timing.Master = wait
		_, _, err = l.try()
		return strings.Contains(fmt.Sprint(err), "ControlMaster gets no answer")
	})
	requireKind(t, tunnel.Unreachable, err)
}

func TestSocketThatIsNoMasterIsPassedOver(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.startAgent(1)
	l.write("stale", "")
	l.opts.Timing.Master = 200 * time.Millisecond
	for _, name := range []string{"missing", "stale", "agent"} {
		l.write("config", "ControlPath "+l.path(name))
		require.Equal(t, []string{"publickey"}, l.connect().Identity().Methods)
	}
}
