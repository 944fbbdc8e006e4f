package hostkey

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func newKey(t testing.TB, seed byte) (key ssh.PublicKey, text string) {
	t.Helper()
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)).Public())
	require.NoError(t, err)
	return key, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func TestKnownHostsAsPeopleKeepIt(t *testing.T) {
	key, right := newKey(t, 1)
	_, wrong := newKey(t, 2)
	for text, want := range map[string]Verdict{
		"\ufeff[login.site]:2222 " + right + "\r\n":                     Trusted,
		"damaged line\n\t[LOGIN.site]:2222\t" + right + " my own words": Trusted,
		"other,[log?n.*]:2222 " + right:                                 Trusted,
		"[*.site]:2222,![login.site]:2222 " + right:                     Unknown,
		"login.site " + right:                                           Trusted,
		"login.site " + wrong:                                           Unknown,
		"login.site " + right + "\n[login.site]:2222 " + wrong:          Changed,
		"@cert-authority * " + right:                                    Unknown,
		"* " + right + "\n@revoked elsewhere " + right:                  Revoked,
	} {
		file := filepath.Join(t.TempDir(), "known_hosts")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		known, err := Load("Login.Site", 2222, []string{file + "-missing", file})
		require.NoError(t, err)
		verdict, _ := known.Check(key)
		require.Equal(t, want, verdict, text)
	}
}

// The keys that a node publishes are remote output, and known_hosts may hold anything.
func FuzzKeyLines(f *testing.F) {
	_, other := newKey(f, 2)
	f.Add(other + " root@c1")
	f.Add("@cert-authority |1|c2FsdA==|x " + other + "\n@\n* *")
	stranger, _ := newKey(f, 1)
	f.Fuzz(func(t *testing.T, text string) {
		known := Published(strings.Split(text, "\n"))
		known.read("known_hosts", []byte(text))
		verdict, _ := known.Check(stranger)
		require.NotEqual(t, Trusted, verdict)
	})
}
