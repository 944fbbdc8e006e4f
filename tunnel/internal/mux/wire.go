package mux

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
)

// A message is a type from OpenSSH's PROTOCOL.mux.
type message uint32

const (
	hello         message = 0x00000001
	newSession    message = 0x10000002
	openForward   message = 0x10000006
	closeForward  message = 0x10000007
	newStdio      message = 0x10000008
	done          message = 0x80000001
	denied        message = 0x80000002
	failure       message = 0x80000003
	exitMessage   message = 0x80000004
	sessionOpened message = 0x80000006
)

const (
	version    = 4
	maxMessage = 64 << 10
)

// Request ids are all 0, as no connection has two requests under way.

func sessionRequest(command string) []byte {
	return ssh.Marshal(struct {
		Kind, ID                                uint32
		Reserved                                string
		Terminal, X11, Agent, Subsystem, Escape uint32
		TerminalType, Command                   string
	}{Kind: uint32(newSession), Escape: math.MaxUint32, Command: command})
}

func stdioRequest(host string, port uint32) []byte {
	return ssh.Marshal(struct {
		Kind, ID       uint32
		Reserved, Host string
		Port           uint32
	}{Kind: uint32(newStdio), Host: host, Port: port})
}

func socketRequest(kind message, local, remote string) []byte {
	const localForward, socketPort = 1, math.MaxUint32 - 1
	return ssh.Marshal(struct {
		Kind, ID, Direction uint32
		Local               string
		LocalPort           uint32
		Remote              string
		RemotePort          uint32
	}{uint32(kind), 0, localForward, local, socketPort, remote, socketPort})
}

func dial(ctx context.Context, path string) (*net.UnixConn, error) {
	return new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: path})
}

func dialAndGreet(ctx context.Context, path string) (*net.UnixConn, error) {
	conn, err := dial(ctx, path)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	sendErr := send(conn, ssh.Marshal(struct{ Kind, Version uint32 }{uint32(hello), version}))
	kind, body, err := receive(conn)
	if !stop() || sendErr != nil || err != nil || kind != hello || binary.BigEndian.Uint32(body) != version {
		conn.Close()
		return nil, fmt.Errorf("%s does not answer as a ControlMaster", path)
	}
	return conn, nil
}

func send(conn *net.UnixConn, request []byte, files ...*os.File) error {
	_, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
	for _, f := range files {
		if err == nil {
			err = pass(conn, f)
		}
	}
	return err
}

// receive returns a body of at least four bytes: every message has a version or an id there.
func receive(r io.Reader) (message, []byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return 0, nil, err
	}
	if size < 8 || size > maxMessage {
		return 0, nil, fmt.Errorf("the ControlMaster sent a message of %d bytes", size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return 0, nil, err
	}
	return message(binary.BigEndian.Uint32(data)), data[4:], nil
}

func roundTrip(conn *net.UnixConn, request []byte) error {
	if err := send(conn, request); err != nil {
		return err
	}
	return readReply(conn)
}

func readReply(r io.Reader) error {
	kind, body, err := receive(r)
	var reply struct {
		ID     uint32
		Reason string
	}
	switch {
	case err != nil:
		return err
	case kind == done || kind == sessionOpened:
		return nil
	case (kind == failure || kind == denied) && ssh.Unmarshal(body, &reply) == nil:
		return refusal(reply.Reason)
	}
	return errors.New("the ControlMaster's reply makes no sense")
}

func refusal(reason string) error {
	return &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: reason}
}
