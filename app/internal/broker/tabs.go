package broker

import (
	"context"
	"time"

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
		_, err := onCluster(ctx, b, caller, set, (*call).ping)
		return err
	}
	b.tabs.Reconnect = func(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
		return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Session, error) {
			err := c.reconnect(r)
			return r.Latest().Session, err
		})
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
