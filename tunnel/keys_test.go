package tunnel_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// startAgent runs an ssh-agent with some keys that no server knows, and then the given ones.
func (l *laptop) startAgent(strangers int, keys ...string) {
	l.t.Helper()
	socket := l.path("agent")
	l.serve(socket, "ssh-agent", "-D", "-a", socket)
	l.opts.Env.AuthSock = socket
	for i := range strangers {
		keys = slices.Insert(keys, 0, l.newKey(fmt.Sprint("stranger", i), "ed25519", ""))
	}
	l.exec("ssh-add", keys...)
}

func TestKeyFilesOfEveryKind(t *testing.T) {
	l := plainLaptop(t)
	for name, c := range map[string]struct {
		kind, passphrase string
		flags            []string
	}{
		"id_ed25519": {"ed25519", "", nil},
		"id_ecdsa":   {"ecdsa", "open sesame", nil},
		"id_rsa":     {"rsa", "open sesame", []string{"-b", "2048", "-m", "PEM"}},
	} {
		key := l.newKey(name, c.kind, c.passphrase, c.flags...)
		l.authorize(key)
		require.NoError(t, os.Remove(key+".pub"))
		var answers []tunnel.Answer
		if c.passphrase != "" {
			answers = append(answers, typed(c.passphrase))
		}
		conn, _ := l.dial(answers...)
		require.Equal(t, tunnel.Identity{
			User: l.user.Name, Host: testbed.LoginName, Port: l.sshd.Port,
			KeyType: "ssh-ed25519", Fingerprint: l.sshd.Fingerprint, Methods: []string{"publickey"},
		}, conn.Identity())
		require.Equal(t, c.passphrase == "", conn.Unattended())
		require.NoError(t, os.Remove(key))
	}
}

func TestPassphrase(t *testing.T) {
	l := plainLaptop(t, "PasswordAuthentication no")
	l.newKey("id_ecdsa", "ecdsa", "never asked for")
	key := l.newKey("id_ed25519", "ed25519", "open sesame")
	l.authorize(key)
	name := tunnel.SecretName("passphrase:" + key)

	l.fails(tunnel.NeedsPerson)
	l.fails(tunnel.Cancelled, cancel)
	require.ErrorContains(t, new(l.fails(tunnel.Denied, typed("a"), typed("b"), typed("c"))), "passphrase was wrong")

	l.keyring.saved[name] = "stale"
	conn, prompts := l.dial(remembered("wrong"), remembered("open sesame"))
	for _, prompt := range prompts {
		require.Equal(t, tunnel.Prompt{Kind: tunnel.AskPassphrase, Hop: prompt.Hop, KeyFile: key, Rejected: true, CanRemember: true}, prompt)
	}
	require.True(t, conn.Unattended())
	require.Equal(t, secrets{name: "open sesame"}, l.keyring.all())
	l.connect()
}

func TestUnusableKeyFileIsNamed(t *testing.T) {
	l := plainLaptop(t, "PasswordAuthentication no")
	l.write("notes", "not a key")
	for _, name := range []string{"notes", "missing"} {
		l.target.Identity = l.path(name)
		require.ErrorContains(t, new(l.fails(tunnel.Denied)), "cannot use the key "+l.path(name))
	}
}

func TestADozenKeysInTheAgent(t *testing.T) {
	t.Parallel()
	const outOfTries = "maximum authentication attempts"
	t.Run("the last one fits", func(t *testing.T) {
		l := plainLaptop(t)
		l.startAgent(12, l.user.KeyFile)
		require.True(t, l.connect().Unattended())
		l.logged(12, "Failed publickey")
		l.connect()
		l.logged(2, signedIn)
		l.logged(12, "Failed publickey")
		l.logged(0, outOfTries)
	})
	t.Run("the configured one goes first", func(t *testing.T) {
		l := plainLaptop(t).withKey()
		l.startAgent(12, l.user.KeyFile)
		l.connect()
		l.logged(1, signedIn)
		l.logged(0, "Failed publickey")
	})
	t.Run("none fits", func(t *testing.T) {
		l := plainLaptop(t)
		l.startAgent(12)
		l.dial(remembered(l.user.Password))
		l.logged(3, connections)
		l.connect()
		l.logged(4, connections)
		l.logged(0, outOfTries)
	})
	t.Run("the server allows two tries", func(t *testing.T) {
		l := plainLaptop(t, "MaxAuthTries 2", "PasswordAuthentication no")
		l.startAgent(12, l.user.KeyFile)
		l.connect()
		l.logged(1, outOfTries)
	})
	t.Run("a code comes first and is asked for once", func(t *testing.T) {
		l := newLaptop(t, testbed.UserOptions{TOTP: true}, testbed.SSHDOptions{
			PAM: testbed.AskCode, Config: []string{"AuthenticationMethods keyboard-interactive,publickey"},
		})
		l.startAgent(5, l.user.KeyFile)
		l.dial(typed(l.user.Code()))
	})
}

func TestIdentityAgentAndIdentitiesOnly(t *testing.T) {
	eachConfigReader(t, func(t *testing.T, l *laptop) {
		l.startAgent(3, l.user.KeyFile)
		l.opts.Env.AuthSock = l.path("gone")
		l.write("work.pub", l.read(l.user.KeyFile+".pub"))

		l.write("config", "IdentityAgent ~/.ssh/agent\nIdentitiesOnly yes\nIdentityFile ~/.ssh/stranger0\n")
		l.fails(tunnel.NeedsPerson)
		l.logged(1, "Failed publickey")

		l.write("config", "IdentityAgent ~/.ssh/agent\nIdentitiesOnly yes\nIdentityFile ~/.ssh/work.pub\n")
		l.connect()

		l.opts.Env.AuthSock = l.path("agent")
		l.write("config", "IdentityAgent none\n")
		l.fails(tunnel.NeedsPerson)
	})
}

func TestUserCertificates(t *testing.T) {
	l := plainLaptop(t)
	authority := l.newKey("authority", "ed25519", "")
	l.sshd.Configure(testbed.SSHDOptions{
		Config: []string{"TrustedUserCAKeys {dir}/authority", "PasswordAuthentication no"},
		Files:  map[string]string{"authority": l.read(authority + ".pub")},
	})
	l.sshd.Restart()
	certify := func(key string) {
		l.exec("ssh-keygen", "-s", authority, "-I", "student", "-n", l.user.Name, key+".pub")
	}

	l.target.Identity = l.newKey("beside", "rsa", "open sesame", "-b", "2048")
	l.fails(tunnel.Denied)
	certify(l.target.Identity)
	l.dial(typed("open sesame"))

	key := l.newKey("named", "ed25519", "")
	certify(key)
	require.NoError(t, os.Rename(key+"-cert.pub", l.path("elsewhere")))
	l.write("config", "CertificateFile ~/.ssh/elsewhere\n")
	l.target.Identity = key
	l.connect()

	l.write("config", "")
	l.target.Identity = ""
	key = l.newKey("held", "ecdsa", "")
	certify(key)
	l.startAgent(0, key)
	l.connect()
	l.logged(3, `Accepted publickey .*-CERT .* ID student`)
}

func TestTwoKeysInAChain(t *testing.T) {
	l := plainLaptop(t, "AuthenticationMethods publickey,publickey").withKey()
	second := l.newKey("second", "ed25519", "")
	l.user.WriteFile(t, ".ssh/authorized_keys", l.read(second+".pub")+l.read(l.user.KeyFile+".pub"))
	l.startAgent(6, second)
	require.Equal(t, []string{"publickey", "publickey"}, l.connect().Identity().Methods)
}
