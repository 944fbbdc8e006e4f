package tunnel

import (
	"context"
	"errors"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/link"
	"nbferry/tunnel/internal/sshconfig"
)

const controlMaster = "control-master"

// joinMaster makes a ControlMaster the connection so far, if host has one that
// still reaches its server. At the last hop it must also have a session to spare.
func (c *Conn) joinMaster(ctx context.Context, host sshconfig.Host, last bool) bool {
	if host.ControlPath == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.Keepalive)
	defer cancel()
	socket, err := link.Local(ctx, host.ControlPath)
	if err != nil {
		return false
	}
	stream := link.Watch(socket, func() {})
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	conn, channels, requests, err := ssh.NewControlClientConn(stream)
	stop()
	if err != nil {
		stream.Close()
		return false
	}
	c.login = newClient(host.String(), stream, conn, channels, requests)
	session, err := c.session(ctx)
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err != nil && (last || !refused):
		c.login.close()
		c.login = nil
		return false
	case err == nil && !last:
		session.Abandon()
	}
	c.identity = Identity{User: host.User, Host: host.Name, Port: host.Port, Methods: []string{controlMaster}}
	return true
}

// pingSession probes through the session, because a master hangs up on a global request.
func (c *Conn) pingSession() {
	c.shells.mu.Lock()
	session, start := c.shells.newest, c.shells.current
	c.shells.mu.Unlock()
	switch {
	case !isClosed(session.Ended()):
		session.Probe()
	case start == nil || isClosed(start.done):
		_, _ = c.shell(c.login.life) // whatever comes of it, the server has answered
	}
}
