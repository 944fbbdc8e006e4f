package broker

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func checkPortNumber(number int) error {
	if number < 1 || number > math.MaxUint16 {
		return session.BadPort.About(strconv.Itoa(number), "")
	}
	return nil
}

// Forward implements session.Service.
func (b *Broker) Forward(ctx context.Context, caller session.Caller, id session.ID, number int) (session.Forward, error) {
	if err := checkPortNumber(number); err != nil {
		return session.Forward{}, err
	}
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Forward, error) {
		if r.Latest().Sweep() != nil {
			return session.Forward{}, session.SweepNotOneJob.Problem()
		}
		over := session.NothingForward.About(string(id), "")
		if r.Latest().Stop {
			return session.Forward{}, over
		}
		o, err := c.catchUp(r, func(o *machine.Snapshot) bool { return o.Node(&b.timing).Certainty != machine.Unconfirmed })
		switch {
		case err != nil:
			return session.Forward{}, err
		case o.Ended():
			return session.Forward{}, over
		}
		// A batch job is started without this check.
		if conn := r.remote().Conn(); conn != nil {
			if err := conn.EnsureForwarding(c.ctx); err != nil && !conn.Lost() {
				return session.Forward{}, c.failure(err)
			}
		}
		r.Send(machine.ForwardRequested{Port: number})
		now, open := r.forwards.Check(c.ctx, number)
		switch {
		case open:
		case r.Latest().Ended():
			return session.Forward{}, over
		default:
			r.Send(machine.ForwardStopped{Port: number})
			return session.Forward{}, c.failure(session.NoLocalPort.Problem())
		}
		// The address is stored before anyone is given it.
		r.Send(machine.ForwardChanged{To: now})
		return now, context.Cause(c.ctx)
	})
}

// StopForward implements session.Service.
func (b *Broker) StopForward(_ context.Context, id session.ID, number int) error {
	r, err := b.runner(id)
	if err == nil {
		r.Send(machine.ForwardStopped{Port: number})
	}
	return err
}

// Proxy implements session.Service.
func (b *Broker) Proxy(ctx context.Context, caller session.Caller, set settings.Cluster, localPort int) (session.Proxy, error) {
	if err := checkPortNumber(cmp.Or(localPort, 1)); err != nil {
		return session.Proxy{}, err
	}
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) (session.Proxy, error) {
		if err := conn.CheckForwarding(ctx); err != nil {
			return session.Proxy{}, err
		}
		return b.proxies.Start(conn.Cluster, localPort)
	})
}

// StopProxy implements session.Service.
func (b *Broker) StopProxy(_ context.Context, cluster string) error {
	b.proxies.Stop(cluster)
	return nil
}
