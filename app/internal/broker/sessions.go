package broker

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
)

// resume gives each stored session a runner. The live ones have the first choice of ports, and then the newest.
func (b *Broker) resume() error {
	// A search must not take a stored session for a new one.
	b.adding.Lock()
	defer b.adding.Unlock()
	records := b.store.Records()
	surplus := surplusResults(records, b.clock.Now(), &b.timing)
	live := slices.DeleteFunc(slices.Clone(records), func(r *machine.Record) bool { return r.Ending != nil })
	ended := slices.DeleteFunc(records, func(r *machine.Record) bool { return r.Ending == nil })
	for _, stored := range slices.Concat(live, ended) {
		rec := *stored
		if surplus[rec.ID] || new(machine.State{Record: rec}).Finished(b.clock.Now(), &b.timing) {
			b.store.Delete(rec.ID)
			continue
		}
		a, err := b.resumeAddress(&rec)
		if err != nil {
			return err
		}
		// There may be thousands that have ended. They get a goroutine only once something happens to them.
		switch r := b.newRunner(rec, a); {
		case rec.Ending == nil && !rec.PreflightDone && len(rec.Jobs) > 0:
			r.Send(machine.PreflightFailed{Why: session.Interrupted.Problem()})
		case a != nil:
			r.Send(machine.Tick{})
		case r.Latest().NeedsConnection() || r.Latest().Session.Project != nil:
			r.start()
		}
	}
	return nil
}

// StoredSessions is what a broker on that state folder would list if it started now. It changes nothing there.
func StoredSessions(dir string) (sessions []session.Session) {
	now, t := time.Now(), timing.Default()
	records := store.Read(dir)
	surplus := surplusResults(records, now, &t)
	for _, rec := range records {
		if state := (machine.State{Record: *rec}); !state.Ended() || !state.Dismissed && !state.Expired(now, &t) && !surplus[rec.ID] {
			sessions = append(sessions, state.View(now, &t))
		}
	}
	return sessions
}

// add returns once a session is stored and listed. It has the given address, or one of its own if it is a notebook.
// If the id is taken, that session is returned.
func (b *Broker) add(rec machine.Record, a *address) (*runner, error) {
	b.adding.Lock()
	defer b.adding.Unlock()
	if existing, err := b.runner(rec.ID); err == nil {
		b.release(a, rec.ID)
		return existing, nil
	}
	if a == nil && rec.Kind() != machine.KindBatch {
		var err error
		if a, err = b.addressFor(&rec); err != nil {
			return nil, err
		}
	}
	r := b.newRunner(rec, a)
	if r.Send(machine.Tick{}); b.life.Err() != nil {
		return nil, session.BrokerQuit.Problem()
	}
	return r, nil
}

// drop forgets a session that has ended.
func (b *Broker) drop(r *runner) {
	b.store.Delete(r.id)
	b.mu.Lock()
	delete(b.runners, r.id)
	b.mu.Unlock()
	b.publish()
}

func (b *Broker) runner(id session.ID) (*runner, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.runners[id]; r != nil {
		return r, nil
	}
	return nil, session.UnknownSession.About(string(id), "")
}

func (b *Broker) has(id session.ID) bool {
	_, err := b.runner(id)
	return err == nil
}

// newID leaves out the characters that look alike, and the vowels, so that it spells no word.
func (b *Broker) newID() session.ID {
	const letters = "bcdfghjkmnpqrstvwxz"
	const all = letters + "23456789"
	for {
		id := []byte{letters[rand.IntN(len(letters))]}
		for len(id) < 6 {
			id = append(id, all[rand.IntN(len(all))])
		}
		if !b.has(session.ID(id)) {
			return session.ID(id)
		}
	}
}

// Watch implements session.Service.
func (b *Broker) Watch(ctx context.Context) (<-chan session.Snapshot, error) {
	snapshots := make(chan session.Snapshot)
	watching := b.spawn(func() {
		defer close(snapshots)
		_, changed := b.changes.Watch()
		for snapshot, to := b.snapshot(), snapshots; ; {
			select {
			case to <- snapshot:
				to = nil
			case <-changed:
				_, changed = b.changes.Watch()
				snapshot, to = b.snapshot(), snapshots
			case <-ctx.Done():
				return
			case <-b.life.Done():
				return
			}
		}
	})
	if !watching {
		return nil, session.BrokerQuit.Problem()
	}
	return snapshots, nil
}

// publish wakes those who watch. They build the snapshot, so a session's step costs the same however many there are.
func (b *Broker) publish() { b.changes.Set(struct{}{}) }

func (b *Broker) snapshot() session.Snapshot {
	var listed []*session.Session
	for _, r := range b.allRunners() {
		if o := r.Latest(); !o.Dismissed {
			listed = append(listed, &o.Session)
		}
	}
	slices.SortFunc(listed, func(a, b *session.Session) int { return session.NewestFirst(*a, *b) })
	s := session.Snapshot{Sessions: make([]session.Session, len(listed)), Proxies: b.proxies.View(), Transfers: b.transfers.View(), Notices: slices.Clone(b.damage)}
	for i, one := range listed {
		s.Sessions[i] = *one
	}
	if unsaved := b.store.Problem(); unsaved != nil {
		s.Notices = append(s.Notices, *unsaved)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, cluster := range slices.Sorted(maps.Keys(b.moved)) {
		s.Notices = append(s.Notices, b.moved[cluster]...)
	}
	return s
}
