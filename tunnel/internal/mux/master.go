// Package mux opens sessions and forwards through an OpenSSH ControlMaster, as
// a second ssh does: one request to a connection, with pipes for the data. It knows
// nothing of signing in, which the master has done.
//
// The master's proxy mode, which x/crypto offers, is not safe to use. The master
// never frees a channel that the server has refused, and exits over it when the
// client leaves, which ends the user's terminals too.
package mux

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// localLimit bounds what the master answers by itself.
const localLimit = 5 * time.Second

var errGone = errors.New("the ControlMaster has ended")

// A Master is a ControlMaster in use. It stands in for an SSH connection.
type Master struct {
	path, command string
	received      atomic.Int64

	lifetime context.Context
	end      context.CancelCauseFunc
	// mu orders the start of a worker against the end of the lifetime.
	mu      sync.Mutex
	workers sync.WaitGroup
}

// Join connects to the master at a socket. Every session will run command, since a master opens and starts one in a single step.
func Join(ctx context.Context, path, command string) (*Master, error) {
	watch, err := dialAndGreet(ctx, path)
	if err != nil {
		return nil, err
	}
	m := &Master{path: path, command: command}
	m.lifetime, m.end = context.WithCancelCause(context.Background())
	m.workers.Go(func() {
		defer watch.Close()
		defer context.AfterFunc(m.lifetime, func() { watch.Close() })()
		_, _ = io.Copy(io.Discard, watch) // nothing comes until the master exits
		m.stop(errGone)
	})
	return m, nil
}

func (m *Master) stop(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.end(cause)
}

// Close leaves the master running, and ends what was opened through it.
func (m *Master) Close() error {
	m.stop(net.ErrClosed)
	return nil
}

// Wait returns once the master has exited or been closed.
func (m *Master) Wait() error {
	<-m.lifetime.Done()
	m.workers.Wait()
	return context.Cause(m.lifetime)
}

// Received grows whenever something comes from the server.
func (m *Master) Received() int64 { return m.received.Load() }

// OpenChannel is that of ssh.Conn, except that a master does not pass on why the
// server refused, and that a refused socket shows only as the end of its channel.
func (m *Master) OpenChannel(kind string, payload []byte) (ssh.Channel, <-chan *ssh.Request, error) {
	ctx, cancel := context.WithTimeout(m.lifetime, localLimit)
	defer cancel()
	control, err := dialAndGreet(ctx, m.path)
	if err != nil {
		return nil, nil, errGone
	}
	var to struct {
		Address string
		Port    uint32
		Rest    []byte `ssh:"rest"`
	}
	switch {
	case kind == "session":
		return m.passPipes(control, sessionRequest(m.command), true)
	case ssh.Unmarshal(payload, &to) != nil:
	case kind == "direct-tcpip":
		return m.passPipes(control, stdioRequest(to.Address, to.Port), false)
	case kind == "direct-streamlocal@openssh.com":
		return m.socket(ctx, control, to.Address)
	}
	control.Close()
	return nil, nil, &ssh.OpenChannelError{Reason: ssh.UnknownChannelType}
}

// passPipes hands the master a pipe for each stream, and waits for the server's reply.
func (m *Master) passPipes(control *net.UnixConn, request []byte, session bool) (ssh.Channel, <-chan *ssh.Request, error) {
	defer context.AfterFunc(m.lifetime, func() { control.Close() })()
	ch := &channel{control: control, session: session, received: &m.received}
	theirs, err := ch.connect()
	if err == nil {
		err = send(control, request, theirs...)
	}
	for _, f := range theirs {
		f.Close()
	}
	if err == nil {
		err = readReply(control)
		m.received.Add(1)
	}
	if err != nil {
		ch.abort()
		return nil, nil, err
	}
	return m.adopt(ch)
}

// socket has the master listen just long enough for one connection, as before OpenSSH 9.4 it connects pipes only to TCP ports.
func (m *Master) socket(ctx context.Context, control *net.UnixConn, remote string) (ssh.Channel, <-chan *ssh.Request, error) {
	defer control.Close()
	defer context.AfterFunc(ctx, func() { control.Close() })()
	folder, err := os.MkdirTemp("", "nbferry")
	if err != nil {
		return nil, nil, refusal(err.Error())
	}
	defer os.RemoveAll(folder)
	local := filepath.Join(folder, "s")
	if err := roundTrip(control, socketRequest(openForward, local, remote)); err != nil {
		return nil, nil, err
	}
	conn, err := dial(ctx, local)
	// The master has accepted ours by the time that it answers a later connection.
	if later, err := dialAndGreet(ctx, m.path); err == nil {
		_ = later.SetDeadline(time.Now().Add(localLimit))
		_ = roundTrip(later, socketRequest(closeForward, local, remote)) // at worst it listens where nobody can connect
		later.Close()
	}
	if err != nil {
		return nil, nil, refusal(err.Error())
	}
	return m.adopt(&channel{stdin: writeHalf{conn}, stdout: conn, received: &m.received})
}

func (m *Master) adopt(ch *channel) (ssh.Channel, <-chan *ssh.Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lifetime.Err() != nil {
		ch.abort()
		return nil, nil, context.Cause(m.lifetime)
	}
	var lifetime context.Context
	lifetime, ch.close = context.WithCancel(m.lifetime)
	requests := make(chan *ssh.Request, 1)
	m.workers.Go(func() { ch.serve(lifetime, m.lifetime, requests) })
	return ch, requests, nil
}
