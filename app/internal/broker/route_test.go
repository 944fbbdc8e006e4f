package broker

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/testdata/testbed"
)

// listensOn returns the address that a session's agent is bound to on its node.
func (r *rig) listensOn(id session.ID) string {
	r.Helper()
	port := ":" + r.agentPort(id)
	line := r.site.Root(r, testbed.Host(r.session(id).Node), "ss -Hltn sport = "+port)
	return strings.TrimSuffix(strings.Fields(line)[3], port)
}

func TestANodeWhoseFirewallIsSilentIsReachedByTheBrokersOwnSSH(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.DirectDial = time.Second
	r.restart()
	r.user.FirewallNodes(t, testbed.Drop)
	opened := r.start(smallRequest())
	require.Equal(t, opened.Session.JobID, testbed.Jupyter(t, opened.URL).Kernel().Run(whichJob))
	require.Equal(t, settings.RouteNode, r.broker.store.Memory(store.KeyOf(r.cluster)).Route)
	require.Zero(t, r.person.prompts())
}

// With a password, only the login node's own ssh can get to a node.
func TestTheLoginNodesSSHReachesAnAgentOnLoopbackAndOtherPortsBesideIt(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{NodeKey: true}, testbed.SSHDOptions{})
	r.cluster.Identity = ""
	r.user.FirewallNodes(t, testbed.Reject)
	r.broker.store.Remember(t.Context(), store.KeyOf(r.cluster), func(m *store.ClusterMemory) { m.Route = settings.RouteNode })
	request := smallRequest()
	request.Partition = "gpu"
	opened := r.start(request)
	id := opened.Session.ID
	require.Equal(t, "g1", testbed.Jupyter(t, opened.URL).Kernel().Run("import socket; print(socket.gethostname())"))
	require.Equal(t, "127.0.0.1", r.listensOn(id))
	require.Equal(t, "g1", r.overSSH(id, "hostname"))

	jupyter, err := net.Dial("tcp", port.Address(opened.Session.LocalPort))
	r.must(err)
	defer jupyter.Close()
	r.findsEveryAddress(id, testbed.G1)
	_, err = io.WriteString(jupyter, "GET /api HTTP/1.0\r\nHost: localhost\r\n\r\n")
	r.must(err)
	if got, err := io.ReadAll(jupyter); !strings.Contains(string(got), "version") {
		t.Errorf("a connection to Jupyter from before gets %q, %v", got, err)
	}
	require.Equal(t, 1, r.person.prompts())
	r.stop(id)
	testbed.Eventually(t, "the login node's ssh to be gone", func() bool { return r.user.Run(t, "pgrep -u $USER -x ssh || true") == "" })
}

func TestForwardingThatIsOffIsNamedBeforeAnySubmit(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{}, testbed.SSHDOptions{Config: []string{"AllowTcpForwarding no"}})
	calls := r.user.RecordCalls(t)
	_, err := r.try(smallRequest())
	if expect.Problem(t, err, "forwarding-off"); len(calls("salloc"))+len(calls("sbatch")) > 0 {
		t.Error("a job was submitted")
	}
	r.wantChecks(map[session.StepName]session.Code{session.CheckForwarding: "forwarding-off"})
}

func TestEveryLoginShellStartsANotebookOverOneSSHSession(t *testing.T) {
	t.Parallel()
	shells := map[testbed.Shell]string{testbed.Tcsh: ".tcshrc"}
	if testbed.All() {
		shells[testbed.Bash], shells[testbed.Zsh], shells[testbed.Fish] = ".bashrc", ".zshenv", ".config/fish/config.fish"
	}
	for shell, startUp := range shells {
		t.Run(string(shell), func(t *testing.T) {
			t.Parallel()
			r := newRigWith(t, testbed.UserOptions{Shell: shell}, testbed.SSHDOptions{Config: []string{"MaxSessions 1"}})
			r.user.WriteFile(t, startUp, "echo Submitted batch job 1\n")
			opened := r.start(smallRequest())
			if got := testbed.Jupyter(t, opened.URL).Kernel().Run(whichJob); got != opened.Session.JobID {
				t.Errorf("the kernel is in job %s, want %s", got, opened.Session.JobID)
			}
			if r.stop(opened.Session.ID); r.signIns() != 1 {
				t.Errorf("%d sign-ins", r.signIns())
			}
		})
	}
}
