// Package smoke tries an installed package on the system that it is for. The script beside it runs it.
package smoke

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"
	"golang.org/x/crypto/ssh"

	"nbferry/assets"
)

const patience = 90 * time.Second

// programs are an installed package's. Each system's file has install, which removes them when the test ends,
// and the methods that stand for its desktop: windowCommand, windowShown, activate, doubleClick and quit.
type programs struct{ commandLine, window string }

func TestThePackage(t *testing.T) {
	file, err := filepath.Abs(os.Getenv("NBFERRY_TEST_PACKAGE"))
	require.NoError(t, err)
	require.FileExists(t, file)
	t.Setenv("NBFERRY_LANG", "en")
	p := install(t, file)
	try := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Setenv("NBFERRY_HOME", filepath.Join(t.TempDir(), "Zoé's settings"))
			defer func() {
				if _ = exec.Command(p.commandLine, "quit").Run(); t.Failed() {
					t.Logf("the log:\n%s", appLog())
				}
			}()
			test(t)
		})
	}
	try("both programs start", p.bothStart)
	try("the broker signs in with a saved password and quits", p.brokerSignsIn)
	try("the window opens and stays up", func(t *testing.T) {
		exited := p.start(t)
		stays(t, "a window", 10*time.Second, func() bool { return p.windowShown(t) })
		p.quit(t)
		awaitExit(t, exited)
	})
	try("the app's icon shows a hidden window", func(t *testing.T) { p.comesBack(t, func() { p.activate(t) }) })
	try("a class file shows a hidden window", func(t *testing.T) {
		class := filepath.Join(t.TempDir(), "cours d'été.nbferry")
		require.NoError(t, os.WriteFile(class, []byte("[cluster.uni]\nhost = '127.0.0.1'\n[profile.Course]\ntime = '1h'\n"), 0o600))
		p.comesBack(t, func() { p.doubleClick(t, class) })
	})
}

func (p programs) bothStart(t *testing.T) {
	for _, program := range []string{p.commandLine, p.window} {
		require.Contains(t, run(t, program, "--version"), assets.Product().Version)
	}
}

func (p programs) brokerSignsIn(t *testing.T) {
	const password = `pässword "with" spaces`
	address, fingerprint, tried := refusingServer(t)
	name := "password:ada@" + address
	require.NoError(t, keyring.Set("nbferry", name, password))
	defer func() { _ = keyring.Delete("nbferry", name) }()
	require.Contains(t, run(t, p.commandLine, "secret", "list", "--json"), address)

	run(t, p.commandLine, "cluster", "add", "uni", "ada@"+address, "--host-key", fingerprint)
	report, _ := exec.Command(p.commandLine, "doctor", "uni").CombinedOutput() // It fails, as nobody gets in.
	require.NotEmpty(t, tried, "%s", report)
	require.Equal(t, password, <-tried)

	require.NoError(t, keyring.Set("nbferry", name, password))
	run(t, p.commandLine, "secret", "forget", name)
	_, err := keyring.Get("nbferry", name)
	require.ErrorIs(t, err, keyring.ErrNotFound)

	require.Contains(t, run(t, p.commandLine, "quit", "--json"), `"was_running":true`)
	require.Contains(t, run(t, p.commandLine, "quit", "--json"), `"was_running":false`)
}

// refusingServer is an SSH server on loopback that notes each password.
func refusingServer(t *testing.T) (address, fingerprint string, tried chan string) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	hostKey, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	tried = make(chan string, 16)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		tried <- string(password)
		return nil, errors.New("refused")
	}}
	config.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.SetDeadline(time.Now().Add(patience))
			_, _, _, _ = ssh.NewServerConn(conn, config) // It closes the connection.
		}
	})
	return listener.Addr().String(), ssh.FingerprintSHA256(hostKey.PublicKey()), tried
}

func (p programs) comesBack(t *testing.T, show func()) {
	exited := p.start(t, "--hidden")
	stays(t, "no window", 5*time.Second, func() bool { return !p.windowShown(t) })
	show()
	stays(t, "a window", 3*time.Second, func() bool { return p.windowShown(t) })
	run(t, p.commandLine, "quit")
	awaitExit(t, exited)
}

// start returns once the window's program is the broker.
func (p programs) start(t *testing.T, args ...string) (exited <-chan error) {
	cmd, done := p.windowCommand(t, args...), make(chan error, 1)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	require.NoError(t, cmd.Start())
	go func() { done <- cmd.Wait() }()
	stays(t, "the broker", 0, func() bool { return strings.Contains(appLog(), "broker started") })
	return done
}

func awaitExit(t *testing.T, exited <-chan error) {
	t.Helper()
	select {
	case err := <-exited:
		require.NoError(t, err)
	case <-time.After(patience):
		t.Fatal("the app is still running")
	}
	require.Contains(t, appLog(), "broker ended")
}

func appLog() string {
	text, _ := os.ReadFile(filepath.Join(os.Getenv("NBFERRY_HOME"), "state", "nbferry.log"))
	return string(text)
}

// stays waits until something has held for that long without a break.
func stays(t *testing.T, what string, long time.Duration, holds func() bool) {
	t.Helper()
	for began, since := time.Now(), time.Now(); time.Since(began) < patience; time.Sleep(200 * time.Millisecond) {
		if !holds() {
			since = time.Now()
		} else if time.Since(since) >= long {
			return
		}
	}
	t.Fatalf("waited in vain for %s", what)
}

// run returns the program's trimmed stdout.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %q\n%s%s", program, args, out, &stderr)
	return strings.TrimSpace(string(out))
}
