package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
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
	sessions := slices.AppendSeq([]Session{}, maps.Values(b.listed))
	slices.SortFunc(sessions, func(a, b Session) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	b.snapshot.set(Snapshot{Sessions: sessions, Proxies: b.proxies.view(), Notices: b.notices})
}

// save changes the store. A notice stands for as long as it cannot be written.
func (b *Broker) save(edit func(*storeContent)) error {
	err := b.store.change(edit)
	b.mu.Lock()
	defer b.mu.Unlock()
	unsaved := b.store.unsaved()
	if b.unsaved == (unsaved != nil) {
		return err
	}
	b.unsaved = unsaved != nil
	b.notices = slices.DeleteFunc(slices.Clone(b.notices), func(p Problem) bool { return p.Code == localDisk })
	if b.unsaved {
		b.log.Error("write the store", "error", unsaved)
		b.notices = append(b.notices, *problemAbout(localDisk, b.store.dir, unsaved.Error()))
	}
	b.publish()
	return err
}

// keepSaving writes what could not be written, once there is room again.
func (b *Broker) keepSaving() {
	ticker := time.NewTicker(b.timing.Retry)
	defer ticker.Stop()
	for {
		select {
		case <-b.life.Done():
			return
		case <-ticker.C:
			if b.store.unsaved() != nil {
				_ = b.save(func(*storeContent) {})
			}
		}
	}
}
