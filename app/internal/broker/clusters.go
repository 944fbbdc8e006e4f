package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// SignIn implements session.Service.
func (b *Broker) SignIn(ctx context.Context, caller session.Caller, set settings.Cluster) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	on, err := c.remote(set)
	if err != nil {
		return err
	}
	if err := c.discover(on); err != nil {
		return err
	}
	c.Progress, c.retried = nil, true
	deadline := time.Now().Add(b.timing.SettleWait)
	for _, r := range b.runnersOn(on.Cluster) {
		if r.Latest().Ended() {
			continue
		}
		r.Send(machine.Tick{})
		// One that is slow to settle is shown as it stands.
		_, _ = c.await(r, time.After(time.Until(deadline)), (*machine.Snapshot).Settled)
	}
	return context.Cause(c.ctx)
}

// ForgetCluster implements session.Service.
func (b *Broker) ForgetCluster(ctx context.Context, caller session.Caller, set settings.Cluster, keep []settings.Cluster) error {
	if err := b.signOut(set.Name); err != nil {
		return err
	}
	saved, err := b.vault.Names(ctx)
	if p, ok := errors.AsType[*session.Problem](err); ok && p.Code == session.KeyringMissing {
		return nil
	}
	if err != nil || len(saved) == 0 {
		return err
	}
	own, err := tunnel.SecretNames(ctx, set.Target(), caller.Env)
	if err != nil {
		return session.Explain(err)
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

// signOut ends the clusters of that name, with their proxy, their ended sessions and what is remembered of them.
// An overdue or dismissed session counts as ended, since an account that has expired could never confirm that.
func (b *Broker) signOut(name string) error {
	b.adding.Lock()
	defer b.adding.Unlock()
	b.mu.Lock()
	runners := slices.DeleteFunc(slices.Collect(maps.Values(b.runners)), func(r *runner) bool { return !r.remote().Key.Named(name) })
	for _, r := range runners {
		if o := r.Latest(); !o.Ended() && !o.Dismissed && !o.Overdue(b.clock.Now()) {
			b.mu.Unlock()
			return session.ClusterInUse.About(string(r.id), "")
		}
	}
	for key, on := range b.remotes {
		if key.Named(name) {
			on.End()
			b.store.ForgetOfferings(key)
			delete(b.remotes, key)
		}
	}
	b.mu.Unlock()
	b.proxies.Stop(name)
	for _, r := range runners {
		r.start()
		<-r.done
		b.drop(r)
	}
	b.store.Forget(name)
	return nil
}

// Secrets implements session.Service.
func (b *Broker) Secrets(ctx context.Context) ([]tunnel.SecretName, error) { return b.vault.Names(ctx) }

// ForgetSecret implements session.Service.
func (b *Broker) ForgetSecret(ctx context.Context, name tunnel.SecretName) error {
	return b.vault.Delete(ctx, name)
}
