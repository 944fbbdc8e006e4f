package tunnel

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/mux"
	"nbferry/tunnel/internal/shell"
	"nbferry/tunnel/internal/sshconfig"
)

const controlMaster = "control-master"

// joinMaster makes a ControlMaster the connection so far, if host has one that
// still reaches its server. At the last hop it must also have a session to spare.
// silent is set for a master that runs, but gets no answer from its server.
func (c *Conn) joinMaster(ctx context.Context, host sshconfig.Host, last bool) (joined, silent bool) {
	if host.ControlPath == "" {
		return false, false
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.Master)
	defer cancel()
	master, err := mux.Join(ctx, host.ControlPath, shell.Command)
	if err != nil {
		return false, false
	}
	c.login = newClient(host.String(), master)
	c.identity = Identity{User: host.User, Host: host.Name, Port: host.Port, Methods: []string{controlMaster}}
	session, err := c.session(ctx)
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err != nil && (last || !refused):
		c.login.close()
		c.login, c.identity = nil, Identity{}
		return false, !refused
	case err == nil && !last:
		session.Abandon()
	}
	return true, false
}

func (c *Conn) overMaster() bool { return slices.Contains(c.identity.Methods, controlMaster) }

// pingMaster has the shell answer, because a master passes no keepalive on. While the
// start-up files run it uses a refused forward, which both ends write to their logs.
func (c *Conn) pingMaster() {
	ctx, cancel := context.WithTimeout(c.login.lifetime, c.timing.Dead/4)
	defer cancel()
	if sh, err := c.shell(ctx); err == nil {
		sh.Ping()
	} else if conn, err := c.login.dial(c.login.lifetime, loopback, closedPort, c.timing.Dead); err == nil {
		conn.Close()
	}
}

// checkMasterForwarding dials the one port that is sure to be open, sshd's own, because a master reports all refusals alike.
func (c *Conn) checkMasterForwarding(ctx context.Context) error {
	result, err := c.Run(ctx, `printf %s "$SSH_CONNECTION"`)
	ends := strings.Fields(string(result.Stdout))
	if err != nil || len(ends) != 4 {
		return err // with no address to try, the first real forward will tell
	}
	port, _ := strconv.Atoi(ends[3])
	conn, err := c.login.dial(ctx, ends[2], port, c.timing.Connect)
	e, _ := errors.AsType[*Error](err)
	switch {
	case err == nil:
		return conn.Close()
	case e.Kind == NodeUnreachable && e.Err == nil:
		return &Error{Kind: ForwardingOff, Hop: e.Hop, Detail: e.Detail}
	case ctx.Err() != nil:
		return &Error{Kind: Cancelled, Hop: c.login.hop, Err: ctx.Err()}
	}
	return c.Err()
}
