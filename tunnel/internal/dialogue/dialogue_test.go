package dialogue

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAPlainPasswordPromptGetsTheSavedPassword(t *testing.T) {
	for question, want := range map[string]bool{
		"Password: ": true, "(me@login) Password:": true, "me@login's password: ": true, "Password for me@REALM: ": true, "LDAP Password: ": true,
		"Password + OTP: ": false, "One-time password (OATH) for `me': ": false, "New password: ": false, "Current password: ": false,
		"Passcode or option (1-1): ": false, "Password & verification code: ": false, "First Factor: ": false, "": false,
	} {
		require.Equal(t, want, WantsPassword(question), question)
	}
}

func TestPasswordThatWillExpireHasNot(t *testing.T) {
	require.True(t, Expired("Welcome\nWARNING: Your password has expired.\n"))
	require.True(t, Expired("You are required to change your password immediately (administrator enforced)."))
	require.False(t, Expired("Warning: your password will expire in 3 days."))
	require.False(t, Expired("If your password has expired, visit the help desk."))
}

const duo = "Enter a passcode or select one of the following options:\r\n\r\n 1. Duo Push to XXX-1234\r\n 2. Phone call\r\n\r\nPasscode or option (1-2): "

func TestMenuLeavesOutABannersList(t *testing.T) {
	const rules = "1. Be kind\n2. No notebooks on login nodes\n3. Cite us\n"
	require.Equal(t, []Option{{"Duo Push to XXX-1234", "1"}, {"Phone call", "2"}}, Menu(rules+duo))
	require.Empty(t, Menu(rules+"Password: "))
}

func FuzzServersWords(f *testing.F) {
	f.Add(duo)
	f.Add("Password: ")
	f.Add("Too many \"authentication\" failures\n")
	f.Fuzz(func(t *testing.T, text string) {
		options := Menu(text)
		require.Less(t, len(options), 100)
		for i, option := range options {
			require.Equal(t, strconv.Itoa(i+1), option.Reply)
			require.NotContains(t, option.Label, "\n")
		}
		require.False(t, WantsPassword(text) && (WantsNewPassword(text) || len(options) > 0))
		farewell, found := DisconnectMessage(errors.New("ssh: handshake failed: " + fmt.Sprintf("ssh: disconnect, reason 2: %q", text)))
		require.True(t, found)
		require.Equal(t, text, farewell)
	})
}
