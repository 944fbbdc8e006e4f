package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler/kinds"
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
	c.Progress, c.noRetry = nil, true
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
	b.projects.Forget(name)
	b.transfers.Forget(name)
	return nil
}

// Secrets implements session.Service.
func (b *Broker) Secrets(ctx context.Context) ([]tunnel.SecretName, error) { return b.vault.Names(ctx) }

// ForgetSecret implements session.Service.
func (b *Broker) ForgetSecret(ctx context.Context, name tunnel.SecretName) error {
	return b.vault.Delete(ctx, name)
}

// discover takes up the sessions that were begun elsewhere, or that this computer has forgotten,
// and those that are cut off at their cluster's old address.
func (b *Broker) discover(ctx context.Context, conn *cluster.Conn) error {
	set := conn.Cluster.Settings()
	for _, r := range b.runnersOn(conn.Cluster) {
		if !r.Latest().AtRest() {
			r.start() // One that had ended when it was stored has its folder to close.
		}
	}
	b.projects.Contact(conn.Cluster)
	manifests, movedFiles, err := conn.Files().Discover(ctx, b.timing.KeepFolder, b.listedResults()...)
	if err == nil {
		b.noticeMoved(set.Name, movedFiles)
	}
	manifests = slices.DeleteFunc(manifests, func(m notebook.Manifest) bool {
		// A later release may know more schedulers.
		_, known := kinds.Named(m.Scheduler)
		return !known || b.has(session.ID(m.ID)) && b.atOldAddress(conn.Cluster, m) == nil
	})
	if err != nil || len(manifests) == 0 {
		return err
	}
	brief := map[string]bool{}
	for _, m := range manifests {
		brief[m.ID] = false
	}
	folders, err := conn.Files().ReadFolders(ctx, brief, nil, 0)
	if err != nil {
		return err
	}
	here := conn.Identity().Host
	// Without the scheduler's answer, the sessions that need none are still taken up.
	live, unanswered := conn.LiveElsewhere(ctx, manifests, folders)
	for _, m := range manifests {
		r := discoveredRecord(set, m, folders[m.ID], b.clock.Now())
		switch moved := b.atOldAddress(conn.Cluster, m); {
		case moved != nil:
			if m.Host == here || live[m.ID] || haveAllBegun(folders[m.ID]) {
				moved.on.Store(b.remote(set))
				moved.Send(machine.ClusterEdited{To: set})
			}
		case r.Kind() != machine.KindAttached && len(r.Jobs) == 0:
			// Its launch failed, or is under way on another computer.
			if b.clock.Now().Sub(m.CreatedAt) > b.timing.KeepEnded {
				_ = conn.Files().CloseSession(ctx, m.ID) // The next search tries again.
			}
		case m.Host == here || live[m.ID]:
			if _, err := b.add(r, nil); err != nil {
				return err
			}
		}
	}
	return unanswered
}

// atOldAddress returns m's session if it is live on a cluster that has the same name, and no connection.
func (b *Broker) atOldAddress(now *cluster.Cluster, m notebook.Manifest) *runner {
	r, err := b.runner(session.ID(m.ID))
	if err != nil {
		return nil
	}
	old, o := r.remote(), r.Latest()
	if old.Cluster == now || o.Ended() || o.Cluster.Name != now.Settings().Name || old.Conn() != nil {
		return nil
	}
	return r
}

// haveAllBegun holds where no job waits in a queue, so that the folder alone tells whether each is alive.
func haveAllBegun(folder notebook.Folder) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(folder.Jobs)), func(r notebook.Report) bool {
		return r.Launched && r.Status == nil
	})
}

func discoveredRecord(set settings.Cluster, m notebook.Manifest, folder notebook.Folder, now time.Time) machine.Record {
	r := machine.Record{
		ID: session.ID(m.ID), Cluster: set, Profile: m.Profile, Request: m.Request, Overridden: m.Overridden,
		CreatedAt: m.CreatedAt, LocalPort: m.LocalPort, PreflightDone: true, Scheduler: settings.Scheduler(m.Scheduler), Attached: m.Attached,
	}
	if m.Work != nil {
		r.Batch = &machine.BatchWork{Work: *m.Work}
	}
	for _, number := range slices.Sorted(maps.Keys(folder.Jobs)) {
		if folder.Jobs[number].Launched && m.Attached == nil {
			r.Jobs = append(r.Jobs, machine.DiscoveredJob(number, now))
		}
	}
	return r
}
