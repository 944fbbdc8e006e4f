package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/apps"
)

const maxPasted = 1 << 20

// Attach implements session.Service.
func (b *Broker) Attach(ctx context.Context, caller session.Caller, set settings.Cluster, pasted string) (session.Opened, error) {
	return onCluster(ctx, b, caller, set, func(c *call, on *remote) (session.Opened, error) {
		// Jupyter prints its address when it starts, and the last one in the text counts.
		pasted = pasted[max(0, len(pasted)-maxPasted):]
		r, err := fromConn(c, on, func(conn *cluster.Conn) (*runner, error) { return c.attach(conn, pasted) })
		if err != nil {
			return session.Opened{}, err
		}
		return c.awaitReady(r)
	})
}

func (c *call) attach(conn *cluster.Conn, pasted string) (*runner, error) {
	b := c.broker
	server, token, err := conn.Files().FindServer(c.ctx, pasted)
	if err != nil {
		return nil, err
	}
	for _, r := range b.runnersOn(conn.Cluster) {
		if o := r.Latest(); !o.Ended() && o.Token == token && (o.Kind() != machine.KindAttached || o.Attached.Port == server.Port && o.Attached.Hosts[0] == server.Hosts[0]) {
			return r, nil
		}
	}
	switch _, failure := conn.FindPath(c.ctx, machine.Server{App: apps.Jupyter{}, At: &server, Token: token}, ""); {
	case failure == nil:
	case failure.Code == session.Unguarded:
		return nil, session.AttachNoToken.Problem()
	case failure.Code == session.NodeUnreachable:
		return nil, session.NewProblem(session.AttachSilent, nil, failure.Detail)
	default:
		return nil, failure
	}
	id := b.newID()
	a, err := b.bind(0, id)
	if err != nil {
		return nil, err
	}
	r := machine.Record{ID: id, Cluster: conn.Cluster.Settings(), CreatedAt: b.clock.Now(), LocalPort: a.port.Number(), PreflightDone: true, Attached: &server}
	manifest := r.Manifest()
	manifest.Host = conn.Identity().Host
	if err := conn.Files().Register(c.ctx, manifest, token); err != nil {
		b.release(a, id)
		return nil, err
	}
	return b.add(r, a)
}
