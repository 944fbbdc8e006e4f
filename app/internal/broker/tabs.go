package broker

import (
	"context"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// setUpTabs gives the buttons in Jupyter's pages their way to the broker.
func (b *Broker) setUpTabs(file *settings.File) {
	b.tabs.Service, b.tabs.Settings = session.ServiceOf(b), file
	b.tabs.Go = func(work func(context.Context)) { b.spawn(func() { work(b.life) }) }
	b.tabs.LastEnv = func(set settings.Cluster) tunnel.Env { return b.remote(set).LastEnv() }
	b.tabs.Connect = func(ctx context.Context, caller session.Caller, set settings.Cluster) error {
		return b.onCluster(ctx, caller, set, func(ctx context.Context, conn *cluster.Conn) error { return conn.Ping(ctx) })
	}
	b.tabs.Reconnect = func(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
		c, leave := b.enter(ctx, caller)
		defer leave()
		r, err := b.runner(id)
		if err != nil {
			return session.Session{}, err
		}
		err = c.reconnect(r)
		return r.Latest().Session, err
	}
}

// Attend implements session.Service.
func (b *Broker) Attend(ctx context.Context, caller session.Caller) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	window, revoke := c.revocableCaller()
	defer revoke()
	defer b.tabs.AddWindow(&window)()
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// TabsIdle is how long no session has had an open tab.
func (b *Broker) TabsIdle() time.Duration { return b.tabs.Idle() }
