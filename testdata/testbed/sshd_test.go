package testbed_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/testdata/testbed"
)

func signIn(e *testbed.Endpoint, u *testbed.User, command string, auth ...ssh.AuthMethod) (string, error) {
	client, err := ssh.Dial("tcp", e.Addr(), &ssh.ClientConfig{
		User: u.Name, Auth: auth, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if ssh.FingerprintSHA256(key) != e.Fingerprint {
				return errors.New("wrong host key")
			}
			return nil
		},
	})
	if err != nil {
		return "", err
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	out, err := session.CombinedOutput(command)
	return strings.TrimSpace(string(out)), err
}

func keyOf(t *testing.T, u *testbed.User) ssh.AuthMethod {
	t.Helper()
	text, err := os.ReadFile(u.KeyFile)
	check(t, err)
	signer, err := ssh.ParsePrivateKey(text)
	check(t, err)
	return ssh.PublicKeys(signer)
}

func TestLoginShells(t *testing.T) {
	for _, shell := range []testbed.Shell{testbed.Bash, testbed.Zsh, testbed.Tcsh, testbed.Fish} {
		t.Run(string(shell), func(t *testing.T) {
			c, u := newUser(t, testbed.UserOptions{Shell: shell})
			out, err := signIn(&c.Endpoint, u, "echo $SHELL", ssh.Password(u.Password))
			check(t, err)
			equal(t, out, "/usr/bin/"+string(shell))
			out, err = signIn(&c.Endpoint, u, "bash -lc 'module load python/3.11; echo $LOADEDMODULES'", keyOf(t, u))
			check(t, err)
			equal(t, out, "python/3.11")
		})
	}
}

func TestOneTimeCodes(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{TOTP: true})
	s := c.NewSSHD(t, testbed.SSHDOptions{
		PAM: testbed.AskPassword + testbed.AskCode, HostKeyTypes: []string{"ed25519"},
		Config: []string{"AuthenticationMethods publickey,keyboard-interactive", "Match User nobody", "MaxSessions 0"},
	})
	try := func(code string) error {
		_, err := signIn(&s.Endpoint, u, "true", keyOf(t, u), ssh.KeyboardInteractive(
			func(_, _ string, prompts []string, _ []bool) ([]string, error) {
				switch {
				case len(prompts) == 0:
					return nil, nil
				case strings.Contains(prompts[0], "OATH"):
					return []string{code}, nil
				}
				return []string{u.Password}, nil
			}))
		return err
	}
	code := u.Code()
	check(t, try(code))
	if try(code) == nil {
		t.Error("a code worked twice")
	}
	check(t, try(u.Code()))
	check(t, try(u.Code()))
	if n := strings.Count(s.Log(), "Accepted keyboard-interactive"); n != 3 {
		t.Errorf("the log has %d sign-ins, want 3", n)
	}
}

func TestServerFaults(t *testing.T) {
	c, u := newUser(t, testbed.UserOptions{})
	s := c.NewSSHD(t, testbed.SSHDOptions{})
	greeted := func() net.Conn {
		conn, err := net.Dial("tcp", s.Addr())
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		check(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
		_, err = bufio.NewReader(conn).ReadString('\n')
		check(t, err)
		return conn
	}

	conn := greeted()
	s.Reset()
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("after Reset: %v", err)
	}

	s.Drop()
	var timeout net.Error
	if _, err := net.DialTimeout("tcp", s.Addr(), 500*time.Millisecond); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("after Drop: %v", err)
	}
	s.Restore()

	conn = greeted()
	s.Stop()
	if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a connection outlived Stop")
	}
	if _, err := net.Dial("tcp", s.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("after Stop: %v", err)
	}
	s.Start()
	old := u.Password
	u.SetPassword(t, "it's new")
	if _, err := signIn(&s.Endpoint, u, "true", ssh.Password(old)); err == nil {
		t.Error("the old password still works")
	}
	_, err := signIn(&s.Endpoint, u, "true", ssh.Password("it's new"))
	check(t, err)

	u.ExpirePassword(t)
	if out, _ := signIn(&s.Endpoint, u, "true", ssh.Password(u.Password)); !strings.Contains(out, "expired") {
		t.Errorf("with an expired password: %q", out)
	}
}
