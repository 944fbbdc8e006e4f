// Package sshd is the SSH server that editors, scp and rsync talk to. It runs on this computer, and turns each channel
// into a request of a job's agent. It knows no session and opens no port: it is handed a client that is the user.
package sshd

import (
	"context"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"nbferry/notebook/agent"
	"nbferry/notebook/console"
)

// A Job is where a client's channels lead.
type Job interface {
	// Run returns the command's exit code.
	Run(context.Context, Command, console.Console) (int, error)
	Dial(context.Context, agent.Target) (net.Conn, error)
}

// A Command is what a client has asked of a session channel. With neither Line nor SFTP, that is a shell.
type Command struct {
	Line     string
	SFTP     bool
	Terminal console.Terminal
}

// Serve returns nil once the client has left, or else why ctx ended. It asks the client for no proof.
func Serve(ctx context.Context, client console.Console, key ssh.Signer, job Job) error {
	outer := ctx
	ctx, cancel := context.WithCancel(ctx)
	var channels sync.WaitGroup
	defer channels.Wait()
	defer cancel()

	// Clients use OpenSSH's extensions only with a server that has its name. Without them, `ssh HOST yes | head` never ends.
	config := &ssh.ServerConfig{NoClientAuth: true, ServerVersion: "SSH-2.0-OpenSSH_compatible nbferry"}
	config.AddHostKey(key)
	_, opened, requests, err := ssh.NewServerConn(&transport{ctx: ctx, cancel: cancel, client: client}, config)
	if err != nil {
		return context.Cause(outer) // The client has said what it did not like.
	}
	channels.Go(func() { ssh.DiscardRequests(requests) })
	for wanted := range opened {
		channels.Go(func() {
			switch wanted.ChannelType() {
			case "session":
				serveSession(ctx, wanted, job)
			case "direct-tcpip", "direct-streamlocal@openssh.com":
				serveForward(ctx, wanted, job)
			default:
				_ = wanted.Reject(ssh.UnknownChannelType, "nbferry has no such channel")
			}
		})
	}
	return context.Cause(outer)
}
