package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
)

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
