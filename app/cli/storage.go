package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

func (in *invocation) envList() *cobra.Command {
	cmd := in.clusterCommand("env-list", "list [CLUSTER]", func(ctx context.Context, service *session.Service, cluster settings.Cluster) error {
		all, err := service.Environments(ctx, in.caller(nil), cluster, session.EnvironmentChange{})
		if err != nil {
			return err
		}
		return terminal.Listing(in.out, "env", all, func(e notebook.Environment) []string {
			return []string{e.ID, strings.Join(e.Profiles, ","), session.KindOf(e), i18n.Bytes(e.Bytes), strconv.Itoa(e.Files), i18n.Moment(e.UsedAt), session.StandingOf(e), e.Holds}
		})
	})
	in.addClusterFlag(cmd, new(string), format.Message("flag.cluster"))
	return cmd
}

// envChange is the command rebuild or remove.
func (in *invocation) envChange(verb string) *cobra.Command {
	var clusterName string
	var yes bool
	cmd := in.command("env-"+verb, verb+" (ID | PROFILE)…", 1, unlimited, func(ctx context.Context, names []string) error {
		change, done := session.EnvironmentChange{Rebuild: names}, format.Message("env.rebuild")
		if verb == "remove" {
			change, done = session.EnvironmentChange{Remove: names, Agreed: yes}, format.Message("env.removed")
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
		if p, ok := errors.AsType[*session.Problem](err); ok && p.Code == session.HoldsOwnWork && in.terminal.Interactive() {
			in.out.Note(p.Detail)
			if err := in.confirm(ctx, format.Message("space.remove-anyway"), "space.declined"); err != nil {
				return err
			}
			change.Agreed = true
			left, err = service.Environments(ctx, in.caller(nil), cluster, change)
		}
		if err != nil {
			return err
		}
		in.out.Note(done)
		in.noteMovedFiles(ctx, service)
		return terminal.Result(in.out, left, "")
	})
	if verb == "remove" {
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, format.Message("flag.remove-yes"))
	}
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.cluster"))
	cmd.ValidArgsFunction = in.completeProfiles
	return cmd
}

func (in *invocation) space() *cobra.Command {
	var clean bool
	cmd := in.clusterCommand("space", "space [CLUSTER]", func(ctx context.Context, service *session.Service, cluster settings.Cluster) error {
		all, err := service.Space(ctx, in.caller(nil), cluster, clean)
		if err != nil {
			return err
		}
		err = terminal.Listing(in.out, "space", all, func(s notebook.Space) []string {
			title, _ := session.DescribeSpace(s)
			return []string{title, i18n.Bytes(s.Bytes), strconv.Itoa(s.Files), s.Folder}
		})
		if len(all) > 0 && !in.out.JSON {
			in.out.Note(format.Lines(session.TotalSpace(all), format.Message("space.free")))
		}
		in.noteMovedFiles(ctx, service)
		return err
	})
	cmd.Flags().BoolVar(&clean, "clean", false, format.Message("flag.clean"))
	in.addClusterFlag(cmd, new(string), format.Message("flag.cluster"))
	return cmd
}

func (in *invocation) noteMovedFiles(ctx context.Context, service *session.Service) {
	snapshot, _ := currentSnapshot(ctx, service) // The next list says it too.
	snapshot.Notices = slices.DeleteFunc(snapshot.Notices, func(p session.Problem) bool { return p.Code != session.FilesMoved })
	in.warnOfNotices(snapshot)
}

func (in *invocation) secrets(ctx context.Context) (service *session.Service, names []tunnel.SecretName, err error) {
	if service, err = in.service(ctx); err == nil {
		names, err = service.Secrets(ctx)
	}
	return service, names, err
}

func (in *invocation) secretList() *cobra.Command {
	return in.command("secret-list", "list", 0, 0, func(ctx context.Context, _ []string) error {
		_, names, err := in.secrets(ctx)
		if err != nil {
			return err
		}
		return terminal.Listing(in.out, "secret", names, func(name tunnel.SecretName) []string { return []string{string(name)} })
	})
}

func (in *invocation) secretForget() *cobra.Command {
	var all bool
	cmd := in.command("secret-forget", "forget (NAME… | --all)", 0, unlimited, func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return misuse("names-or-all")
		}
		service, saved, err := in.secrets(ctx)
		if err != nil {
			return err
		}
		for _, name := range args {
			if !slices.Contains(saved, tunnel.SecretName(name)) {
				return problem("no-such-secret", "Name", name)
			}
		}
		forgotten := []tunnel.SecretName{}
		for _, name := range saved {
			if !all && !slices.Contains(args, string(name)) {
				continue
			}
			if err := service.ForgetSecret(ctx, name); err != nil {
				return err
			}
			forgotten = append(forgotten, name)
			in.out.Say("secret.forgotten", "Name", string(name))
		}
		if len(saved) == 0 {
			in.out.Say("secret.none")
		}
		return terminal.Result(in.out, forgotten, "")
	})
	cmd.Flags().BoolVar(&all, "all", false, format.Message("flag.all-secrets"))
	return cmd
}
