package session

import (
	"slices"
	"time"
)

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
	for {
		// A save that fails puts a notice into the snapshot.
		_, changed := b.snapshot.watch()
		var retry <-chan time.Time
		if b.store.unsaved() != nil {
			changed, retry = nil, time.After(b.timing.Retry)
		}
		select {
		case <-b.life.Done():
			return
		case <-changed:
		case <-retry:
			_ = b.save(func(*storeContent) {})
		}
	}
}
