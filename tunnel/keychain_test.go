//go:build linux

package tunnel_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
	"nbferry/tunnel/internal/keys"
)

// This changes what all sign-ins share, so only its own cases run beside each other.
func TestAPassphraseInApplesKeychain(t *testing.T) {
	standIn, err := filepath.Abs("testdata/apple-ssh-add")
	require.NoError(t, err)
	keys.AppleSSHAdd = standIn
	t.Cleanup(func() { keys.AppleSSHAdd = "" })
	// An askpass of the user's must not come up in the place of nbferry's own question.
	asked := filepath.Join(t.TempDir(), "askpass")
	require.NoError(t, os.WriteFile(asked, []byte("#!/bin/sh\necho open sesame\n"), 0o700))
	t.Setenv("SSH_ASKPASS", asked)
	t.Setenv("SSH_ASKPASS_REQUIRE", "force")

	for kind, flags := range map[string][]string{"ed25519": nil, "ecdsa": nil, "rsa": {"-b", "2048", "-m", "PEM"}} {
		t.Run(kind, func(t *testing.T) {
			l := newLaptop(t, testbed.UserOptions{}, testbed.SSHDOptions{Config: []string{"PasswordAuthentication no"}})
			l.startAgent(1)
			l.target.Identity = l.newKey("clé de Zoé", kind, "open sesame", flags...)
			l.authorize(l.target.Identity)
			require.NoError(t, os.Remove(l.target.Identity+".pub"))
			l.fails(tunnel.NeedsPerson)

			l.write("clé de Zoé.keychain", "the one before")
			l.dial(typed("open sesame"))

			l.write("clé de Zoé.keychain", "open sesame")
			require.True(t, l.connect().Unattended())
			require.Empty(t, l.keyring.all())
			inAgent, err := l.command("ssh-add", "-l").Output()
			require.NoError(t, err)
			require.Regexp(t, `^.*\n$`, string(inAgent), "the user's agent has only its own key")
		})
	}
}
