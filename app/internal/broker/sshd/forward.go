package sshd

import (
	"context"
	"io"
	"math"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"nbferry/notebook/agent"
)

// maxName is longer than any host's name or socket's path.
const maxName = 1024

// readTarget takes both kinds of request. That for a Unix socket has no port, but two fields that are reserved.
func readTarget(wanted ssh.NewChannel) (agent.Target, bool) {
	var to struct {
		Name string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	valid := ssh.Unmarshal(wanted.ExtraData(), &to) == nil && len(to.Name) < maxName
	if wanted.ChannelType() != "direct-tcpip" {
		return agent.Target{Name: to.Name}, valid
	}
	return agent.Target{Name: to.Name, Port: uint16(to.Port)}, valid && to.Port > 0 && to.Port <= math.MaxUint16
}

func serveForward(ctx context.Context, wanted ssh.NewChannel, job Job) {
	to, valid := readTarget(wanted)
	if !valid {
		_ = wanted.Reject(ssh.ConnectionFailed, "that is no address")
		return
	}
	program, err := job.Dial(ctx, to)
	if err != nil {
		_ = wanted.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer program.Close()
	defer context.AfterFunc(ctx, func() { _ = program.Close() })()
	if channel, requests, err := wanted.Accept(); err == nil {
		join(channel, requests, program)
	}
}

// join passes on the end of each direction, and closes the channel after both or a failure.
func join(channel ssh.Channel, requests <-chan *ssh.Request, program net.Conn) {
	var closing, copying sync.WaitGroup
	defer closing.Wait()
	defer channel.Close()
	uploaded := make(chan struct{})
	closing.Go(func() {
		// The client has closed the channel once there are no more requests. What it sent before is still delivered.
		ssh.DiscardRequests(requests)
		<-uploaded
		_ = program.Close()
	})
	copying.Go(func() {
		defer close(uploaded)
		_, _ = io.Copy(program, channel) // A failure shows in the other direction.
		if half, ok := program.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	})
	if _, err := io.Copy(channel, program); err != nil {
		_ = channel.Close()
	}
	_ = channel.CloseWrite()
	copying.Wait()
}
