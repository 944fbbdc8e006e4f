package tunnel_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// quickApproval lets a stand-in that waits a moment pass for a person.
const quickApproval = 50 * time.Millisecond

func pushLaptop(t *testing.T, server testbed.SSHDOptions, phone testbed.Phone) *laptop {
	t.Helper()
	server.Files = phone.Files()
	l := newLaptop(t, testbed.UserOptions{}, server)
	l.keyring.saved[l.passwordName()] = l.user.Password
	return l
}

// expectPush runs try, which must send one push and report whether that was noticed.
// A phone that is known only by its wait takes longer each time, until it stands out from the machine's own delays.
func (l *laptop) expectPush(phone testbed.Phone, try func() bool) {
	l.t.Helper()
	withLongerWaits(l.t, func(wait time.Duration) bool {
		if phone.Wait > 0 {
			phone.Wait, l.opts.Timing.Approval = wait, quickApproval
		}
		require.NoError(l.t, os.WriteFile(filepath.Join(l.sshd.Dir, "push"), []byte(phone.Files()["push"]), 0o755))
		before, noticed := l.sshd.Pushes(), try()
		require.Equal(l.t, before+1, l.sshd.Pushes())
		require.True(l.t, noticed || phone.Wait > 0)
		return noticed
	})
}

func TestAPushThatAsksNoQuestionNeedsAPerson(t *testing.T) {
	t.Parallel()
	spoken, silent := testbed.Phone{Says: testbed.Autopush}, testbed.Phone{Wait: quickApproval}
	byPassword := []string{"PasswordAuthentication yes", "KbdInteractiveAuthentication no"}
	for name, c := range map[string]struct {
		pam     testbed.PAM
		config  []string
		phone   testbed.Phone
		withKey bool
	}{
		"after a password":                {pam: testbed.AskPassword + testbed.Push, phone: spoken},
		"after a password, in silence":    {pam: testbed.AskPassword + testbed.Push, phone: silent},
		"before a password, in silence":   {pam: testbed.Push + testbed.AskPassword, phone: silent},
		"by the password method":          {pam: testbed.AskPassword + testbed.Push, config: byPassword, phone: spoken},
		"by that method, in silence":      {pam: testbed.AskPassword + testbed.Push, config: byPassword, phone: silent},
		"between a password and a key":    {testbed.AskPassword + testbed.Push, []string{"AuthenticationMethods keyboard-interactive,publickey"}, spoken, true},
		"after a key":                     {testbed.Push, []string{"AuthenticationMethods publickey,keyboard-interactive"}, spoken, true},
		"after a key, as an account rule": {testbed.AskPassword + "account required pam_exec.so stdout {dir}/push\n", nil, spoken, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := pushLaptop(t, testbed.SSHDOptions{PAM: c.pam, Config: c.config}, c.phone)
			if l.opts.Prompter = (&typist{}); c.withKey {
				l.withKey()
			}
			l.expectPush(c.phone, func() bool { return !l.connect().Unattended() })
			require.Len(t, l.keyring.all(), 1)
		})
	}
}

func TestOrdinaryMessagesAreNoPush(t *testing.T) {
	const notice = "Duo two-factor comes in May: approve the push on your device.\nHelp: https://help.example.org, or phone 555-0100.\n"
	l := newLaptop(t, testbed.UserOptions{}, testbed.SSHDOptions{
		PAM: testbed.AskPassword + "auth optional pam_echo.so file={dir}/notice\n", Config: []string{"Banner {dir}/banner"},
		Files: map[string]string{"notice": notice, "banner": notice + testbed.Autopush},
	})
	l.keyring.saved[l.passwordName()] = l.user.Password
	conn := l.connect()
	run(t, conn, "true")
	require.True(t, conn.Unattended())
}

func TestAPushAtAJumpHostIsReportedEvenIfTheNextHopIsDown(t *testing.T) {
	l := pushLaptop(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.Push}, testbed.Phone{Says: testbed.Autopush}).withKey()
	behind := l.site.NewSSHD(t, testbed.SSHDOptions{})
	l.target.Jump, l.target.Port, l.target.HostKey = l.user.Name+"@"+l.sshd.Addr(), behind.Port, behind.Fingerprint
	require.False(t, l.connect().Unattended())

	behind.Stop()
	require.True(t, l.fails(tunnel.Unreachable).Attended)
	require.Equal(t, 2, l.sshd.Pushes())
}

func TestAPushBehindAProxyCommandNeedsAPerson(t *testing.T) {
	t.Parallel()
	const connect = `exec 3<>"/dev/tcp/$1/$2"; cat <&3 & exec cat >&3`
	says := "echo " + testbed.Quote(testbed.Autopush) + " >&2; "
	proxied := func(t *testing.T, script string) *laptop {
		l := plainLaptop(t).withKey()
		l.write("proxy", "%s\n", script)
		l.write("config", "ProxyCommand bash %s %s %%p\n", l.path("proxy"), testbed.LoginIP)
		return l
	}
	for name, before := range map[string]string{"none": "", "known by its words": says} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, before == "", proxied(t, before+connect).connect().Unattended())
		})
	}
	t.Run("known by its wait", func(t *testing.T) {
		l := proxied(t, "")
		l.opts.Timing.Approval = quickApproval
		withLongerWaits(t, func(wait time.Duration) bool {
			l.write("proxy", "sleep %g; %s\n", wait.Seconds(), connect)
			return !l.connect().Unattended()
		})
	})
	t.Run("missed", func(t *testing.T) {
		require.True(t, proxied(t, says+"exit 255").fails(tunnel.Unreachable).Attended)
	})
}

// endShell ends the connection's login shell, as a login node's reaper would.
func endShell(t *testing.T, conn *tunnel.Conn) {
	t.Helper()
	_, err := conn.Run(t.Context(), `kill -KILL $$; sleep 60`)
	requireKind(t, tunnel.NoShell, err)
}

func TestAForcedCommandThatPushesGetsOneSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config []string
		phone  testbed.Phone
	}{
		"known by its wait":  {phone: testbed.Phone{Wait: quickApproval}},
		"known by its words": {phone: testbed.Phone{Says: testbed.Autopush}},
		"known by its name":  {config: []string{"SetEnv PATH=/usr/bin:/bin:{dir}"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := pushLaptop(t, testbed.SSHDOptions{Config: append(c.config, testbed.ForcePush)}, c.phone).withKey()
			var conn *tunnel.Conn
			l.expectPush(c.phone, func() bool {
				conn = l.connect()
				require.False(t, conn.SessionPushChecked())
				run(t, conn, "true")
				require.True(t, conn.SessionPushChecked())
				return !conn.Unattended()
			})

			pushes := l.sshd.Pushes()
			endShell(t, conn)
			_, err := conn.Run(t.Context(), "true")
			requireKind(t, tunnel.Lost, err)
			require.Equal(t, pushes, l.sshd.Pushes())
		})
	}
}

func TestAForcedCommandsPushThatIsMissedIsNotRepeated(t *testing.T) {
	phone := testbed.Phone{Wait: quickApproval, Denies: true}
	l := pushLaptop(t, testbed.SSHDOptions{Config: []string{testbed.ForcePush}}, phone).withKey()
	var conn *tunnel.Conn
	l.expectPush(phone, func() bool {
		conn = l.connect()
		require.Error(t, conn.StartShell(t.Context()))
		return !conn.Unattended()
	})
	pushes := l.sshd.Pushes()
	_, err := conn.Run(t.Context(), "true")
	require.Error(t, err)
	requireKind(t, tunnel.NoShell, conn.SessionPushErr())
	require.Equal(t, pushes, l.sshd.Pushes())
}

func TestAForcedCommandThatPushesAndHangsIsNotRunAgain(t *testing.T) {
	l := pushLaptop(t, testbed.SSHDOptions{Config: []string{testbed.ForcePush}}, testbed.Phone{Says: testbed.Autopush, Wait: time.Minute}).withKey()
	var conn *tunnel.Conn
	withLongerWaits(t, func(wait time.Duration) bool {
		l.opts.Timing.Shell = wait
		conn = l.connect()
		require.Error(t, conn.StartShell(t.Context()))
		return !conn.Unattended()
	})
	sessions := strings.Count(l.sshd.Log(), "Starting session")
	require.Error(t, conn.StartShell(t.Context()))
	requireKind(t, tunnel.Lost, conn.Err())
	l.logged(sessions, "Starting session")
}

func TestAShellThatCannotForkIsNoMissedPush(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.opts.Timing.Approval = quickApproval
	l.user.WriteFile(t, ".bashrc", "rm ~/.bashrc; echo 'bash: fork: retry: Resource temporarily unavailable' >&2; sleep 0.3; exit 254\n")
	conn := l.connect()
	requireKind(t, tunnel.NoShell, conn.StartShell(t.Context()))
	run(t, conn, "true")
	require.True(t, conn.Unattended())
}

func TestOtherShellsAreStillReplaced(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) *laptop{
		"a forced command that only passes it on": func(t *testing.T) *laptop {
			return plainLaptop(t, `ForceCommand eval "$SSH_ORIGINAL_COMMAND"`)
		},
		"slow start-up files": func(t *testing.T) *laptop {
			l := plainLaptop(t)
			l.user.WriteFile(t, ".bashrc", "sleep 0.3\n")
			l.opts.Timing.Approval = quickApproval
			return l
		},
	} {
		t.Run(name, func(t *testing.T) {
			conn := prepare(t).withKey().connect()
			endShell(t, conn)
			run(t, conn, "true")
			require.True(t, conn.Unattended())
		})
	}
}
