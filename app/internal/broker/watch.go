package broker

import (
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/session"
)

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
	s := session.Snapshot{Sessions: make([]session.Session, len(listed)), Proxies: b.proxies.View(), Notices: slices.Clone(b.damage)}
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
