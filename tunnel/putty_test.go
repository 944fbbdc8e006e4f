package tunnel_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/tunnel"
)

// newPuTTYKey gives the laptop a .ppk file, as PuTTYgen lays one out on Windows, and a server that takes only its key. No code reads the private lines.
func (l *laptop) newPuTTYKey(config *ssh.ServerConfig) ed25519.PrivateKey {
	l.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(l.t, err)
	public, err := ssh.NewPublicKey(key.Public())
	require.NoError(l.t, err)
	lines := base64.StdEncoding.EncodeToString(public.Marshal())
	l.write("uni.ppk", "PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: aes256-cbc\r\nComment: Public-Lines: 1\r\nPublic-Lines: 2\r\n%s\r\n%s\r\n"+
		"Key-Derivation: Argon2id\r\nPrivate-Lines: 1\r\nAAAA\r\nPrivate-MAC: 00\r\n", lines[:64], lines[64:])
	config.PublicKeyCallback = func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(offered.Marshal(), public.Marshal()) {
			return nil, errors.New("another key")
		}
		return &ssh.Permissions{}, nil
	}
	l.simulateSSH(network{}, config, nil)
	l.target.Identity = "~/.ssh/uni.ppk"
	return key
}

func TestAPuTTYKeyIsNamedWhereItIsTheLikelyCause(t *testing.T) {
	t.Parallel()
	l := newHome(t)
	l.target, l.opts.Env.Path = tunnel.Target{Host: "localhost", User: "ada"}, t.TempDir()
	l.newPuTTYKey(&ssh.ServerConfig{})
	require.Equal(t, l.path("uni.ppk"), l.fails(tunnel.Denied).PuTTYKey)

	l.newPuTTYKey(&ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, errors.New("wrong") }})
	require.Empty(t, l.fails(tunnel.Denied, typed("a"), typed("b"), typed("c")).PuTTYKey)
}
