package model

import (
	"errors"
	"net"
	"time"
)

// A pipe is one end of a connection that can be half closed, which a single net.Pipe cannot.
type pipe struct {
	net.Conn
	out net.Conn
}

func newPipe() (near, far pipe) {
	near.Conn, far.out = net.Pipe()
	far.Conn, near.out = net.Pipe()
	return near, far
}

func (p pipe) Write(data []byte) (int, error)     { return p.out.Write(data) }
func (p pipe) CloseWrite() error                  { return p.out.Close() }
func (p pipe) Close() error                       { return errors.Join(p.Conn.Close(), p.out.Close()) }
func (p pipe) SetWriteDeadline(t time.Time) error { return p.out.SetWriteDeadline(t) }

func (p pipe) SetDeadline(t time.Time) error {
	return errors.Join(p.SetReadDeadline(t), p.SetWriteDeadline(t))
}
