package cli

import (
	"cmp"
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

func (in *invocation) sessionNamed(ctx context.Context, name string) (*session.Service, session.Session, error) {
	service, snapshot, err := in.sessions(ctx)
	if err != nil {
		return nil, session.Session{}, err
	}
	s, err := findSession(snapshot, name)
	return service, s, err
}

// sessionCommand is a command whose one argument names a session.
func (in *invocation) sessionCommand(name string, run func(context.Context, *session.Service, session.Session) error) *cobra.Command {
	cmd := in.command(name, name+" ID", 1, 1, func(ctx context.Context, args []string) error {
		service, s, err := in.sessionNamed(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, service, s)
	})
	cmd.ValidArgsFunction = firstOnly(in.completeSessions)
	return cmd
}

// clusterCommand is a command whose one argument names a cluster. It may be left out where there is only one.
// A command that has a --cluster flag may be given that in its place.
func (in *invocation) clusterCommand(key, use string, run func(context.Context, *session.Service, settings.Cluster) error) (cmd *cobra.Command) {
	cmd = in.command(key, use, 0, 1, func(ctx context.Context, args []string) error {
		flag, _ := cmd.Flags().GetString("cluster")
		service, cluster, err := in.serviceFor(ctx, append(args, flag)[0])
		if err != nil {
			return err
		}
		return run(ctx, service, cluster)
	})
	cmd.ValidArgsFunction = firstOnly(in.completeClusters)
	return cmd
}

func (in *invocation) serviceFor(ctx context.Context, clusterName string) (*session.Service, settings.Cluster, error) {
	cluster, err := in.loadCluster(clusterName)
	if err != nil {
		return nil, cluster, err
	}
	service, err := in.service(ctx)
	return service, cluster, err
}

// completionTimeout keeps a broker that hangs from freezing the user's shell.
const completionTimeout = 2 * time.Second

// completeSessions offers the live sessions.
func (in *invocation) completeSessions(cmd *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
	return offerSessions(live(in.knownSessions(cmd.Context())), given)
}

// completePastSessions adds the ended ones, whose output and figures can still be read.
func (in *invocation) completePastSessions(cmd *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
	return offerSessions(in.knownSessions(cmd.Context()), given)
}

// knownSessions starts no broker, as one would sign in to clusters.
func (in *invocation) knownSessions(ctx context.Context) []session.Session {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	if service, running := in.local.Running(ctx); running {
		if snapshot, err := currentSnapshot(ctx, service); err == nil {
			return snapshot.Sessions
		}
	}
	return in.local.StoredSessions()
}

func offerSessions(sessions []session.Session, given []string) (ids []string, _ cobra.ShellCompDirective) {
	for _, s := range sessions {
		if !slices.Contains(given, string(s.ID)) {
			ids = append(ids, cobra.CompletionWithDesc(string(s.ID), cmp.Or(s.Profile, s.Cluster)+": "+s.State.Label()))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (in *invocation) completeClusters(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	s, _ := in.local.Settings().Load()
	return s.ClusterNames(), cobra.ShellCompDirectiveNoFileComp
}

func (in *invocation) completeProfiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	s, _ := in.local.Settings().Load()
	return s.ProfileNames(), cobra.ShellCompDirectiveNoFileComp
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func (in *invocation) addClusterFlag(cmd *cobra.Command, name *string, help string) {
	cmd.Flags().StringVar(name, "cluster", "", help)
	_ = cmd.RegisterFlagCompletionFunc("cluster", in.completeClusters)
}
