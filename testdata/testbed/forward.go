package testbed

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Forward signs in to a host with the user's key, and returns an address on the laptop that leads
// to address as that host sees it. A connection that the host cannot make is closed at once.
func (u *User) Forward(t testing.TB, from Host, address string) string {
	t.Helper()
	return u.ForwardThrough(t, from, address, func(_ context.Context, far net.Conn) (net.Conn, error) { return far, nil })
}

// An Entrance leads on from what a forward has reached, and closes that if it fails.
type Entrance func(context.Context, net.Conn) (net.Conn, error)

// ForwardThrough is Forward to what lies behind address.
func (u *User) ForwardThrough(t testing.TB, from Host, address string, enter Entrance) string {
	t.Helper()
	conn, err := net.Dial("tcp", u.site.Addr())
	must(t, err)
	client := u.signIn(t, Login, conn)
	if from != Login {
		conn, err = client.Dial("tcp", net.JoinHostPort(string(from), "22"))
		must(t, err)
		client = u.signIn(t, from, conn)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var copies sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		copies.Wait()
	})
	copies.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			copies.Go(func() { relay(t.Context(), near, client, address, enter) })
		}
	})
	return listener.Addr().String()
}

func relay(ctx context.Context, near net.Conn, client *ssh.Client, address string, enter Entrance) {
	defer near.Close()
	far, err := client.DialContext(ctx, "tcp", address)
	if err == nil {
		far, err = enter(ctx, far)
	}
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var both sync.WaitGroup
	both.Go(func() { _, _ = io.Copy(far, near); cancel() })
	both.Go(func() { _, _ = io.Copy(near, far); cancel() })
	<-ctx.Done()
	_, _ = near.Close(), far.Close()
	both.Wait()
}

func (u *User) signIn(t testing.TB, host Host, conn net.Conn) *ssh.Client {
	t.Helper()
	signer := func(path string) ssh.Signer {
		text, err := os.ReadFile(path)
		must(t, err)
		key, err := ssh.ParsePrivateKey(text)
		must(t, err)
		return key
	}
	session, channels, requests, err := ssh.NewClientConn(conn, string(host), &ssh.ClientConfig{
		User:              u.Name,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer(u.KeyFile))},
		HostKeyCallback:   ssh.FixedHostKey(signer(u.site.live + "/hosts/" + string(host) + "/ssh_host_ed25519_key").PublicKey()),
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	})
	must(t, err)
	client := ssh.NewClient(session, channels, requests)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
