package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// chooseCluster finds a cluster by name. With no name it takes the only one.
func chooseCluster(s *settings.Settings, name string) (settings.Cluster, error) {
	names := strings.Join(s.ClusterNames(), ", ")
	cluster, found := s.Cluster(name)
	switch {
	case found:
		return cluster, nil
	case len(s.Clusters) == 0:
		return cluster, problem("no-clusters")
	case name != "":
		return cluster, problem("no-such-cluster", "Name", name, "Names", names)
	case len(s.Clusters) > 1:
		return cluster, misuse("which-cluster", "Names", names)
	}
	return s.Clusters[0], nil
}

func (in *invocation) loadCluster(name string) (settings.Cluster, error) {
	s, err := in.local.Settings().Load()
	if err != nil {
		return settings.Cluster{}, err
	}
	return chooseCluster(&s, name)
}

// current returns what the broker shows now.
func current(ctx context.Context, service session.Service) (session.Snapshot, error) {
	return settled(ctx, service, 0)
}

// settled is current, after giving sessions that are reconnecting some time to tell their state.
func settled(ctx context.Context, service session.Service, patience time.Duration) (session.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := service.Watch(ctx)
	if err != nil {
		return session.Snapshot{}, err
	}
	snapshot := <-snapshots
	enough := time.After(patience)
	for slices.ContainsFunc(snapshot.Sessions, func(s session.Session) bool { return s.State == session.Reconnecting }) {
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
func (in *invocation) sessions(ctx context.Context) (service session.Service, snapshot session.Snapshot, err error) {
	var patience time.Duration
	if _, running := in.local.Running(ctx); !running {
		patience = resumePatience
	}
	if service, err = in.service(ctx); err != nil {
		return nil, snapshot, err
	}
	snapshot, err = settled(ctx, service, patience)
	in.warnOfNotices(snapshot)
	return service, snapshot, err
}

// warnOfNotices keeps a damaged list of sessions from passing for an empty one.
func (in *invocation) warnOfNotices(snapshot session.Snapshot) {
	for _, notice := range snapshot.Notices {
		in.out.warn(&notice)
	}
}

// findSession takes a session's id, or its job's where only one session has that.
func findSession(snapshot session.Snapshot, name string) (session.Session, error) {
	name = strings.TrimSpace(name)
	var byJob []session.Session
	for _, s := range snapshot.Sessions {
		if strings.EqualFold(string(s.ID), name) {
			return s, nil
		}
		if s.JobID == name && name != "" {
			byJob = append(byJob, s)
		}
	}
	if len(byJob) != 1 {
		return session.Session{}, problem("no-such-session", "Name", name)
	}
	return byJob[0], nil
}

func live(sessions []session.Session) []session.Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s session.Session) bool { return s.State == session.Ended })
}

// sessionCommand is a command whose one argument names a session.
func (in *invocation) sessionCommand(name string, run func(context.Context, session.Service, session.Session) error) *cobra.Command {
	cmd := in.command(name, name+" ID", 1, 1, func(ctx context.Context, args []string) error {
		service, snapshot, err := in.sessions(ctx)
		if err != nil {
			return err
		}
		s, err := findSession(snapshot, args[0])
		if err != nil {
			return err
		}
		return run(ctx, service, s)
	})
	cmd.ValidArgsFunction = firstOnly(in.completeSessions)
	return cmd
}
