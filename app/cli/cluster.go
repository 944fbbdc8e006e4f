package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/settings"
)

func (in *invocation) clusterList() *cobra.Command {
	return in.command("cluster-list", "list", 0, 0, func(context.Context, []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		for _, cluster := range s.Clusters {
			in.remind(cluster)
		}
		return listing(in.out, "cluster", s.Clusters, func(c settings.Cluster) []string {
			return []string{c.Name, c.Address().String(), string(cmp.Or(c.Route, settings.RouteAuto)), c.Jump, c.Identity}
		})
	})
}

func (in *invocation) clusterRemove() *cobra.Command {
	cmd := in.command("cluster-remove", "remove NAME", 1, 1, func(ctx context.Context, args []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		cluster, found := s.Cluster(args[0])
		if !found {
			return problem("no-such-cluster", "Name", args[0], "Names", cmp.Or(strings.Join(s.ClusterNames(), ", "), "-"))
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		s.RemoveCluster(cluster.Name)
		if err := service.ForgetCluster(ctx, in.caller(nil), cluster, s.Clusters); err != nil {
			return err
		}
		err = in.local.Settings().Update(func(s *settings.Settings) error { s.RemoveCluster(cluster.Name); return nil })
		if err != nil {
			return err
		}
		in.out.note(say("cluster.removed", "Name", cluster.Name))
		var left []string
		for _, profile := range s.ProfilesOn(cluster.Name) {
			left = append(left, profile.Name)
		}
		if len(left) > 0 {
			in.out.note(say("cluster.profiles-left", "Names", strings.Join(left, ", ")))
		}
		return result(in.out, cluster, "")
	})
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}
