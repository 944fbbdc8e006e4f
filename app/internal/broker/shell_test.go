package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/apps"
	"nbferry/notebook/console"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// A typist is the user's end of one shell.
type typist struct {
	r     *rig
	typed chan console.Input
	leave context.CancelFunc
	ended chan struct{}
	code  int
	err   error

	mu             sync.Mutex
	output, errors strings.Builder
}

func (ty *typist) Read(ctx context.Context) (console.Input, error) {
	select {
	case in := <-ty.typed:
		return in, nil
	case <-ctx.Done():
		return console.Input{}, ctx.Err()
	}
}

func (ty *typist) Write(out console.Output) error {
	ty.mu.Lock()
	defer ty.mu.Unlock()
	map[bool]*strings.Builder{false: &ty.output, true: &ty.errors}[out.Errors].Write(out.Data)
	return nil
}

var xterm = console.Terminal{Type: "xterm", Size: console.Size{Rows: 30, Columns: 100}}

func (r *rig) typeInto(shell func(context.Context, console.Console) (int, error), keys string) *typist {
	ctx, leave := context.WithCancel(r.patience())
	ty := &typist{r: r, typed: make(chan console.Input, 10), leave: leave, ended: make(chan struct{})}
	go func() {
		defer close(ty.ended)
		ty.code, ty.err = shell(ctx, ty)
	}()
	r.Cleanup(func() {
		leave()
		if <-ty.ended; r.Failed() {
			r.Logf("a shell ended with %d, %v after:\n%.3000s\n%.3000s", ty.code, ty.err, &ty.output, &ty.errors)
		}
	})
	return ty.press(keys)
}

func (r *rig) shell(id session.ID, t console.Terminal, keys string) *typist {
	return r.typeInto(func(ctx context.Context, user console.Console) (int, error) {
		return r.broker.Shell(ctx, r.caller(), id, t, user)
	}, keys)
}

func (ty *typist) press(keys string) *typist {
	ty.typed <- console.Input{Keys: []byte(keys)}
	return ty
}

func (ty *typist) shows(text string) *typist {
	ty.r.Helper()
	testbed.Eventually(ty.r, "the shell to show "+text, func() bool {
		select {
		case <-ty.ended:
			defer func() {
				if !strings.Contains(ty.output.String(), text) {
					ty.r.Fatalf("the shell ended without showing %q", text)
				}
			}()
		default:
		}
		ty.mu.Lock()
		defer ty.mu.Unlock()
		return strings.Contains(ty.output.String(), text)
	})
	return ty
}

func (ty *typist) exits(code int) *typist {
	ty.r.Helper()
	ty.typed <- console.Input{End: true}
	<-ty.ended
	if ty.r.must(ty.err); ty.code != code {
		ty.r.Fatalf("the shell exited with %d, want %d", ty.code, code)
	}
	return ty
}

func (ty *typist) fails(want session.Code) {
	ty.r.Helper()
	<-ty.ended
	expect.Problem(ty.r, ty.err, want)
}

// working begins a session whose job has set itself up, and costs nothing.
func (r *rig) working(submit scheduler.Submit) session.Session {
	r.Helper()
	request := smallRequest()
	request.Submit = submit
	request.Modules, request.Setup = []string{"python/3.11"}, "export COURSE=$'m l\\n2'; cd ~/.ssh; sleep 3000"
	s := r.settingUp(request)
	testbed.Eventually(r, "the set-up lines", func() bool { return r.running(testbed.Host(s.Node), "^sleep 3000") })
	return s
}

func (r *rig) running(host testbed.Host, pattern string) bool {
	return r.user.On(r, host, "pgrep -u $USER -f "+testbed.Quote(pattern)+" || true") != ""
}

func (r *rig) awaitNoShell(node testbed.Host) {
	r.Helper()
	testbed.Eventually(r, "the shell to be gone", func() bool {
		return !r.running(node, "^sleep 4000|^bash (--rcfile|-s)")
	})
}

func TestAShellJoinsTheJobOnEveryScheduler(t *testing.T) {
	t.Parallel()
	for _, c := range contracts {
		t.Run(string(c.name), func(t *testing.T) {
			t.Parallel()
			r := c.rig(t)
			r.user.WriteFile(t, ".bashrc", "export COURSE=other; alias greet='echo hello $((6*7))'; cd /")
			s := r.working(scheduler.SubmitAuto)
			signIns := r.signIns()

			// More than every buffer on the way, in both directions.
			const lines = 100_000
			piped := r.shell(s.ID, console.Terminal{}, fmt.Sprintf(`echo "$HOSTNAME $%s $PWD $COURSE $LOADEDMODULES $(type -t module)"; echo aside >&2; cat; exit 7`, c.idVariable)+"\n")
			piped.press(strings.Repeat("a line\x00\xff of data\n", lines)).exits(7)
			want := fmt.Sprintf("%s %s %s/.ssh m l\n2 python/3.11 function\n", c.node, s.JobID, r.user.Home) + strings.Repeat("a line\x00\xff of data\n", lines)
			if piped.output.String() != want || !strings.HasPrefix(piped.errors.String(), "aside\n") {
				t.Errorf("it printed %d bytes, want %d that begin %.80q", piped.output.Len(), len(want), want)
			}

			ty := r.shell(s.ID, xterm, `greet; echo "$TERM $(stty size) ${PWD##*/} ${COURSE:0:3}."; sleep 4000`+"\r")
			ty.shows("hello 42").shows("xterm 30 100 .ssh m l.").shows("[" + string(s.ID) + "] ")
			testbed.Eventually(t, "the command to run", func() bool { return r.running(c.node, "^sleep 4000") })
			ty.leave()
			r.awaitNoShell(c.node)

			last := r.shell(s.ID, xterm, "greet\r").shows("hello 42")
			if got := r.session(s.ID); got.State != session.Starting || r.signIns() != signIns {
				t.Errorf("after %d more sign-ins the session is %+v", r.signIns()-signIns, got)
			}
			r.stop(s.ID)
			last.fails(session.ShellTooLate)
			r.awaitNoShell(c.node)
			r.shell(s.ID, xterm, "").fails(session.ShellTooLate)
		})
	}
}

func TestAShellNeedsNoSSHSessionAndEndsWhenTheLinkGoes(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{}, testbed.SSHDOptions{Config: []string{"MaxSessions 1"}})
	r.config.Timing.ShellSilence = 3 * time.Second
	r.restart()
	s := r.working(scheduler.SubmitBatch)
	for _, cut := range []struct {
		terminal console.Terminal
		fault    func()
	}{{console.Terminal{}, r.sshd.Reset}, {xterm, r.sshd.Drop}} {
		ty := r.shell(s.ID, cut.terminal, "echo in $((6*7)); sleep 4000\n").shows("in 42")
		cut.fault()
		r.awaitNoShell(testbed.C1)
		r.sshd.Reset()
		r.sshd.Restore()
		ty.fails(session.ShellCutOff)
		r.wantJobs(s.JobID)
	}
}

func TestAShellOverAControlMaster(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.borrowMaster()

	s := r.working(scheduler.SubmitAuto)
	r.shell(s.ID, xterm, "echo on $HOSTNAME; exit 3\r").shows("on c1").exits(3)
	if r.signIns() != 1 {
		t.Errorf("there were %d sign-ins", r.signIns())
	}
}

// The stand-in runs its jobs where it is called. So this job is begun on w1, and entered from the login node.
func TestAShellInAnLSFJobOnAnotherHostNeedsNoSSHToIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.AddLSF(t, "")
	login := r.cluster
	r.cluster.Host, r.cluster.Port, r.cluster.HostKey, r.cluster.Jump = string(testbed.W1), 0, "", r.user.Name+"@"+r.sshd.Addr()
	folder := filepath.Join(r.config.Env.Home, ".ssh")
	r.must(errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(folder+"/config", []byte("IdentityFile "+r.user.KeyFile+"\n"), 0o600),
		os.WriteFile(folder+"/known_hosts", []byte(r.sshd.KnownHosts()+r.site.KnownHostsWith(t, testbed.W1)), 0o600)))
	s := r.working(scheduler.SubmitAuto)

	// With a password, neither this computer nor the login node can sign in to w1.
	login.Name, login.Identity = "login", ""
	conn, failure := r.broker.remote(login).SignIn(r.patience(), r.caller())
	if failure != nil {
		t.Fatal(failure)
	}
	var at agent.Address
	testbed.Eventually(t, "the agent", func() bool {
		folders, err := conn.Site(r.patience(), "lsf").ReadFolders(r.patience(), map[string]bool{string(s.ID): false}, nil, 0)
		r.must(err)
		at = folders[string(s.ID)].Jobs[1].Agent
		return at.Port != 0
	})
	dialer := conn.AgentDialer(machine.Node{Name: s.Node, Hosts: s.Node, JobID: s.JobID, Scheduler: "lsf", Agent: at})
	defer dialer.Close()
	command, err := notebook.ShellCommand(notebook.Job{Session: string(s.ID), Number: 1}, settings.Scheduler("lsf").Kind(), notebook.ShellRequest{OnTerminal: true})
	r.must(err)
	bash, err := dialer.Start(r.patience(), agent.Command{Args: command, Terminal: xterm, Silence: testbed.Patience})
	r.must(err)
	r.typeInto(bash.Attend, "echo on $HOSTNAME in $LSB_JOBID; exit 5\n").exits(5).shows("on w1 in " + s.JobID)
}

func TestAShellInAnAttachedSessionIsRefusedWithoutASignIn(t *testing.T) {
	broker, err := New(Config{StateDir: t.TempDir(), Vault: new(model.Vault)})
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	if _, err := broker.add(machine.Record{ID: "byhand", PreflightDone: true, Attached: &apps.Server{Hosts: []string{"c1"}}}, nil); err != nil {
		t.Fatal(err)
	}
	_, err = broker.Shell(t.Context(), session.Caller{}, "byhand", xterm, nil)
	expect.Problem(t, err, session.ShellAttached)
}
