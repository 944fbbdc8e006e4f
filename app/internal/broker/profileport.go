package broker

import (
	"context"
	"slices"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// keepProfilePort stores a link in the place of the one at the port old.
func (b *Broker) keepProfilePort(r *machine.Record, old int, link store.ProfilePort) {
	on := b.remote(r.Cluster)
	b.store.KeepProfilePort(on.Life, on.Key, old, link)
}

// forgetTokens has the next session at each link that suits r get a new token.
func (b *Broker) forgetTokens(r *machine.Record) {
	for _, link := range b.store.ProfilePorts(r) {
		// A session that has the link would pass its token on again when it next reads its folder.
		if holder := b.runnerAt(link.Number); holder != nil && holder.id != r.ID {
			holder.Send(machine.TokenRetired{})
		}
		link.Session, link.KeyHash = "", ""
		b.keepProfilePort(r, 0, link)
	}
}

// retireTokens is forgetTokens for every computer, as another one's store may name any earlier folder of the profile.
func (b *Broker) retireTokens(ctx context.Context, c *cluster.Conn, r *machine.Record) error {
	// The sign-in may have found sessions that were begun elsewhere.
	b.forgetTokens(r)
	return c.Files().RetireTokens(ctx, func(m notebook.Manifest) bool {
		return store.LinkOf(m.Profile, m.Request).Suits(r)
	})
}

// candidates are the links that a new session may take, with the one at its WantedPort first.
func (b *Broker) candidates(r *machine.Record) []store.ProfilePort {
	all := b.store.ProfilePorts(r)
	if i := slices.IndexFunc(all, func(u store.ProfilePort) bool { return u.Number == r.WantedPort }); i > 0 {
		return slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	return all
}

// takeProfilePort gives a new session the first of its links that no live session has, or else one more.
// With firstOnly it returns nil rather than pass a link over. It needs b.adding.
func (b *Broker) takeProfilePort(r *machine.Record, firstOnly bool) (*address, error) {
	for _, link := range append(b.candidates(r), b.store.ProfilePortAt(r, 0)) {
		a, err := b.takeOver(link.Number, r.ID)
		switch {
		case a != nil:
			old := link.Number
			if link.Number = a.port.Number(); link.Number != old || r.NewLink {
				// A program that has the old port may have been sent the token by an open tab.
				link.Session, link.KeyHash = "", ""
			}
			b.keepProfilePort(r, old, link)
			r.LocalPort, r.TokenFrom, r.KeyHash = link.Number, link.Session, link.KeyHash
			return a, nil
		case err != nil || firstOnly:
			return nil, err
		}
	}
	return nil, session.NoLocalPort.Problem()
}

// addressFor is that of a notebook which is being added. It is nil for a start that has to leave that to assignAddress.
func (b *Broker) addressFor(r *machine.Record) (*address, error) {
	switch {
	case r.Kind() != machine.KindAttached && r.LocalPort == 0:
		return b.takeProfilePort(r, !r.PreflightDone)
	case r.Kind() != machine.KindAttached && b.store.ProfilePortAt(r, r.LocalPort).Session != "":
		// Another computer has started this profile again.
		if a, err := b.takeOver(r.LocalPort, r.ID); a != nil || err != nil {
			return a, err
		}
	}
	return b.bind(r.LocalPort, r.ID)
}

// assignAddress gives a port to a start that has none yet, because another session had its profile's port and looked live.
// That one may have ended while nobody was signed in, or be stopping, so it first gets the time to show that.
func (b *Broker) assignAddress(ctx context.Context, r *runner) error {
	rec := r.Latest().Record
	if rec.Kind() == machine.KindBatch || r.address.Load() != nil {
		return nil
	}
	c, leave := b.enter(ctx, session.Caller{})
	defer leave()
	c.noRetry = true
	began := time.Now()
	for _, link := range b.candidates(&rec) {
		holder := b.runnerAt(link.Number)
		if holder == nil {
			break
		}
		holder.Send(machine.Tick{})
		staying := func(o *machine.Snapshot) bool { return o.Settled() && !o.Stop }
		o, _ := c.await(holder, time.After(time.Until(began.Add(b.timing.SettleWait))), staying)
		if j := o.Current(); o.Stop || j != nil && j.Leaving() {
			// Its tabs' save and the scheduler's clean-up take longer.
			o, _ = c.await(holder, time.After(time.Until(began.Add(b.timing.StopWait))), staying)
		}
		if o.Ended() {
			break
		}
	}
	b.adding.Lock()
	defer b.adding.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a, err := b.takeProfilePort(&rec, false)
	if err != nil {
		return err
	}
	r.Send(machine.PortAssigned{Port: rec.LocalPort, TokenFrom: rec.TokenFrom, KeyHash: rec.KeyHash})
	r.address.Store(a)
	r.Send(machine.Tick{})
	select {
	case <-r.done:
		r.closePort()
	default:
	}
	return nil
}

// resumeAddress binds a stored session's port again. It is nil for one that has no need of it.
// Live sessions must come first, and then the ended ones from the newest on.
func (b *Broker) resumeAddress(r *machine.Record) (*address, error) {
	if r.LocalPort == 0 || r.Ending != nil && (r.Dismissed || b.addressAt(r.LocalPort) != nil) {
		return nil, nil
	}
	a, err := b.bind(r.LocalPort, r.ID)
	if err != nil || a.port.Number() == r.LocalPort {
		return a, err
	}
	if link := b.store.ProfilePortAt(r, r.LocalPort); r.Kind() != machine.KindAttached {
		// The program that has the port may have been sent the token by an open tab, so that ends with this session.
		link.Number, link.Session, link.KeyHash, r.TokenExposed = a.port.Number(), "", "", true
		b.keepProfilePort(r, r.LocalPort, link)
	}
	if r.Ending != nil {
		b.release(a, r.ID)
		return nil, nil
	}
	if r.Kind() == machine.KindAttached || r.TokenFrom != "" || slices.ContainsFunc(r.Jobs, func(j machine.Job) bool { return j.WasReady }) {
		r.LostPort = r.LocalPort
	}
	return a, nil
}

// passTokenOn has the next session at this link copy the token from this one's folder, once it is known to be there.
func (r *runner) passTokenOn(o *machine.Snapshot) {
	if o.Token == r.passedOn || o.LocalPort == 0 || o.Kind() == machine.KindAttached || o.TokenExposed {
		return
	}
	r.passedOn = o.Token
	link := r.broker.store.ProfilePortAt(&o.Record, o.LocalPort)
	link.Session, link.KeyHash = o.ID, o.KeyHash
	r.broker.keepProfilePort(&o.Record, 0, link)
}
