package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
)

func (in *invocation) environments(ctx context.Context, clusterName string, change session.EnvironmentChange) ([]session.Environment, error) {
	service, cluster, err := in.serviceFor(ctx, clusterName)
	if err != nil {
		return nil, err
	}
	return service.Environments(ctx, in.caller(nil), cluster, change)
}

func (in *invocation) envList() *cobra.Command {
	var clusterName string
	cmd := in.command("env-list", "list [CLUSTER]", 0, 1, func(ctx context.Context, args []string) error {
		all, err := in.environments(ctx, append(args, clusterName)[0], session.EnvironmentChange{})
		if err != nil {
			return err
		}
		return listing(in.out, "env", all, func(e session.Environment) []string {
			return []string{e.ID, strings.Join(e.Profiles, ","), session.KindOf(e), session.Size(e.Bytes), strconv.Itoa(e.Files), words.Moment(e.UsedAt), session.StandingOf(e), e.Holds}
		})
	})
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

// envChange is the command rebuild or remove.
func (in *invocation) envChange(verb string) *cobra.Command {
	var clusterName string
	cmd := in.command("env-"+verb, verb+" (ID | PROFILE)…", 1, unlimited, func(ctx context.Context, names []string) error {
		change, done := session.EnvironmentChange{Rebuild: names}, say("env.rebuild")
		if verb == "remove" {
			change, done = session.EnvironmentChange{Remove: names}, say("env.removed")
		}
		s, _ := in.local.Settings().Load() // The next step reports settings that cannot be read.
		if profile, found := s.Profile(names[0]); found && clusterName == "" {
			clusterName = profile.Cluster
		}
		left, err := in.environments(ctx, clusterName, change)
		if err != nil {
			return err
		}
		in.out.note(done)
		return result(in.out, left, "")
	})
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.ValidArgsFunction = in.completeFrom((*settings.Settings).ProfileNames)
	return cmd
}
