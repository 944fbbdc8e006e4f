package cli

import (
	"context"
	"errors"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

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
			shown = spellUsage(report, s, !update)
		}
		err = result(in.out, struct {
			ID session.ID `json:"id"`
			usage.Report
		}{s.ID, report}, shown)
		if err != nil || !update {
			return err
		}
		return in.followAdvice(s, report)
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVar(&update, "update-profile", false, say("flag.update-profile"))
	cmd.Flags().BoolVar(&text, "text", false, say("flag.request-text"))
	return cmd
}

func spellUsage(r usage.Report, s session.Session, withNextStep bool) string {
	var text string
	for _, f := range append(r.Earlier, r.Figures) {
		heading := say("used.so-far", "Job", f.JobID, "Node", f.Node)
		if f.Ended {
			heading = say("used.ended", "Job", f.JobID, "Node", f.Node)
		}
		var rows [][]string
		for _, line := range f.Lines() {
			rows = append(rows, []string{line.Label, line.Text})
		}
		text = lines(text, heading, indent("  ", table(rows)))
	}
	text = lines(text, lines(r.Notes...)) + "\n\n"
	if r.Advice == nil {
		return text + r.NoAdvice
	}
	var next string
	switch {
	case !withNextStep || r.Advice.FollowedBy(s.Request):
	case s.Profile == "" || r.Advice.InScript:
		next = spellChange(r.Advice.Change)
	default:
		next = "nbferry usage " + string(s.ID) + " --update-profile"
	}
	return text + lines(r.Advice.Message, indent("  ", next))
}

func (in *invocation) followAdvice(s session.Session, r usage.Report) error {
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
		return problem("advice-for-script", "Flags", spellChange(r.Advice.Change))
	case errors.Is(err, usage.ErrNoProfile):
		return problem("no-profile-to-update", "Cluster", shellescape.Quote(s.Cluster), "Flags", spellChange(r.Advice.Change))
	case err == nil:
		in.out.note(lines(say("used.updated", "Name", profile.Name), indent("  ", spellRequest(profile.Request))))
	}
	return err
}
