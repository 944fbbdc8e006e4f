package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

func (in *invocation) list() *cobra.Command {
	var clusterName string
	cmd := in.command("list", "list", 0, 0, func(ctx context.Context, _ []string) (err error) {
		var snapshot session.Snapshot
		if clusterName == "" {
			_, snapshot, err = in.sessions(ctx)
		} else {
			snapshot, err = in.sessionsOn(ctx, clusterName)
		}
		if err != nil {
			return err
		}
		now := time.Now()
		err = terminal.Listing(in.out, "list", snapshot.Sessions, func(s session.Session) []string {
			return []string{string(s.ID), s.Cluster, string(s.State), s.JobID, s.Node, format.TimeLeft(s, now), format.Status(s)}
		})
		if !in.out.JSON {
			for _, s := range live(snapshot.Sessions) {
				in.noteWarnings(s)
			}
			in.notePorts(snapshot)
		}
		return err
	})
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.list-cluster"))
	return cmd
}

func (in *invocation) noteWarnings(s session.Session) {
	for _, warning := range format.Warnings(s) {
		in.out.Note("[" + string(s.ID) + "] " + warning)
	}
	if s.State == session.NeedsSignIn {
		in.out.Note("[" + string(s.ID) + "] " + format.Message("list.sign-in", "Word", shellescape.Quote(s.Cluster)))
	}
}

func (in *invocation) sessionsOn(ctx context.Context, clusterName string) (snapshot session.Snapshot, err error) {
	service, cluster, err := in.serviceFor(ctx, clusterName)
	if err != nil {
		return snapshot, err
	}
	if err := service.SignIn(ctx, in.caller(nil), cluster); err != nil {
		return snapshot, err
	}
	snapshot, err = awaitSnapshot(ctx, service, resumeTimeout, reconnecting)
	in.warnOfNotices(snapshot)
	snapshot.Sessions = slices.DeleteFunc(snapshot.Sessions, func(s session.Session) bool { return !strings.EqualFold(s.Cluster, cluster.Name) })
	snapshot.Proxies = slices.DeleteFunc(snapshot.Proxies, func(p session.Proxy) bool { return !strings.EqualFold(p.Cluster, cluster.Name) })
	return snapshot, err
}
