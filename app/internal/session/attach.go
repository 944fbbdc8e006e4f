package session

import (
	"context"

	"nbferry/app/internal/settings"
)

const maxPasted = 1 << 20

// Attach implements Service.
func (b *Broker) Attach(ctx context.Context, caller Caller, cluster settings.Cluster, pasted string) (Opened, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return Opened{}, err
	}
	var r *runner
	// Jupyter prints its address when it starts, and the last one in the text counts.
	err = c.use(l, func(conn *connection) (err error) {
		r, err = c.attach(l, conn, pasted[max(0, len(pasted)-maxPasted):])
		return err
	})
	if err != nil {
		return Opened{}, err
	}
	return c.open(r)
}

func (c *call) attach(l *link, conn *connection, pasted string) (*runner, error) {
	b := c.broker
	server, token, err := conn.files().Resolve(c.ctx, pasted)
	if err != nil {
		return nil, err
	}
	for _, r := range b.members(l) {
		if o := r.latest.get(); !o.ended() && o.token == token && (o.Attached == nil || o.Attached.Port == server.Port && o.Attached.Hosts[0] == server.Hosts[0]) {
			return r, nil
		}
	}
	switch _, failure := l.findWay(c.ctx, conn, &server, token, nil, ""); {
	case failure == nil:
	case failure.Code == unguarded:
		return nil, problem(attachNoToken)
	case failure.Code == nodeUnreachable:
		return nil, NewProblem(attachSilent, nil, failure.Detail)
	default:
		return nil, failure
	}
	id := b.newID()
	a, err := b.bind(0, id)
	if err != nil {
		return nil, err
	}
	r := record{ID: id, Cluster: l.cluster.get(), CreatedAt: b.clock.now(), LocalPort: a.port.Number(), Cleared: true, Attached: &server}
	if err := conn.files().Register(c.ctx, r.manifest(conn), token); err != nil {
		b.release(a, id)
		return nil, err
	}
	return b.add(r, a)
}
