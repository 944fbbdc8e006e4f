package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
)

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
		in.out.Note(format.Lines(format.Import(found), format.Indent("  ", strings.Join(found.Commands(), "\n"))))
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
