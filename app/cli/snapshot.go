package cli

import (
	"context"
	"slices"
	"time"

	"nbferry/app/internal/session"
)

// current returns what the broker shows now.
func current(ctx context.Context, service *session.Service) (session.Snapshot, error) {
	return settled(ctx, service, 0, reconnecting)
}

func reconnecting(s session.Session) bool { return s.State == session.Reconnecting }

// settled is current, after giving the sessions that are pending some time to tell their state.
func settled(ctx context.Context, service *session.Service, patience time.Duration, pending func(session.Session) bool) (session.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := service.Watch(ctx)
	if err != nil {
		return session.Snapshot{}, err
	}
	snapshot := <-snapshots
	enough := time.After(patience)
	for slices.ContainsFunc(snapshot.Sessions, pending) {
		select {
		case next, open := <-snapshots:
			if !open {
				return snapshot, ctx.Err()
			}
			snapshot = next
		case <-enough:
			return snapshot, nil
		}
	}
	return snapshot, ctx.Err()
}

// resumePatience is how long a broker that was just started gets to reach its sessions.
const resumePatience = 5 * time.Second

// sessions attaches to the broker, and returns what it shows.
func (in *invocation) sessions(ctx context.Context) (service *session.Service, snapshot session.Snapshot, err error) {
	var patience time.Duration
	if _, running := in.local.Running(ctx); !running {
		patience = resumePatience
	}
	if service, err = in.service(ctx); err != nil {
		return nil, snapshot, err
	}
	snapshot, err = settled(ctx, service, patience, reconnecting)
	in.warnOfNotices(snapshot)
	return service, snapshot, err
}

// warnOfNotices keeps a damaged list of sessions from passing for an empty one.
func (in *invocation) warnOfNotices(snapshot session.Snapshot) {
	for _, notice := range snapshot.Notices {
		in.out.warn(&notice)
	}
}

func live(sessions []session.Session) []session.Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s session.Session) bool { return s.State == session.Ended })
}
