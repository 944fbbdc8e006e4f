package cli

import (
	"cmp"
	"context"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (in *invocation) profileSave() *cobra.Command {
	var clusterName string
	var flags requestflags.Given
	cmd := in.command("profile-save", "save NAME", 1, 1, func(_ context.Context, args []string) error {
		name := strings.TrimSpace(args[0])
		if err := settings.CheckName(name); err != nil {
			return usageError{err}
		}
		var profile settings.Profile
		err := in.local.Settings().Update(func(s *settings.Settings) (err error) {
			profile, _ = s.Profile(name)
			if profile.Request, err = flags.Apply(profile.Request); err != nil {
				return usageError{err}
			}
			if _, err := session.WithLocalFiles(profile.Request); err != nil {
				return err
			}
			cluster, err := chooseCluster(s, cmp.Or(clusterName, profile.Cluster))
			if err != nil {
				return err
			}
			in.out.Warn(session.Caution(cluster, profile.Request))
			profile.Name, profile.Cluster = cmp.Or(profile.Name, name), cluster.Name
			return s.PutProfile(profile)
		})
		if err != nil {
			return err
		}
		in.out.Note(flags.Warnings()...)
		in.out.Note(format.Lines(
			format.Message("profile.saved", "Name", profile.Name, "Cluster", profile.Cluster, "Word", shellescape.Quote(profile.Name)),
			format.Indent("  ", format.RequestFlags(profile.Request))))
		return terminal.Result(in.out, profile, "")
	})
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.cluster"))
	flags = requestflags.Add(cmd)
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

func (in *invocation) profileList() *cobra.Command {
	return in.command("profile-list", "list", 0, 0, func(context.Context, []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		return terminal.Listing(in.out, "profile", s.Profiles, func(p settings.Profile) []string {
			return []string{p.Name, p.Cluster, format.RequestFlags(p.Request)}
		})
	})
}

func (in *invocation) profileRemove() *cobra.Command {
	cmd := in.command("profile-remove", "remove NAME", 1, 1, func(_ context.Context, args []string) error {
		var profile settings.Profile
		err := in.local.Settings().Update(func(s *settings.Settings) error {
			if profile, _ = s.Profile(args[0]); !s.RemoveProfile(args[0]) {
				return problem("no-such-profile", "Name", args[0])
			}
			return nil
		})
		if err != nil {
			return err
		}
		in.out.Say("profile.removed", "Name", profile.Name)
		return terminal.Result(in.out, profile, "")
	})
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}
