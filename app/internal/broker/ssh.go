package broker

import (
	"context"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
)

// Enter implements session.Service.
func (b *Broker) Enter(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Session, error) {
		if p := r.Latest().NeverEntered(); p != nil {
			return r.Latest().Session, p
		}
		if err := c.reconnect(r); err != nil {
			return r.Latest().Session, err
		}
		o, err := c.await(r, nil, func(o *machine.Snapshot) bool {
			p := o.SSHProblem(&b.timing)
			return p == nil || p.Code != session.SSHNotReady && p.Code != session.SSHOffline
		})
		if err != nil {
			return o.Session, err
		}
		if p := o.SSHProblem(&b.timing); p != nil {
			return o.Session, p
		}
		return o.Session, nil
	})
}
