package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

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
			in.out.warn(problem("broker-release", "Theirs", theirs, "Ours", ours))
		}
	})
	return service, nil
}

// broker has the name that app gives to this program when it needs a broker.
func (in *invocation) broker() *cobra.Command {
	var linger time.Duration
	cmd := in.command("broker", "broker", 0, 0, func(ctx context.Context, _ []string) error { return in.local.RunBroker(ctx, linger) })
	cmd.Flags().DurationVar(&linger, "linger", 10*time.Minute, say("flag.linger"))
	cmd.Hidden = true
	return cmd
}

func (in *invocation) quit() *cobra.Command {
	return in.command("quit", "quit", 0, 0, func(ctx context.Context, _ []string) error {
		var snapshot session.Snapshot
		if service, running := in.local.Running(ctx); running {
			// A broker that cannot say what it has must still be able to go.
			snapshot, _ = current(ctx, service)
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
			in.out.note(say(key, "ID", string(s.ID), "Cluster", s.Cluster))
		}
		if !wasRunning {
			in.out.note(say("quit.not-running"))
		}
		return result(in.out, struct {
			WasRunning bool              `json:"was_running"`
			Sessions   []session.Session `json:"sessions"`
		}{wasRunning, left}, "")
	})
}
