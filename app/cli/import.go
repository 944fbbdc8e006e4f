package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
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
		in.out.note(lines(spellDestination(found), indent("  ", strings.Join(found.Commands(), "\n"))))
		in.noteRemarks(say("import.remarks"), found.Remarks)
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
		in.out.note(say("profile.saved", "Name", profile.Name, "Cluster", profile.Cluster, "Word", shellescape.Quote(profile.Name)))
		return result(in.out, struct {
			settings.Profile
			Remarks []profileio.Remark `json:"remarks"`
		}{profile, append([]profileio.Remark{}, found.Remarks...)}, "")
	})
	in.addClusterFlag(cmd, &flags.cluster, say("flag.import-cluster"))
	cmd.Flags().StringVar(&flags.name, "name", "", say("flag.name"))
	cmd.Flags().StringVar(&flags.user, "user", "", say("flag.user"))
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, say("flag.agree"))
	cmd.ValidArgsFunction = nil
	return cmd
}

func (in *invocation) readImport(file string) (found profileio.Import, err error) {
	var data []byte
	name := file
	if file == "-" || file == "/dev/stdin" {
		name, file = "", say("import.stdin")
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
	found.Profile.Name = cmp.Or(strings.TrimSpace(flags.name), found.Profile.Name, say("import.unnamed"))
	if err := settings.CheckName(found.Profile.Name); err != nil {
		return found, usageError{fmt.Errorf("--name: %w", err)}
	}
	if found.Shared && flags.cluster == "" {
		return found.Place(ctx, s, in.local.Env())
	}
	cluster, err := chooseCluster(&s, flags.cluster)
	return found.Use(cluster), err
}

func spellDestination(found profileio.Import) string {
	c := found.Cluster
	if found.Known {
		return say("import.known", "Profile", found.Profile.Name, "Name", c.Name, "Host", c.Address().String())
	}
	return lines(
		say("import.new", "Profile", found.Profile.Name, "Host", c.Address().String()), listed("  "+say("import.jump"), c.Jump),
		listed("  "+say("import.key"), c.HostKey), listed("  "+say("import.folders"), strings.Fields(c.StateDir+" "+c.SubmitDir)...), say("import.runs"))
}

// agree asks for the user's yes, and returns their name on a cluster that is new.
func (in *invocation) agree(ctx context.Context, found profileio.Import, flags importFlags) (user string, err error) {
	if !flags.yes {
		if !in.terminal.open() {
			return "", problem("import-unconfirmed")
		}
		answer, err := in.terminal.ask(ctx, say("import.agree")+" ", true)
		if err != nil || !isOneOf(answer, "prompt.yes") {
			in.out.note(say("import.declined"))
			return "", errors.Join(err, errReported)
		}
	}
	if user = flags.user; found.Known || user != "" {
		return user, nil
	}
	if !flags.yes || in.attended() {
		user, err = in.terminal.ask(ctx, say("import.user", "Host", found.Cluster.Host)+" ", true)
	}
	if user = strings.TrimSpace(user); user == "" && err == nil {
		in.out.note(say("import.no-user", "File", in.local.Settings().Path()))
	}
	return user, err
}

func (in *invocation) noteRemarks(heading string, remarks []profileio.Remark) {
	for i, remark := range remarks {
		if i == 0 {
			in.out.note(heading)
		}
		text := remark.Text + bracketed(i18n.Text(i18n.ID("remark."+remark.Why)))
		if remark.Line > 0 {
			text = say("import.line", "Line", strconv.Itoa(remark.Line), "Text", text)
		}
		in.out.note(indent("  ", text))
	}
}
