// Package sshclient connects x/crypto's client to the broker's SSH server, with no socket between them.
package sshclient

import (
	"context"
	"net"

	"golang.org/x/crypto/ssh"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// A Server is a broker.
type Server interface {
	SSH(context.Context, session.SSHAlias, console.Console) error
}

// A Client has what the broker's call returned in Ended, once it has.
type Client struct {
	*ssh.Client
	Ended chan error
}

// Dial fails with the broker's own error.
func Dial(ctx context.Context, server Server, alias session.SSHAlias) (Client, error) {
	near, far := net.Pipe()
	// Both ends speak first, so one direction needs room.
	user, c := pipe{far, make(chan []byte, 1)}, Client{Ended: make(chan error, 1)}
	go func() {
		for data := range user.written {
			_, _ = far.Write(data)
		}
		_ = far.Close()
	}()
	go func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		c.Ended <- server.SSH(ctx, alias, user)
		close(user.written)
	}()
	conn, channels, requests, err := ssh.NewClientConn(near, "", &ssh.ClientConfig{HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		return c, <-c.Ended
	}
	c.Client = ssh.NewClient(conn, channels, requests)
	return c, nil
}

// Run returns both of a command's outputs.
func (c Client) Run(line string) (string, error) {
	command, err := c.NewSession()
	if err != nil {
		return "", err
	}
	defer command.Close()
	out, err := command.CombinedOutput(line)
	return string(out), err
}

type pipe struct {
	conn    net.Conn
	written chan []byte
}

func (p pipe) Read(ctx context.Context) (console.Input, error) {
	defer context.AfterFunc(ctx, func() { _ = p.conn.Close() })()
	data := make([]byte, 32<<10)
	n, err := p.conn.Read(data)
	return console.Input{Keys: data[:n], End: err != nil}, ctx.Err()
}

func (p pipe) Write(out console.Output) error {
	p.written <- append([]byte(nil), out.Data...)
	return nil
}
