package tunnel_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

func threeKeyLaptop(t *testing.T) *laptop {
	t.Helper()
	return newLaptop(t, testbed.UserOptions{}, testbed.SSHDOptions{HostKeyTypes: []string{"ed25519", "ecdsa", "rsa"}}).withKey()
}

func (l *laptop) hostName() string { return fmt.Sprintf("[%s]:%d", testbed.LoginName, l.sshd.Port) }

func fingerprint(t *testing.T, line string) string {
	t.Helper()
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	require.NoError(t, err)
	return ssh.FingerprintSHA256(key)
}

func TestUnknownHostShowsItsFingerprint(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.write("known_hosts", "# no line break at the end")
	l.write("config", "HashKnownHosts yes\n")
	l.fails(tunnel.NeedsPerson)
	l.fails(tunnel.HostKeyRejected, tunnel.Answer{})

	conn, prompts := l.dial(accept)
	require.Equal(t, tunnel.Prompt{Kind: tunnel.AskHostKey, Hop: prompts[0].Hop, KeyType: "ssh-ed25519", Fingerprint: l.sshd.Fingerprint}, prompts[0])
	require.True(t, conn.Unattended())
	require.NotContains(t, l.read(l.path("known_hosts")), testbed.LoginName)
	l.exec("ssh-keygen", "-F", l.hostName(), "-f", l.path("known_hosts"))
	l.connect()
	l.logged(2, signedIn)
}

func TestStrictHostKeyChecking(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.write("known_hosts", "")
	l.write("config", "StrictHostKeyChecking yes\n")
	l.fails(tunnel.HostKeyRejected, accept)
	l.write("config", "StrictHostKeyChecking accept-new\n")
	l.connect()

	l.sshd.Configure(testbed.SSHDOptions{HostKeyTypes: []string{"ed25519"}})
	l.sshd.Restart()
	l.write("config", "StrictHostKeyChecking no\n")
	l.fails(tunnel.HostKeyChanged)
}

func TestAnyKeyTypeIsKnownOrPinned(t *testing.T) {
	l := threeKeyLaptop(t)
	for _, key := range l.sshd.HostKeys {
		l.target.HostKey = ""
		l.write("known_hosts", "%s %s\n", l.hostName(), key)
		l.exec("ssh-keygen", "-H", "-f", l.path("known_hosts"))
		require.Equal(t, fingerprint(t, key), l.connect().Identity().Fingerprint)

		l.write("known_hosts", "")
		l.target.HostKey = fingerprint(t, key)
		require.Equal(t, l.target.HostKey, l.connect().Identity().Fingerprint)
	}
}

func TestWrongKeyStopsBeforeAnySecret(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.keyring.saved[l.passwordName()] = l.user.Password
	old := l.read(l.newKey("old", "ed25519", "") + ".pub")

	l.write("known_hosts", "# first\n%s %s", l.hostName(), old)
	detail := l.fails(tunnel.HostKeyChanged, accept).Detail
	for _, part := range []string{l.path("known_hosts") + ":2", fingerprint(t, old), l.sshd.Fingerprint} {
		require.Contains(t, detail, part)
	}

	// A pin is for the target, and does nothing for the same server as a jump host.
	require.False(t, l.fails(tunnel.HostKeyChanged).AtJumpHost)
	direct := l.target
	l.target = tunnel.Target{Host: "localhost", Port: l.sshd.Port, User: l.user.Name, Jump: l.user.Name + "@" + l.sshd.Addr(), HostKey: l.sshd.Fingerprint}
	require.True(t, l.fails(tunnel.HostKeyChanged).AtJumpHost)
	l.target = direct

	l.write("known_hosts", l.sshd.KnownHosts())
	l.target.HostKey = fingerprint(t, old)
	require.Contains(t, l.fails(tunnel.HostKeyChanged, accept).Detail, "the pinned key is "+l.target.HostKey)

	l.write("known_hosts", "%s@revoked * %s\n", l.sshd.KnownHosts(), l.sshd.HostKeys[0])
	for _, l.target.HostKey = range []string{"", l.sshd.Fingerprint} {
		l.fails(tunnel.HostKeyRevoked, accept)
	}
	require.NotContains(t, l.sshd.Log(), l.user.Name)
}

func TestOneNameWithSeveralLoginNodes(t *testing.T) {
	l := plainLaptop(t).withKey()
	first, known := l.sshd.Fingerprint, l.sshd.KnownHosts()
	l.sshd.Configure(testbed.SSHDOptions{HostKeyTypes: []string{"ed25519"}})
	l.write("known_hosts", known+l.sshd.KnownHosts())
	l.sshd.Restart()
	second := l.connect().Identity().Fingerprint
	require.NotEqual(t, first, second)

	l.sshd.Configure(testbed.SSHDOptions{})
	l.sshd.Restart()
	require.Equal(t, first, l.connect().Identity().Fingerprint)
}

func TestHostCertificates(t *testing.T) {
	l := plainLaptop(t).withKey()
	authority := l.newKey("authority", "ed25519", "")
	trusted := fmt.Sprintf("@cert-authority [*.cluster.test]:%d %s", l.sshd.Port, l.read(authority+".pub"))
	serve := func(flags ...string) {
		l.sshd.Configure(testbed.SSHDOptions{HostKeyTypes: []string{"ecdsa"}, Config: []string{"HostCertificate {dir}/host_ecdsa-cert.pub"}})
		require.NoError(t, os.RemoveAll(l.sshd.Dir+"/host_ecdsa-cert.pub"))
		l.exec("ssh-keygen", append(append([]string{"-s", authority, "-h", "-I", "login"}, flags...), l.sshd.Dir+"/host_ecdsa.pub")...)
		l.sshd.Restart()
	}
	serve("-n", testbed.LoginName)
	l.write("known_hosts", trusted)
	l.connect()
	l.write("known_hosts", trusted+strings.Replace(trusted, "@cert-authority", "@revoked", 1))
	l.fails(tunnel.HostKeyRevoked)

	l.write("known_hosts", trusted)
	serve("-n", "other.cluster.test")
	l.fails(tunnel.NeedsPerson)
	serve("-n", testbed.LoginName, "-V", "-2d:-1d")
	l.fails(tunnel.NeedsPerson)
}

func TestHardenedServer(t *testing.T) {
	l := plainLaptop(t, "KexAlgorithms diffie-hellman-group16-sha512", "Ciphers aes256-ctr", "MACs hmac-sha2-512-etm@openssh.com", "RekeyLimit 128K").withKey()
	require.Len(t, run(t, l.connect(), "head -c 200000 /dev/zero"), 200000)

	l.sshd.Configure(testbed.SSHDOptions{Config: []string{"KexAlgorithms diffie-hellman-group1-sha1"}})
	l.sshd.Restart()
	require.ErrorContains(t, new(l.fails(tunnel.BadConfig)), "diffie-hellman-group1-sha1")
}
