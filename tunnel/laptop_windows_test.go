package tunnel_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Microsoft/go-winio"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"nbferry/testdata/hold"
	"nbferry/tunnel"
)

// With the arguments "relay ADDRESS", the test program is a ProxyCommand.
func init() {
	if len(os.Args) != 3 || os.Args[1] != "relay" {
		return
	}
	conn, err := net.Dial("tcp", os.Args[2])
	if err != nil {
		panic(err)
	}
	go func() { _, _ = io.Copy(conn, os.Stdin) }()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(0)
}

func windowsLaptop(t *testing.T) *laptop {
	t.Helper()
	t.Parallel()
	l := newHome(t)
	l.target, l.opts.Env.Path = tunnel.Target{Host: "localhost", User: "ada"}, t.TempDir()
	l.opts.Env.Home = filepath.Join(l.opts.Env.Home, "Zoé [L] 논문")
	return l
}

func serveAll(t *testing.T, listener net.Listener, serve func(net.Conn)) {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

func TestAPuTTYKeyThatAnAgentHoldsSignsIn(t *testing.T) {
	l, keyring := windowsLaptop(t), agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: l.newPuTTYKey(&ssh.ServerConfig{})}))
	pipe := l.opts.Env.AuthSock
	listener, err := winio.ListenPipe(pipe, nil)
	require.NoError(t, err)
	// Wine, unlike Windows, gives the first client an instance that go-winio never reads.
	if first, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
		require.NoError(t, first.Close())
	}
	serveAll(t, listener, func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) })
	l.write("config", "IdentitiesOnly yes\n")
	require.True(t, l.connect().Unattended())

	l.opts.Env.AuthSock += "-gone"
	for _, named := range []string{pipe, `"` + filepath.ToSlash(pipe) + `"`} {
		l.write("config", "Include pageant.conf\r\nIdentitiesOnly yes\r\n")
		l.write("pageant.conf", "IdentityAgent %s\r\n", named)
		require.True(t, l.connect().Unattended())
	}
}

func TestASignInOutlastsAScannerAndRecordsTheHostKey(t *testing.T) {
	l := windowsLaptop(t)
	l.simulateSSH(network{}, &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return &ssh.Permissions{}, nil
	}}, nil)
	l.target.HostKey = ""
	l.writeKey("ma clé", "")
	l.write("config", "IdentityFile \"%%d\\.ssh\\%s\"\r\n", "ma clé")
	l.write("known_hosts", "")
	for i, name := range []string{"config", "known_hosts", "ma clé"} {
		time.AfterFunc(time.Duration(i+1)*hold.Moment, hold.Open(t, l.path(name), hold.Nothing).Release)
	}
	l.dial(accept)
	require.True(t, l.connect().Unattended())

	hold.Open(t, l.path("known_hosts"), hold.Nothing)
	require.ErrorContains(t, new(l.fails(tunnel.BadConfig)), "another program has known_hosts open")
}

func TestAProxyCommandInAFolderWithSpacesSignsIn(t *testing.T) {
	l := windowsLaptop(t)
	config := &ssh.ServerConfig{NoClientAuth: true}
	l.simulateSSH(network{}, config, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	serveAll(t, listener, func(conn net.Conn) {
		if server, _, requests, err := ssh.NewServerConn(conn, config); err == nil {
			go ssh.DiscardRequests(requests)
			_ = server.Wait()
		}
	})
	self, err := os.Executable()
	require.NoError(t, err)
	l.write("my proxy.exe", "%s", l.read(self))
	l.target.Host, l.target.Port = "127.0.0.1", listener.Addr().(*net.TCPAddr).Port
	l.write("config", "ProxyCommand %s relay %%h:%%p\r\n", l.path("my proxy.exe"))
	require.True(t, l.connect().Unattended())

	l.write("config", "ProxyCommand %s %%h %%p\r\n", strings.Replace(l.path("my proxy.exe"), "my", "no", 1))
	require.ErrorContains(t, new(l.fails(tunnel.BadConfig)), `no proxy.exe was not found`)
}
