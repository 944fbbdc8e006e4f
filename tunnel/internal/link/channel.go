package link

import (
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// linger is how long Close lets the last bytes wait for a peer that does not read.
const linger = 10 * time.Second

// A Channel is a forwarded connection. Unlike the SSH library's own, it has
// deadlines, and Close ends a Read at once even when the server is gone.
type Channel struct {
	in, out net.Conn
	closed  chan struct{}
	closing sync.Once
}

// Forward makes a Channel. Its bytes move while carry runs, which is until it is closed at either end.
func Forward(channel ssh.Channel, requests <-chan *ssh.Request) (c *Channel, carry func()) {
	in, fromServer := net.Pipe()
	out, toServer := net.Pipe()
	c = &Channel{in: in, out: out, closed: make(chan struct{})}
	return c, func() {
		var workers sync.WaitGroup
		defer workers.Wait()
		sent, gone := make(chan struct{}), make(chan struct{})
		workers.Go(func() {
			ssh.DiscardRequests(requests)
			close(gone)
		})
		// This one ends with its reader, which may outlast the SSH connection.
		go func() {
			_, _ = io.Copy(fromServer, channel) // either way the reader sees the end
			fromServer.Close()
			<-gone
			channel.Close()
		}()
		workers.Go(func() {
			_, _ = io.Copy(channel, toServer) // either way the writer sees the end
			toServer.Close()
			_ = channel.CloseWrite()
			close(sent)
		})
		select {
		case <-gone:
			toServer.Close()
		case <-c.closed:
			select {
			case <-sent:
			case <-time.After(linger):
			}
			channel.Close()
		}
	}
}

func (c *Channel) Read(p []byte) (int, error)  { return c.in.Read(p) }
func (c *Channel) Write(p []byte) (int, error) { return c.out.Write(p) }

// CloseWrite tells the far end that no more will be sent.
func (c *Channel) CloseWrite() error { return c.out.Close() }

func (c *Channel) Close() error {
	c.closing.Do(func() {
		c.in.Close()
		c.out.Close()
		close(c.closed)
	})
	return nil
}

func (c *Channel) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (c *Channel) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// A pipe refuses a deadline only when it has ended, and then nothing blocks on it.

func (c *Channel) SetDeadline(t time.Time) error {
	_ = c.in.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *Channel) SetReadDeadline(t time.Time) error {
	_ = c.in.SetReadDeadline(t)
	return nil
}

func (c *Channel) SetWriteDeadline(t time.Time) error {
	_ = c.out.SetWriteDeadline(t)
	return nil
}
