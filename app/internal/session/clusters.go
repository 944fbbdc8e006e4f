package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// SignIn implements Service.
func (b *Broker) SignIn(ctx context.Context, caller Caller, cluster settings.Cluster) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return err
	}
	if err := c.use(l, func(conn *connection) error { return l.discover(c.ctx, conn) }); err != nil {
		return err
	}
	c.Progress, c.retried = nil, true
	deadline := time.Now().Add(b.timing.SettleWait)
	for _, r := range b.members(l) {
		r.send(ticked{})
		// One that is slow to settle is shown as it stands.
		_, _ = c.await(r, time.After(time.Until(deadline)), (*outcome).settled)
	}
	return context.Cause(c.ctx)
}

// ForgetCluster implements Service.
func (b *Broker) ForgetCluster(ctx context.Context, caller Caller, cluster settings.Cluster, keep []settings.Cluster) error {
	if err := b.signOut(cluster.Name); err != nil {
		return err
	}
	saved, err := b.vault.Names(ctx)
	if p, ok := errors.AsType[*Problem](err); ok && p.Code == KeyringMissing {
		return nil
	}
	if err != nil || len(saved) == 0 {
		return err
	}
	own, err := tunnel.SecretNames(ctx, cluster.Target(), caller.Env)
	if err != nil {
		return explain(err)
	}
	for _, other := range keep {
		// A cluster that cannot be resolved cannot sign in either.
		shared, _ := tunnel.SecretNames(ctx, other.Target(), caller.Env)
		own = slices.DeleteFunc(own, func(name tunnel.SecretName) bool { return slices.Contains(shared, name) })
	}
	for _, name := range own {
		if err := b.vault.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// signOut ends the links of that name, with their proxy, their ended sessions and what they have learned.
// An overdue or dismissed session counts as ended, since an account that has expired could never confirm that.
func (b *Broker) signOut(name string) error {
	b.adding.Lock()
	defer b.adding.Unlock()
	b.mu.Lock()
	runners := slices.DeleteFunc(slices.Collect(maps.Values(b.runners)), func(r *runner) bool { return !r.link().key.named(name) })
	for _, r := range runners {
		if o := r.latest.get(); !o.ended() && !o.Dismissed && !o.overdue(b.clock.now()) {
			b.mu.Unlock()
			return problemAbout(clusterInUse, string(r.id), "")
		}
	}
	for key, l := range b.clusters {
		if key.named(name) {
			l.end()
			l.forgetOfferings()
			delete(b.clusters, key)
		}
	}
	b.mu.Unlock()
	b.stopProxy(name)
	for _, r := range runners {
		<-r.done
		b.drop(r)
	}
	// The broker's notice says so if this cannot be written.
	_ = b.save(func(c *storeContent) {
		maps.DeleteFunc(c.Links, func(key linkKey, _ lessons) bool { return key.named(name) })
	})
	return nil
}

// Secrets implements Service.
func (b *Broker) Secrets(ctx context.Context) ([]tunnel.SecretName, error) { return b.vault.Names(ctx) }

// ForgetSecret implements Service.
func (b *Broker) ForgetSecret(ctx context.Context, name tunnel.SecretName) error {
	return b.vault.Delete(ctx, name)
}
