package broker

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

func TestNoPushIsSentThatNobodyAskedFor(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]testbed.SSHDOptions{
		"autopush":  {PAM: testbed.AskPassword + testbed.Push, Files: testbed.Phone{Says: testbed.Autopush}.Files()},
		"login_duo": {Config: []string{testbed.ForcePush}, Files: testbed.Phone{Wait: 2 * time.Second}.Files()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRigWith(t, testbed.UserOptions{}, server)
			r.cluster.Identity, r.config.Timing.Tunnel.Approval = "", 200*time.Millisecond
			r.restart()
			id, _ := r.holdAt(session.Queued)
			waits := func(pushes int) {
				t.Helper()
				if r.await(id, session.NeedsSignIn); r.sshd.Pushes() != pushes || r.connections() != pushes {
					t.Fatalf("%d pushes, want %d:\n%s", r.sshd.Pushes(), pushes, r.sshd.Log())
				}
			}
			r.restart()
			waits(1)

			r.must(r.broker.SignIn(r.patience(), r.caller(), r.cluster))
			r.await(id, session.Queued)
			testbed.Eventually(t, "the push", func() bool { return r.sshd.Pushes() == 2 })
			r.sshd.Reset()
			if waits(2); r.person.prompts() != 1 {
				t.Errorf("the saved password was not used: %+v", r.person.asked)
			}
		})
	}
}

func TestASignInThatTheFirstReleaseJudgedSendsNoPush(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{}, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.Push, Files: testbed.Phone{Says: testbed.Autopush}.Files()})
	r.cluster.Identity = ""
	id, _ := r.holdAt(session.Queued)
	r.broker.store.Remember(t.Context(), store.KeyOf(r.cluster), func(known *store.ClusterMemory) { known.Unattended, known.PushChecked = true, false })
	r.restart()
	if r.await(id, session.NeedsSignIn); r.sshd.Pushes() != 1 || r.connections() != 2 {
		t.Errorf("%d pushes:\n%s", r.sshd.Pushes(), r.sshd.Log())
	}
}

func TestAJumpHostThatBeginsToPushIsNotDialledAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	jump := r.site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword})
	ssh := filepath.Join(r.config.Env.Home, ".ssh")
	r.must(os.Mkdir(ssh, 0o700))
	r.must(os.WriteFile(filepath.Join(ssh, "known_hosts"), []byte(jump.KnownHosts()), 0o600))
	r.cluster.Jump = r.user.Name + "@" + jump.Addr()
	id, _ := r.holdAt(session.Queued)

	// The jump host first, or a redial could be cut off in the middle of its sign-in there.
	jump.Stop()
	r.sshd.Stop()
	jump.Configure(testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.Push, Files: testbed.Phone{Says: testbed.Autopush}.Files()})
	jump.Start()
	if r.await(id, session.NeedsSignIn); jump.Pushes() != 1 {
		t.Errorf("%d pushes:\n%s", jump.Pushes(), jump.Log())
	}
}

func TestAPushThatIsMissedFailsTheCallAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{}, testbed.SSHDOptions{
		Config: []string{testbed.ForcePush}, Files: testbed.Phone{Wait: 2 * time.Second, Denies: true}.Files(),
	})
	r.config.Timing.Tunnel.Approval = 200 * time.Millisecond
	r.restart()
	_, err := r.try(smallRequest())
	if expect.Problem(t, err, session.Code(tunnel.NoShell)); r.sshd.Pushes() != 1 {
		t.Errorf("%d pushes:\n%s", r.sshd.Pushes(), r.sshd.Log())
	}
}
