package cli

import (
	"context"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
)

func (in *invocation) proxy() *cobra.Command {
	var stop bool
	var portText string
	var cmd *cobra.Command
	cmd = in.command("proxy", "proxy NAME", 0, 1, func(ctx context.Context, args []string) (err error) {
		var number int
		if cmd.Flags().Changed("port") {
			if number, err = portOf(portText); err != nil {
				return err
			}
		}
		name := strings.Join(args, "")
		if stop {
			return in.stopProxy(ctx, name)
		}
		cluster, err := in.loadCluster(name)
		if err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		p, err := service.Proxy(ctx, in.caller(nil), cluster, number)
		if err != nil {
			return err
		}
		in.out.note(say("proxy.on", "Cluster", p.Cluster, "URL", p.URL))
		in.out.note(say("proxy.shared", "Word", shellescape.Quote(p.Cluster)))
		return result(in.out, p, p.URL)
	})
	cmd.Flags().StringVar(&portText, "port", "", say("flag.proxy-port"))
	cmd.Flags().BoolVar(&stop, "stop", false, say("flag.stop-proxy"))
	cmd.MarkFlagsMutuallyExclusive("port", "stop")
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

// stopProxy starts no broker. It also takes a cluster that is no longer in the settings.
func (in *invocation) stopProxy(ctx context.Context, name string) error {
	cluster, unknown := in.loadCluster(name)
	if unknown == nil {
		name = cluster.Name
	}
	if service, running := in.local.Running(ctx); running {
		snapshot, err := current(ctx, service)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(snapshot.Proxies, func(p session.Proxy) bool { return strings.EqualFold(p.Cluster, name) }) {
			if err := service.StopProxy(ctx, name); err != nil {
				return err
			}
			in.out.note(say("proxy.closed", "Cluster", name))
			return result(in.out, closing{true}, "")
		}
	}
	if unknown != nil {
		return unknown
	}
	in.out.note(say("proxy.not-open", "Cluster", name))
	return result(in.out, closing{}, "")
}
