package tunnel_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/tunnel"
)

// simulated runs a test with the default Timing, on synctest's clock. Its laptop reaches a server only through simulate.
func simulated(t *testing.T, test func(*testing.T, *laptop)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l := newHome(t)
		l.opts.Timing, l.opts.Env.Path = tunnel.DefaultTiming(), t.TempDir()
		l.target = tunnel.Target{Host: "localhost", Port: 22, User: "ada"}
		test(t, l)
	})
}

// A network is the same in each direction. Its zero value takes no time.
type network struct {
	latency, perByte time.Duration
	// later, if set, gives the network as it is at the moment.
	later func() network
}

func (n network) now() network {
	if n.later != nil {
		return n.later()
	}
	return n
}

// carry never holds the sender up, so what is sent later waits behind all that was sent before.
func (n network) carry(ctx context.Context, to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, 1<<14)
	go func() {
		defer close(queue)
		for buf := make([]byte, 4096); ; {
			size, err := from.Read(buf)
			if err != nil {
				return
			}
			queue <- packet{bytes.Clone(buf[:size]), time.Now().Add(n.now().latency)}
		}
	}()
	defer to.Close()
	for p := range queue {
		select {
		case <-time.After(max(time.Until(p.due), 0) + n.now().perByte*time.Duration(len(p.data))):
			_, _ = to.Write(p.data)
		case <-ctx.Done():
		}
	}
}

// simulate points the laptop at a server in memory.
func (l *laptop) simulate(n network, serve func(net.Conn)) {
	l.opts.DialWith(func() net.Conn {
		client, near := net.Pipe()
		server, far := net.Pipe()
		go n.carry(l.t.Context(), near, far)
		go n.carry(l.t.Context(), far, near)
		go func() {
			defer server.Close()
			serve(server)
		}()
		return client
	})
}

// simulateSSH is simulate for an SSH server, which gives each forward to serve.
func (l *laptop) simulateSSH(n network, config *ssh.ServerConfig, serve func(ssh.Channel)) {
	l.t.Helper()
	hostKey, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(l.t, err)
	config.AddHostKey(hostKey)
	l.target.HostKey = ssh.FingerprintSHA256(hostKey.PublicKey())
	l.simulate(n, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for asked := range channels {
			if channel, _, err := asked.Accept(); err == nil {
				go func() {
					serve(channel)
					channel.Close()
				}()
			}
		}
	})
}

func TestServerThatSaysNothing(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		require.Less(t, l.opts.Timing.Connect, 20*time.Second)
		for _, greeting := range []string{"", "SSH-2.0-OpenSSH_9.2\r\n"} {
			l.simulate(network{}, func(conn net.Conn) {
				fmt.Fprint(conn, greeting)
				_, _ = io.Copy(io.Discard, conn)
			})
			require.ErrorContains(t, new(l.fails(tunnel.Silent)), "said nothing for 15s")

			ctx, stop := context.WithTimeout(t.Context(), time.Second)
			_, err := tunnel.Dial(ctx, l.target, l.opts)
			stop()
			require.ErrorIs(t, new(requireKind(t, tunnel.Cancelled, err)), context.DeadlineExceeded)
		}
	})
}

func TestAQuietLinkIsNotDead(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateSSH(network{latency: time.Second}, &ssh.ServerConfig{NoClientAuth: true}, nil)
		conn := l.connect()
		time.Sleep(10 * l.opts.Timing.Dead)
		require.NoError(t, conn.Err())
	})
}

func TestBusySlowLinkIsNotDead(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	for name, c := range map[string]struct{ up, down int }{"download": {down: size}, "upload": {up: size}} {
		t.Run(name, func(t *testing.T) {
			simulated(t, func(t *testing.T, l *laptop) {
				// A probe's answer waits about three times as long as Dead.
				l.simulateSSH(network{perByte: 3 * l.opts.Timing.Dead / size}, &ssh.ServerConfig{NoClientAuth: true}, func(channel ssh.Channel) {
					_, _ = io.CopyN(io.Discard, channel, int64(c.up))
					_, _ = channel.Write(make([]byte, c.down))
				})
				l.opts.Timing.Keepalive = l.opts.Timing.Dead / 100
				conn := l.connect()
				stream := dialed(t)(conn.Dial(t.Context(), "localhost:80"))
				_, err := stream.Write(make([]byte, c.up))
				require.NoError(t, err)
				got, err := io.ReadAll(stream)
				require.NoError(t, err)
				require.Len(t, got, c.down)
				require.NoError(t, conn.Err())
			})
		})
	}
}

func TestASlowLinkIsNoPush(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateSSH(network{latency: l.opts.Timing.Approval * 6 / 10}, &ssh.ServerConfig{
			PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil },
		}, nil)
		l.keyring.saved[l.passwordName()] = "secret"
		require.True(t, l.connect().Unattended())
	})
}

// simulateLink signs in as Tailscale's check mode has it: a link in a banner, no question, and a wait for the browser.
func (l *laptop) simulateLink(visit func()) {
	var preAuth ssh.ServerPreAuthConn
	l.simulateSSH(network{}, &ssh.ServerConfig{
		NoClientAuth: true, PreAuthConnCallback: func(c ssh.ServerPreAuthConn) { preAuth = c },
		NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) {
			defer visit()
			return nil, preAuth.SendAuthBanner("Open https://login.example.org/a/1 to go on.\n")
		},
	}, nil)
}

func TestALinkThatWasVisitedNeedsAPerson(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateLink(func() { time.Sleep(5 * time.Second) })
		require.False(t, l.connect().Unattended())
	})
}

func TestALinkThatNobodyVisitsNeedsAPerson(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateLink(func() { <-t.Context().Done() })
		failure := l.fails(tunnel.Silent)
		require.True(t, failure.Attended)
		require.Contains(t, failure.Detail, "https://login.example.org/a/1")
	})
}
