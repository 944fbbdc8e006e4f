package broker

import (
	"strconv"
	"strings"
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/testdata/testbed"
)

// listensOn returns the address that a session's Jupyter is bound to on its node.
func (r *rig) listensOn(id session.ID) string {
	r.Helper()
	port := ":" + strconv.Itoa(r.server(id).Port)
	line := r.site.Root(r, testbed.Host(r.session(id).Node), "ss -Hltn sport = "+port)
	return strings.TrimSuffix(strings.Fields(line)[3], port)
}

func TestFirewalledNodesAreReachedBySSHAndThatIsRemembered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		verdict testbed.Verdict
		// With a password only the login node's own ssh can get to a node.
		password bool
	}{"dropped, own client": {testbed.Drop, false}, "rejected, login node's ssh": {testbed.Reject, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRigWith(t, testbed.UserOptions{NodeKey: c.password}, testbed.SSHDOptions{})
			if c.password {
				r.cluster.Identity = ""
			}
			r.config.Timing.DirectDial = timing.Default().DirectDial
			r.restart()
			r.user.FirewallNodes(t, c.verdict)
			first := r.start(smallRequest())
			testbed.Jupyter(t, first.URL).Kernel().Run("1")
			r.stop(first.Session.ID)

			r.restart()
			elsewhere := smallRequest()
			elsewhere.Partition = "gpu"
			second := r.start(elsewhere)
			if node := testbed.Jupyter(t, second.URL).Kernel().Run("import socket; print(socket.gethostname())"); node != "g1" {
				t.Errorf("the second notebook is on %s", node)
			}
			if bound := r.listensOn(second.Session.ID); bound != "127.0.0.1" {
				t.Errorf("with the route remembered, Jupyter listens on %s", bound)
			}
			if asked := r.person.prompts(); asked > 1 || asked == 1 && !c.password {
				t.Errorf("the user was asked %+v", r.person.asked)
			}
			r.stop(second.Session.ID)
		})
	}
}

func TestChosenRouteIsKeptTo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.Unreachable = r.config.Timing.Retry
	r.restart()
	r.cluster.Route = settings.RouteNode
	s := r.start(smallRequest()).Session
	if bound := r.listensOn(s.ID); bound != "127.0.0.1" {
		t.Errorf("Jupyter listens on %s", bound)
	}
	r.stop(s.ID)

	r.cluster.Route = settings.RouteDirect
	r.user.FirewallNodes(t, testbed.Reject)
	_, err := r.try(smallRequest())
	if p := expect.Problem(t, err, session.NodeUnreachable); !strings.Contains(p.Detail, "direct, c1") || strings.Contains(p.Detail, "node, c1") {
		t.Errorf("tried:\n%s", p.Detail)
	}
	r.wantJobs()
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
