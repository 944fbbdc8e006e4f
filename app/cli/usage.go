package cli

import (
	"context"
	"errors"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
)

func (in *invocation) usage() *cobra.Command {
	var update, text bool
	cmd := in.sessionCommand("usage", func(ctx context.Context, service *session.Service, s session.Session) error {
		report, err := service.Usage(ctx, in.caller(nil), s.ID, session.Thorough)
		if err != nil {
			return err
		}
		shown := report.Text
		if !text {
			shown = format.Usage(report, s, !update)
		}
		err = terminal.Result(in.out, struct {
			ID session.ID `json:"id"`
			usage.Report
		}{s.ID, report}, shown)
		if err != nil || !update {
			return err
		}
		return in.applyAdvice(s, report)
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVar(&update, "update-profile", false, format.Message("flag.update-profile"))
	cmd.Flags().BoolVar(&text, "text", false, format.Message("flag.request-text"))
	return cmd
}

func (in *invocation) applyAdvice(s session.Session, r usage.Report) error {
	if r.Advice == nil {
		return problem("no-advice", "Why", r.NoAdvice)
	}
	var profile settings.Profile
	err := in.local.Settings().Update(func(all *settings.Settings) (err error) {
		profile, err = r.Advice.Update(all, s.Cluster, s.Profile)
		return err
	})
	switch {
	case errors.Is(err, usage.ErrInScript):
		return problem("advice-for-script", "Flags", format.ChangeFlags(r.Advice.Change))
	case errors.Is(err, usage.ErrNoProfile):
		return problem("no-profile-to-update", "Cluster", shellescape.Quote(s.Cluster), "Flags", format.ChangeFlags(r.Advice.Change))
	case err == nil:
		in.out.Note(format.Lines(format.Message("used.updated", "Name", profile.Name), format.Indent("  ", format.RequestFlags(profile.Request))))
	}
	return err
}
