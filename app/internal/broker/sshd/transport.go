package sshd

import (
	"context"
	"io"
	"net"

	"nbferry/notebook/console"
)

// A transport is a client's console as a connection. Package ssh sets no deadline, so the embedded Conn is nil.
type transport struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
	client console.Console
	unread console.Input
}

func (t *transport) Read(data []byte) (_ int, err error) {
	for len(t.unread.Keys) == 0 {
		if t.unread.End {
			return 0, io.EOF
		}
		if t.unread, err = t.client.Read(t.ctx); err != nil {
			return 0, err
		}
	}
	n := copy(data, t.unread.Keys)
	t.unread.Keys = t.unread.Keys[n:]
	return n, nil
}

func (t *transport) Write(data []byte) (int, error) {
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	return len(data), t.client.Write(console.Output{Data: data})
}

func (t *transport) Close() error {
	t.cancel()
	return nil
}

func (*transport) LocalAddr() net.Addr  { return &net.UnixAddr{} }
func (*transport) RemoteAddr() net.Addr { return &net.UnixAddr{} }
