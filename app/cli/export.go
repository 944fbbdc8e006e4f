package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/instructions"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
)

func (in *invocation) profileExport() *cobra.Command {
	// typed has what --shared and --own were given, in order.
	var typed []profileio.Choice
	var instructions string
	cmd := in.command("profile-export", "export NAME", 1, 1, func(ctx context.Context, args []string) error {
		r, err := in.exportRequest(args[0])
		if err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		var choices []profileio.Choice
		for _, choice := range typed {
			choices = append(choices, in.readings(choice)...)
		}
		export, err := service.Export(ctx, in.caller(nil), r, choices)
		if err != nil {
			return err
		}
		if err := in.checkChoices(typed, export.Paths); err != nil {
			return err
		}
		if err := writeInstructions(instructions, export); err != nil {
			return err
		}
		if !in.out.OnScreen() && !in.out.JSON {
			in.out.Note(format.Lines(format.Message("export.holds"), format.Indent("  ", export.Text)))
		}
		in.out.Note(format.Paths(export.Paths)...)
		in.out.Note(format.Remarks("export.remarks", export.Remarks)...)
		return terminal.Result(in.out, export, strings.TrimSuffix(export.Text, "\n"))
	})
	choose := func(shared bool) func(string) error {
		return func(text string) error {
			if text == "" {
				return misuse("empty-path")
			}
			typed = append(typed, profileio.ChoiceOf(text, shared))
			return nil
		}
	}
	cmd.Flags().Func("shared", format.Message("flag.shared"), choose(true))
	cmd.Flags().Func("own", format.Message("flag.own"), choose(false))
	cmd.Flags().StringVar(&instructions, "instructions", "", format.Message("flag.instructions"))
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

func (in *invocation) exportRequest(name string) (r session.StartRequest, err error) {
	s, err := in.local.Settings().Load()
	if err != nil {
		return r, err
	}
	profile, found := s.Profile(name)
	if !found {
		return r, problem("no-such-profile", "Name", name)
	}
	r.Profile = profile.Name
	if r.Cluster, err = chooseCluster(&s, profile.Cluster); err != nil {
		return r, err
	}
	r.Request, err = session.WithLocalFiles(profile.Request)
	return r, err
}

// readings also takes a path in this computer's home as one with ~, which the user's shell has filled in.
func (in *invocation) readings(typed profileio.Choice) []profileio.Choice {
	rest, atHome := strings.CutPrefix(filepath.ToSlash(typed.Path), filepath.ToSlash(in.local.Env().Home)+"/")
	if !atHome {
		return []profileio.Choice{typed}
	}
	return []profileio.Choice{typed, {Path: "~/" + rest, Shared: typed.Shared}}
}

// checkChoices refuses a choice that the file does not follow.
func (in *invocation) checkChoices(typed []profileio.Choice, paths []profileio.Path) error {
	for _, choice := range typed {
		named := slices.DeleteFunc(slices.Clone(paths), func(p profileio.Path) bool {
			return !slices.ContainsFunc(in.readings(choice), func(c profileio.Choice) bool { return c.Names(p) })
		})
		if len(named) == 0 {
			in.out.Note(format.Paths(paths)...)
			return misuse("no-such-path", "Path", choice.Field+choice.Path)
		}
		for _, p := range named {
			if choice.Shared && p.Access == profileio.Unresolved {
				return problem("path-unresolved", "Path", p.Written)
			}
			if p.Fixed && p.Shared != choice.Shared {
				return misuse("fixed-path", "Path", p.Written)
			}
		}
	}
	return nil
}

func writeInstructions(file string, export profileio.Export) error {
	if file == "" {
		return nil
	}
	page, err := instructions.Page(export)
	if err == nil {
		err = disk.WriteFile(file, page, 0o644)
	}
	if err != nil {
		return problem("instructions-unsaved", "File", file, "Why", err.Error())
	}
	return nil
}
