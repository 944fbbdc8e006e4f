package tunnel_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// eachPasswordMethod runs a test against the password method and against PAM's own prompt.
func eachPasswordMethod(t *testing.T, config []string, test func(*testing.T, *laptop)) {
	t.Helper()
	t.Parallel()
	for name, pam := range map[string]testbed.PAM{"password": "", "keyboard-interactive": testbed.AskPassword} {
		t.Run(name, func(t *testing.T) {
			test(t, newLaptop(t, testbed.UserOptions{}, testbed.SSHDOptions{PAM: pam, Config: config}))
		})
	}
}

func TestPasswordIsSavedOnlyOnRequestAndWhenRight(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		conn, prompts := l.dial(remembered("wrong"), typed(l.user.Password))
		require.Equal(t, tunnel.AskPassword, prompts[0].Kind)
		require.Equal(t, fmt.Sprintf("%s@%s", l.user.Name, l.sshd.Addr()), prompts[0].Hop)
		require.True(t, prompts[0].CanRemember)
		require.False(t, prompts[0].Rejected)
		require.True(t, prompts[1].Rejected)
		require.Empty(t, l.keyring.all())
		require.False(t, conn.Unattended())

		conn, _ = l.dial(remembered(l.user.Password))
		require.Equal(t, secrets{l.passwordName(): l.user.Password}, l.keyring.all())
		require.True(t, conn.Unattended())

		conn = l.connect()
		require.True(t, conn.Unattended())
		require.Equal(t, l.user.Name, run(t, conn, "whoami"))
		l.logged(1, failedTry)
	})
}

func TestChangedPasswordCostsOneFailedTry(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		l.keyring.saved[l.passwordName()] = l.user.Password
		l.user.SetPassword(t, "a newer one")
		for range 3 {
			l.fails(tunnel.NeedsPerson)
			require.Empty(t, l.keyring.all())
		}
		l.dial(typed(l.user.Password))
		l.logged(1, signedIn)
		l.logged(1, failedTry)
	})
}

func TestChangedPasswordIsAskedForAfterOneRejection(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		l.keyring.saved[l.passwordName()] = "last term's"
		_, prompts := l.dial(remembered(l.user.Password))
		require.True(t, prompts[0].Rejected)
		require.Equal(t, secrets{l.passwordName(): l.user.Password}, l.keyring.all())
		l.logged(1, failedTry)
	})
}

func TestRejectionByHangingUpIsStillARejection(t *testing.T) {
	eachPasswordMethod(t, []string{"MaxAuthTries 1"}, func(t *testing.T, l *laptop) {
		l.keyring.saved[l.passwordName()] = "last term's"
		l.fails(tunnel.NeedsPerson)
		require.Empty(t, l.keyring.all())
		_, prompts := l.dial(typed("wrong"), typed(l.user.Password))
		require.True(t, prompts[1].Rejected)
	})
}

func TestThreeWrongPasswordsEndTheSignIn(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		l.fails(tunnel.Denied, typed("a"), typed("b"), typed("c"), typed(l.user.Password))
		l.logged(3, failedTry)
	})
}

func TestCancelMakesNoFurtherTry(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		require.ErrorIs(t, new(l.fails(tunnel.Cancelled, cancel, typed(l.user.Password))), errCancelled)
		l.logged(1, leftEarly)
		l.logged(1, connections)
		l.logged(0, failedTry)
	})
}

func TestNobodyToAskStartsNoMethod(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		l.fails(tunnel.NeedsPerson)
		l.logged(1, leftEarly)
		l.logged(0, failedTry+"|Postponed")
	})
}

func TestExpiredPasswordIsNamed(t *testing.T) {
	eachPasswordMethod(t, nil, func(t *testing.T, l *laptop) {
		l.user.ExpirePassword(t)
		l.keyring.saved[l.passwordName()] = l.user.Password
		// The password method lets the user in, and then refuses everything.
		conn, _, err := l.try()
		if err == nil {
			requireKind(t, tunnel.PasswordExpired, conn.CheckForwarding(t.Context()))
			_, err = conn.Run(t.Context(), "true")
		}
		require.Contains(t, requireKind(t, tunnel.PasswordExpired, err).Detail, "password")

		_, err = l.withKey().connect().Run(t.Context(), "true")
		requireKind(t, tunnel.PasswordExpired, err)
	})
}

func TestBrokenKeyringOffersNothing(t *testing.T) {
	l := plainLaptop(t)
	l.keyring.err = errors.New("no Secret Service")
	conn, prompts := l.dial(remembered(l.user.Password))
	require.False(t, prompts[0].CanRemember)
	require.False(t, conn.Unattended())
}

func TestChainsFollowTheServersOrder(t *testing.T) {
	t.Parallel()
	const key, password, interactive = "publickey", "password", "keyboard-interactive"
	for name, c := range map[string]struct {
		chain   string
		pam     testbed.PAM
		prompts []tunnel.PromptKind
		methods []string
	}{
		"key, code":           {key + "," + interactive, testbed.AskCode, []tunnel.PromptKind{tunnel.AskChallenge}, []string{key, interactive}},
		"code, key":           {interactive + "," + key, testbed.AskCode, []tunnel.PromptKind{tunnel.AskChallenge}, []string{interactive, key}},
		"password, key":       {password + "," + key, "", []tunnel.PromptKind{tunnel.AskPassword}, []string{password, key}},
		"key, password":       {key + "," + password, "", []tunnel.PromptKind{tunnel.AskPassword}, []string{key, password}},
		"password, code":      {interactive, testbed.AskPassword + testbed.AskCode, []tunnel.PromptKind{tunnel.AskPassword, tunnel.AskChallenge}, []string{interactive}},
		"key, code, password": {key + "," + interactive, testbed.AskCode + testbed.AskPassword, []tunnel.PromptKind{tunnel.AskChallenge, tunnel.AskPassword}, []string{key, interactive}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t, testbed.UserOptions{TOTP: true}, testbed.SSHDOptions{PAM: c.pam, Config: []string{"AuthenticationMethods " + c.chain}}).withKey()
			var answers []tunnel.Answer
			hasCode := false
			for _, kind := range c.prompts {
				if kind == tunnel.AskChallenge {
					answers, hasCode = append(answers, remembered(l.user.Code())), true
				} else {
					answers = append(answers, remembered(l.user.Password))
				}
			}
			conn, prompts := l.dial(answers...)
			for i, prompt := range prompts {
				require.Equal(t, c.prompts[i], prompt.Kind)
				require.Equal(t, prompt.Kind == tunnel.AskPassword, prompt.CanRemember)
			}
			require.Equal(t, c.methods, conn.Identity().Methods)
			require.Equal(t, !hasCode, conn.Unattended())
			for _, secret := range l.keyring.all() {
				require.Equal(t, l.user.Password, secret)
			}
			for range 4 {
				run(t, conn, "true")
			}
			l.logged(1, signedIn)
			l.logged(0, failedTry)
		})
	}
}

func TestSavedPasswordDoesNotAnswerTheCode(t *testing.T) {
	l := newLaptop(t, testbed.UserOptions{TOTP: true}, testbed.SSHDOptions{
		PAM: testbed.AskPassword + testbed.AskCode, Config: []string{"Banner {dir}/banner"},
		Files: map[string]string{"banner": "  *** Authorised <use> only ***\n\nTel. 100%\n"},
	})
	l.keyring.saved[l.passwordName()] = l.user.Password
	_, prompts := l.dial(typed(l.user.Code()))
	require.Equal(t, fmt.Sprintf("One-time password (OATH) for `%s': ", l.user.Name), prompts[0].Text)
	require.Equal(t, "  *** Authorised <use> only ***\n\nTel. 100%", prompts[0].Banner)

	// After a wrong code the password is in doubt. It stays saved once it has been confirmed.
	_, prompts = l.dial(typed("000000"), typed(l.user.Password), typed(l.user.Code()))
	require.True(t, prompts[1].Rejected)
	require.False(t, prompts[2].Rejected)
	require.Equal(t, secrets{l.passwordName(): l.user.Password}, l.keyring.all())
}

func TestPromptEndsWhenTheServerStopsWaiting(t *testing.T) {
	l := plainLaptop(t)
	l.opts.Prompter = askFunc(func(ctx context.Context, _ tunnel.Prompt) (tunnel.Answer, error) {
		l.sshd.Reset()
		<-ctx.Done()
		return tunnel.Answer{}, ctx.Err()
	})
	l.fails(tunnel.AnswerLate)
}

func TestLinkLostAfterARejectionInvitesNoRetry(t *testing.T) {
	l := plainLaptop(t)
	l.keyring.saved[l.passwordName()] = "last term's"
	l.opts.Prompter = askFunc(func(ctx context.Context, _ tunnel.Prompt) (tunnel.Answer, error) {
		l.sshd.Reset()
		<-ctx.Done()
		return tunnel.Answer{}, ctx.Err()
	})
	l.fails(tunnel.Denied)
	require.Empty(t, l.keyring.all())
}

func TestPasswordWithoutAVerdictIsKeptButNotResent(t *testing.T) {
	l := newLaptop(t, testbed.UserOptions{}, testbed.SSHDOptions{
		PAM:   testbed.AskPassword + "auth required pam_exec.so quiet {dir}/slow\n",
		Files: map[string]string{"slow": "#!/bin/sh\n: >\"${0%/*}/reached\"\nexec /bin/sleep 10\n"},
	})
	l.keyring.saved[l.passwordName()] = l.user.Password
	failed := make(chan error, 1)
	go func() {
		_, _, err := l.try()
		failed <- err
	}()
	testbed.Eventually(t, "the password to arrive", func() bool { return exists(l.sshd.Dir + "/reached") })
	l.sshd.Reset()
	requireKind(t, tunnel.NeedsPerson, <-failed)
	require.Len(t, l.keyring.all(), 1)
}
