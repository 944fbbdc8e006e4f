package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/profileio"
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

func (in *invocation) profileExport() *cobra.Command {
	cmd := in.command("profile-export", "export NAME", 1, 1, func(ctx context.Context, args []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		profile, found := s.Profile(args[0])
		if !found {
			return problem("no-such-profile", "Name", args[0])
		}
		r := session.StartRequest{Profile: profile.Name}
		if r.Cluster, err = chooseCluster(&s, profile.Cluster); err != nil {
			return err
		}
		if r.Request, err = session.WithLocalFiles(profile.Request); err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		export, err := service.Export(ctx, in.caller(nil), r)
		if err != nil {
			return err
		}
		if !in.out.OnScreen() && !in.out.JSON {
			in.out.Note(format.Lines(format.Message("export.holds"), format.Indent("  ", export.Text)))
		}
		in.out.Note(format.Remarks("export.remarks", export.Remarks)...)
		return terminal.Result(in.out, export, strings.TrimSuffix(export.Text, "\n"))
	})
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

type importFlags struct {
	cluster, name, user string
	yes                 bool
}

func (in *invocation) profileImport() *cobra.Command {
	var flags importFlags
	cmd := in.command("profile-import", "import (FILE | -)", 1, 1, func(ctx context.Context, args []string) error {
		found, err := in.readImport(args[0])
		if err != nil {
			return err
		}
		if found, err = in.placeImport(ctx, found, flags); err != nil {
			return err
		}
		shown := found
		// Nothing may be hidden of what the user is asked to agree to.
		if !found.Shared {
			shown.Profile.Request = found.Profile.Request.Masked()
		}
		in.out.Note(format.Lines(format.Import(found), format.Indent("  ", strings.Join(shown.Commands(), "\n"))))
		in.out.Note(format.Remarks("import.remarks", found.Remarks)...)
		if found.Shared {
			if flags.user, err = in.agree(ctx, found, flags); err != nil {
				return err
			}
		}
		var profile settings.Profile
		if err := in.local.Settings().Update(func(s *settings.Settings) (err error) {
			profile, err = found.Save(s, flags.user)
			return err
		}); err != nil {
			return err
		}
		in.out.Say("profile.saved", "Name", profile.Name, "Cluster", profile.Cluster, "Word", shellescape.Quote(profile.Name))
		return terminal.Result(in.out, struct {
			settings.Profile
			Remarks []profileio.Remark `json:"remarks"`
		}{profile, append([]profileio.Remark{}, found.Remarks...)}, "")
	})
	in.addClusterFlag(cmd, &flags.cluster, format.Message("flag.import-cluster"))
	cmd.Flags().StringVar(&flags.name, "name", "", format.Message("flag.name"))
	cmd.Flags().StringVar(&flags.user, "user", "", format.Message("flag.user"))
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, format.Message("flag.agree"))
	cmd.ValidArgsFunction = nil
	return cmd
}

func (in *invocation) readImport(file string) (found profileio.Import, err error) {
	var data []byte
	name := file
	if file == "-" || file == "/dev/stdin" {
		name, file = "", format.Message("import.stdin")
		data, err = settings.ReadAll(in.Stdin)
	} else {
		data, err = settings.ReadFile(file)
	}
	if err == nil {
		found, err = profileio.Read(data, name)
	}
	if err != nil {
		return found, problem("import-failed", "File", file, "Why", err.Error())
	}
	return found, nil
}

func (in *invocation) placeImport(ctx context.Context, found profileio.Import, flags importFlags) (profileio.Import, error) {
	s, err := in.local.Settings().Load()
	if err != nil {
		return found, err
	}
	found.Profile.Name = cmp.Or(strings.TrimSpace(flags.name), found.Profile.Name, format.Message("import.unnamed"))
	if err := settings.CheckName(found.Profile.Name); err != nil {
		return found, usageError{fmt.Errorf("--name: %w", err)}
	}
	if found.Shared && flags.cluster == "" {
		return found.Place(ctx, s, in.local.Env())
	}
	cluster, err := chooseCluster(&s, flags.cluster)
	return found.Use(cluster), err
}

// agree asks for the user's yes, and returns their name on a cluster that is new.
func (in *invocation) agree(ctx context.Context, found profileio.Import, flags importFlags) (user string, err error) {
	if !flags.yes {
		if !in.terminal.Open() {
			return "", problem("import-unconfirmed")
		}
		if err := in.confirm(ctx, format.Message("import.agree"), "import.declined"); err != nil {
			return "", err
		}
	}
	if user = flags.user; found.Known || user != "" {
		return user, nil
	}
	if !flags.yes || in.terminal.Interactive() {
		user, err = in.terminal.Ask(ctx, format.Message("import.user", "Host", found.Cluster.Host))
	}
	if user = strings.TrimSpace(user); user == "" && err == nil {
		in.out.Say("import.no-user", "File", in.local.Settings().Path())
	}
	return user, err
}
