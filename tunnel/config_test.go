package tunnel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// eachConfigReader runs a test with OpenSSH installed, and without.
func eachConfigReader(t *testing.T, test func(*testing.T, *laptop)) {
	t.Helper()
	t.Parallel()
	t.Run("with ssh", func(t *testing.T) { test(t, plainLaptop(t)) })
	t.Run("without ssh", func(t *testing.T) {
		l := plainLaptop(t)
		l.opts.Env.Path = t.TempDir()
		test(t, l)
	})
}

func TestAliasWithIncludeMatchAndHostKeyAlias(t *testing.T) {
	eachConfigReader(t, func(t *testing.T, l *laptop) {
		l.write("config", "Include conf.d/*\nMatch host %s\n  User %s\n  IdentityFile %s\n", testbed.LoginName, l.user.Name, l.user.KeyFile)
		l.write("conf.d/uni", "Host uni\n  HostName %s\n  Port %d\n  HostKeyAlias campus\n  UserKnownHostsFile \"~/.ssh/campus hosts\"\n", testbed.LoginName, l.sshd.Port)
		l.write("known_hosts", "")
		l.write("campus hosts", "campus "+l.sshd.HostKeys[0])
		l.target = tunnel.Target{Host: "uni"}
		require.Equal(t, []string{"uni"}, tunnel.Aliases(l.opts.Env))
		require.Equal(t, l.user.Name, run(t, l.connect(), "whoami"))

		l.write("config", "Port many\n")
		l.fails(tunnel.BadConfig)
	})
}

func TestSeveralJumpHosts(t *testing.T) {
	eachConfigReader(t, func(t *testing.T, l *laptop) {
		inner := l.site.NewSSHD(t, testbed.SSHDOptions{HostKeyTypes: []string{"ecdsa"}, Config: []string{"PubkeyAuthentication no"}})
		last := l.site.NewSSHD(t, testbed.SSHDOptions{})
		l.write("known_hosts", l.sshd.KnownHosts()+last.KnownHosts())
		l.write("config", "Host gate\n HostName %s\n Port %d\nHost uni\n HostName %[1]s\n Port %[3]d\n ProxyJump gate,localhost:%d\nHost *\n User %s\n IdentityFile %s\n",
			testbed.LoginName, l.sshd.Port, last.Port, inner.Port, l.user.Name, l.user.KeyFile)
		l.target = tunnel.Target{Host: "uni"}

		conn, prompts := l.dial(accept, remembered(l.user.Password))
		for _, prompt := range prompts {
			require.Equal(t, fmt.Sprintf("%s@localhost:%d", l.user.Name, inner.Port), prompt.Hop)
		}
		require.Equal(t, fmt.Sprint(last.Port), run(t, conn, `echo "${SSH_CONNECTION##* }"`))
		require.True(t, conn.Unattended())

		names, err := tunnel.SecretNames(t.Context(), l.target, l.opts.Env)
		require.NoError(t, err)
		require.Len(t, names, 3)
		require.Contains(t, l.keyring.all(), tunnel.SecretName(fmt.Sprintf("password:%s@localhost:%d", l.user.Name, inner.Port)))
		for name := range l.keyring.all() {
			require.Contains(t, names, name)
		}

		inner.Stop()
		awaitLoss(t, conn)
		require.Equal(t, prompts[0].Hop, l.fails(tunnel.Unreachable).Hop)
	})
}

func TestProxyCommand(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.write("proxy", "exec 3<>\"/dev/tcp/%s/$1\"; cat <&3 & exec cat >&3\n", testbed.LoginIP)
	l.write("known_hosts", "[inside]:%d %s\n", l.sshd.Port, l.sshd.HostKeys[0])
	l.target.Host = "inside"
	l.write("config", "ProxyCommand bash "+l.path("proxy")+" %p\n")
	require.Equal(t, "through", run(t, l.connect(), "echo through"))

	l.write("config", "ProxyCommand sh -c 'echo Connect to the VPN first >&2'\n")
	require.Equal(t, "Connect to the VPN first", l.fails(tunnel.Unreachable).Detail)
}

func TestProxyCommandThatIsAJumpCanPrompt(t *testing.T) {
	l := plainLaptop(t)
	l.write("config", "Host localhost\n ProxyCommand ssh -q -W %%h:%%p -p %d %s@%s\n", l.sshd.Port, l.user.Name, testbed.LoginName)
	l.target.Host = "localhost"
	_, prompts := l.withKey().dial(typed(l.user.Password), accept)
	require.Contains(t, prompts[0].Hop, testbed.LoginName)
}

func TestBadTargetRunsNothing(t *testing.T) {
	t.Parallel()
	l := newHome(t)
	l.opts.Env.Path = t.TempDir()
	ran := filepath.Join(l.opts.Env.Path, "ran")
	for name, script := range map[string]string{"ssh": "#!/bin/sh\n: >\"${0%/*}/ran\"\nexit 1\n", "ssh.cmd": "@echo ran>\"%~dp0ran\"\r\n@exit 1\r\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(l.opts.Env.Path, name), []byte(script), 0o700))
	}
	for cause, target := range map[string]tunnel.Target{
		"host is empty":      {},
		"starts with a dash": {Host: "-v"},
		"cannot contain":     {Host: "localhost", User: "a b"},
		"control character":  {Host: "local\nhost"},
		"longer than":        {Host: strings.Repeat("a", 2000)},
		"jump host":          {Host: "localhost", Jump: "localhost,-v"},
		"port 70000":         {Host: "localhost", Port: 70000},
		"not a fingerprint":  {Host: "localhost", HostKey: "MD5:00"},
	} {
		l.target = target
		require.ErrorContains(t, new(l.fails(tunnel.BadTarget)), cause)
	}
	require.NoFileExists(t, ran)

	l.target = tunnel.Target{Host: "localhost"}
	l.fails(tunnel.BadConfig)
	require.FileExists(t, ran)
}

func TestSecretNamesIncludeLockedKeysOnly(t *testing.T) {
	t.Parallel()
	l := newHome(t)
	l.writeKey("id_ecdsa", "")
	locked := l.writeKey("id_ed25519", "open sesame")
	names, err := tunnel.SecretNames(t.Context(), tunnel.Target{Host: "LocalHost", User: "ada"}, l.opts.Env)
	require.NoError(t, err)
	require.Equal(t, []tunnel.SecretName{tunnel.SecretName("passphrase:" + locked), "password:ada@localhost:22"}, names)
}
