package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) envList() *cobra.Command {
	var clusterName string
	cmd := in.command("env-list", "list [CLUSTER]", 0, 1, func(ctx context.Context, args []string) error {
		service, cluster, err := in.serviceFor(ctx, append(args, clusterName)[0])
		if err != nil {
			return err
		}
		all, err := service.Environments(ctx, in.caller(nil), cluster, session.EnvironmentChange{})
		if err != nil {
			return err
		}
		return listing(in.out, "env", all, func(e notebook.Environment) []string {
			return []string{e.ID, strings.Join(e.Profiles, ","), session.KindOf(e), i18n.Bytes(e.Bytes), strconv.Itoa(e.Files), i18n.Moment(e.UsedAt), session.StandingOf(e), e.Holds}
		})
	})
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

// envChange is the command rebuild or remove.
func (in *invocation) envChange(verb string) *cobra.Command {
	var clusterName string
	var yes bool
	cmd := in.command("env-"+verb, verb+" (ID | PROFILE)…", 1, unlimited, func(ctx context.Context, names []string) error {
		change, done := session.EnvironmentChange{Rebuild: names}, say("env.rebuild")
		if verb == "remove" {
			change, done = session.EnvironmentChange{Remove: names, Agreed: yes}, say("env.removed")
		}
		s, _ := in.local.Settings().Load() // The next step reports settings that cannot be read.
		if profile, found := s.Profile(names[0]); found && clusterName == "" {
			clusterName = profile.Cluster
		}
		service, cluster, err := in.serviceFor(ctx, clusterName)
		if err != nil {
			return err
		}
		left, err := service.Environments(ctx, in.caller(nil), cluster, change)
		if p, ok := errors.AsType[*session.Problem](err); ok && p.Code == session.HoldsOwnWork && in.attended() {
			in.out.note(p.Detail)
			if reply, _ := in.terminal.ask(ctx, say("space.remove-anyway")+" ", true); !isOneOf(reply, "prompt.yes") {
				in.out.note(say("space.declined"))
				return errReported
			}
			change.Agreed = true
			left, err = service.Environments(ctx, in.caller(nil), cluster, change)
		}
		if err != nil {
			return err
		}
		in.out.note(done)
		in.noteMovedFiles(ctx, service)
		return result(in.out, left, "")
	})
	if verb == "remove" {
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, say("flag.remove-yes"))
	}
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.ValidArgsFunction = in.completeFrom((*settings.Settings).ProfileNames)
	return cmd
}
