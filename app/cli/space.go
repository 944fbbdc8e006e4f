package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func (in *invocation) space() *cobra.Command {
	var clusterName string
	var clean bool
	cmd := in.command("space", "space [CLUSTER]", 0, 1, func(ctx context.Context, args []string) error {
		service, cluster, err := in.serviceFor(ctx, append(args, clusterName)[0])
		if err != nil {
			return err
		}
		all, err := service.Space(ctx, in.caller(nil), cluster, clean)
		if err != nil {
			return err
		}
		err = listing(in.out, "space", all, func(s notebook.Space) []string {
			title, _ := session.DescribeSpace(s)
			return []string{title, i18n.Bytes(s.Bytes), strconv.Itoa(s.Files), s.Folder}
		})
		if len(all) > 0 && !in.out.json {
			in.out.note(lines(session.TotalSpace(all), say("space.free")))
		}
		in.noteMovedFiles(ctx, service)
		return err
	})
	cmd.Flags().BoolVar(&clean, "clean", false, say("flag.clean"))
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

func (in *invocation) noteMovedFiles(ctx context.Context, service *session.Service) {
	snapshot, _ := current(ctx, service) // The next list says it too.
	snapshot.Notices = slices.DeleteFunc(snapshot.Notices, func(p session.Problem) bool { return p.Code != session.FilesMoved })
	in.warnOfNotices(snapshot)
}
