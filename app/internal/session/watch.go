package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Watch implements Service.
func (b *Broker) Watch(ctx context.Context) (<-chan Snapshot, error) {
	snapshots := make(chan Snapshot)
	watching := b.spawn(func() {
		defer close(snapshots)
		snapshot, changed := b.snapshot.watch()
		for to := snapshots; ; {
			select {
			case to <- snapshot:
				to = nil
			case <-changed:
				snapshot, changed = b.snapshot.watch()
				to = snapshots
			case <-ctx.Done():
				return
			case <-b.life.Done():
				return
			}
		}
	})
	if !watching {
		return nil, problem(brokerQuit)
	}
	return snapshots, nil
}

// list puts a session into the snapshot, or takes it out.
func (b *Broker) list(s Session, shown bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listed[s.ID] = s; !shown {
		delete(b.listed, s.ID)
	}
	b.publish()
}

// publish needs b.mu.
func (b *Broker) publish() {
	sessions := slices.AppendSeq(make([]Session, 0, len(b.listed)), maps.Values(b.listed))
	slices.SortFunc(sessions, func(a, b Session) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	b.snapshot.set(Snapshot{Sessions: sessions, Proxies: b.proxies.view(), Notices: b.allNotices()})
}
