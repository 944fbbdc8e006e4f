package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

// service attaches to the broker. One of another release is used as it is, since replacing it
// would close the user's connections, and signing in again may take a second factor.
func (in *invocation) service(ctx context.Context) (*session.Service, error) {
	service, err := in.local.Attach(ctx)
	if err != nil {
		return nil, err
	}
	in.releaseChecked.Do(func() {
		if theirs, ours := in.local.BrokerRelease(ctx), thisBuild().Version; theirs != "" && theirs != ours {
			in.out.Warn(problem("broker-release", "Theirs", theirs, "Ours", ours))
		}
	})
	return service, nil
}

// broker has the name that app gives to this program when it needs a broker.
func (in *invocation) broker() *cobra.Command {
	var linger time.Duration
	cmd := in.command("broker", "broker", 0, 0, func(ctx context.Context, _ []string) error { return in.local.RunBroker(ctx, linger) })
	cmd.Flags().DurationVar(&linger, "linger", 10*time.Minute, format.Message("flag.linger"))
	cmd.Hidden = true
	return cmd
}

func (in *invocation) quit() *cobra.Command {
	return in.command("quit", "quit", 0, 0, func(ctx context.Context, _ []string) error {
		var snapshot session.Snapshot
		if service, running := in.local.Running(ctx); running {
			// A broker that cannot say what it has must still be able to go.
			snapshot, _ = currentSnapshot(ctx, service)
		}
		wasRunning, err := in.local.Quit(ctx)
		if err != nil {
			return err
		}
		left := append([]session.Session{}, live(snapshot.Sessions)...)
		in.warnOfBusyKernels(left, "quit.busy")
		for _, s := range left {
			key := "quit.live"
			if s.StopWanted {
				key = "stop.unconfirmed"
			}
			in.out.Say(key, "ID", string(s.ID), "Cluster", s.Cluster)
		}
		if !wasRunning {
			in.out.Say("quit.not-running")
		}
		return terminal.Result(in.out, struct {
			WasRunning bool              `json:"was_running"`
			Sessions   []session.Session `json:"sessions"`
		}{wasRunning, left}, "")
	})
}

// currentSnapshot returns what the broker shows now.
func currentSnapshot(ctx context.Context, service *session.Service) (session.Snapshot, error) {
	return awaitSnapshot(ctx, service, 0, reconnecting)
}

func reconnecting(s session.Session) bool { return s.State == session.Reconnecting }

// awaitSnapshot waits, up to timeout, for a snapshot in which no session is pending.
func awaitSnapshot(ctx context.Context, service *session.Service, timeout time.Duration, pending func(session.Session) bool) (session.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := service.Watch(ctx)
	if err != nil {
		return session.Snapshot{}, err
	}
	snapshot := <-snapshots
	expired := time.After(timeout)
	for slices.ContainsFunc(snapshot.Sessions, pending) {
		select {
		case next, open := <-snapshots:
			if !open {
				return snapshot, ctx.Err()
			}
			snapshot = next
		case <-expired:
			return snapshot, nil
		}
	}
	return snapshot, ctx.Err()
}

// resumeTimeout is how long a broker that was just started gets to reach its sessions.
const resumeTimeout = 5 * time.Second

// sessions attaches to the broker, and returns what it shows.
func (in *invocation) sessions(ctx context.Context) (service *session.Service, snapshot session.Snapshot, err error) {
	var timeout time.Duration
	if _, running := in.local.Running(ctx); !running {
		timeout = resumeTimeout
	}
	if service, err = in.service(ctx); err != nil {
		return nil, snapshot, err
	}
	snapshot, err = awaitSnapshot(ctx, service, timeout, reconnecting)
	in.warnOfNotices(snapshot)
	return service, snapshot, err
}

// warnOfNotices keeps a damaged list of sessions from passing for an empty one.
func (in *invocation) warnOfNotices(snapshot session.Snapshot) {
	for _, notice := range snapshot.Notices {
		in.out.Warn(&notice)
	}
}

func live(sessions []session.Session) []session.Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s session.Session) bool { return s.State == session.Ended })
}
