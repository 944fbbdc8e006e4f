package control

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"nbferry/app/internal/session"
)

// An update is a snapshot with only the sessions that have changed since the last one, as there may be thousands.
type update struct {
	session.Snapshot
	Removed []session.ID `json:"removed,omitempty"`
}

func changes(before []session.Session, now session.Snapshot) update {
	old := make(map[session.ID]*session.Session, len(before))
	for i := range before {
		old[before[i].ID] = &before[i]
	}
	u := update{Snapshot: now}
	u.Sessions = nil
	for i := range now.Sessions {
		if s := &now.Sessions[i]; !reflect.DeepEqual(s, old[s.ID]) {
			u.Sessions = append(u.Sessions, *s)
		}
		delete(old, now.Sessions[i].ID)
	}
	u.Removed = slices.Collect(maps.Keys(old))
	return u
}

// applyTo leaves before as it is, since a reader may still have it.
func (u update) applyTo(before []session.Session) session.Snapshot {
	outdated := map[session.ID]bool{}
	for _, id := range u.Removed {
		outdated[id] = true
	}
	for i := range u.Sessions {
		outdated[u.Sessions[i].ID] = true
	}
	all := append(make([]session.Session, 0, len(before)+len(u.Sessions)), u.Sessions...)
	for i := range before {
		if !outdated[before[i].ID] {
			all = append(all, before[i])
		}
	}
	slices.SortFunc(all, session.NewestFirst)
	u.Sessions = all
	return u.Snapshot
}

// sendUpdates goes past the exchange's queue, so that a slow client skips ahead as any reader of Watch does.
func (s *Server) sendUpdates(ctx context.Context, w *wire) error {
	snapshots, err := s.service.Watch(ctx)
	if err != nil {
		return err
	}
	var sent []session.Session
	for snapshot := range snapshots {
		if err := w.send(frame{Update: new(changes(sent, snapshot))}); err != nil {
			return err
		}
		sent = snapshot.Sessions
	}
	if s.quitting.Load() {
		return nil
	}
	return gone()
}

func (c *Client) watch(ctx context.Context) (<-chan session.Snapshot, error) {
	snapshots := make(chan session.Snapshot, 1)
	begun := make(chan error, 1)
	var once sync.Once
	follow := func() error {
		var latest session.Snapshot
		_, err := c.call(ctx, watch, session.Caller{}, nil, func(_ *wire, f frame) {
			if f.Update == nil {
				return
			}
			latest = f.Update.applyTo(latest.Sessions)
			select {
			case <-snapshots:
			default:
			}
			snapshots <- latest
			once.Do(func() { begun <- nil })
		})
		return err
	}
	// The watcher owns this: it ends with ctx or the broker, and closing the channel says that it has.
	go func() {
		defer close(snapshots)
		err := follow()
		for IsGone(err) && ctx.Err() == nil && c.Replace != nil && c.Replace(ctx) {
			err = follow()
		}
		once.Do(func() { begun <- cmp.Or(err, gone()) })
	}()
	if err := <-begun; err != nil {
		return nil, err
	}
	return snapshots, nil
}
