package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/internal/settings"
)

// completionPatience keeps a broker that hangs from freezing the user's shell.
const completionPatience = 2 * time.Second

// completeSessions offers the live sessions. It starts no broker.
func (in *invocation) completeSessions(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	if service, running := in.local.Running(ctx); running {
		snapshot, _ := current(ctx, service)
		for _, s := range live(snapshot.Sessions) {
			ids = append(ids, cobra.CompletionWithDesc(string(s.ID), s.Cluster+": "+s.State.Label()))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (in *invocation) completeFrom(names func(*settings.Settings) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		s, _ := in.local.Settings().Load()
		return names(&s), cobra.ShellCompDirectiveNoFileComp
	}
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
	_ = cmd.RegisterFlagCompletionFunc("cluster", in.completeFrom((*settings.Settings).ClusterNames))
}
