package mux

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// linger is how long the master gets to send on what was written to a forward before it closed.
const linger = 10 * time.Second

// A channel is an ssh.Channel whose streams end in the master.
type channel struct {
	// control lasts as long as the master's own channel. A forward to a socket has none.
	control        *net.UnixConn
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
	session        bool
	received       *atomic.Int64
	close          context.CancelFunc
}

type writeHalf struct{ *net.UnixConn }

func (w writeHalf) Close() error { return w.CloseWrite() }

// connect returns the master's ends of the pipes, even on failure.
func (c *channel) connect() ([]*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, refusal(err.Error())
	}
	c.stdin = w
	theirs, outputs := []*os.File{r}, []*io.ReadCloser{&c.stdout}
	if c.session {
		outputs = append(outputs, &c.stderr)
	}
	for _, output := range outputs {
		if r, w, err = os.Pipe(); err != nil {
			return theirs, refusal(err.Error())
		}
		*output, theirs = r, append(theirs, w)
	}
	return theirs, nil
}

// serve closes requests when the master has closed the channel. The output can be read until Close.
func (c *channel) serve(lifetime, master context.Context, requests chan<- *ssh.Request) {
	defer c.abort()
	defer context.AfterFunc(master, c.abort)()
	if c.control == nil {
		<-lifetime.Done()
		close(requests)
		return
	}
	defer context.AfterFunc(lifetime, func() {
		if c.session {
			c.abort()
			return
		}
		c.closeStreams()
		_ = c.control.SetReadDeadline(time.Now().Add(linger)) // fails only once it is closed
	})()
	for exited := false; ; {
		kind, _, err := receive(c.control)
		if err != nil {
			break
		}
		if kind == exitMessage && !exited {
			exited = true
			requests <- &ssh.Request{Type: "exit-status"}
		}
	}
	close(requests)
	<-lifetime.Done()
}

func (c *channel) closeStreams() {
	for _, stream := range []io.Closer{c.stdin, c.stdout, c.stderr} {
		if stream != nil {
			stream.Close()
		}
	}
}

func (c *channel) abort() {
	c.closeStreams()
	if c.control != nil {
		c.control.Close()
	}
}

func (c *channel) Read(p []byte) (int, error)  { return counted{c.stdout, c.received}.Read(p) }
func (c *channel) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c *channel) CloseWrite() error           { return c.stdin.Close() }

// Stderr is for sessions only.
func (c *channel) Stderr() io.ReadWriter { return counted{c.stderr, c.received} }

func (c *channel) Close() error {
	c.close()
	return nil
}

// SendRequest can send nothing. It grants "exec" because a session's command is running already.
func (c *channel) SendRequest(name string, _ bool, _ []byte) (bool, error) {
	return c.session && name == "exec", nil
}

type counted struct {
	from  io.Reader
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.total.Add(int64(n))
	return n, err
}

func (counted) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
