package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

func (in *invocation) jobs() *cobra.Command {
	cmd := in.command("jobs", "jobs [NAME]", 0, 1, func(ctx context.Context, args []string) error {
		service, cluster, err := in.serviceFor(ctx, append(args, "")[0])
		if err != nil {
			return err
		}
		list, err := service.Jobs(ctx, in.caller(nil), cluster, session.JobQuery{})
		if err != nil {
			return err
		}
		type dated struct {
			session.Job
			ListedAt time.Time `json:"listed_at"`
		}
		all := make([]dated, len(list.Jobs))
		for i, j := range list.Jobs {
			all[i] = dated{j, list.ListedAt}
		}
		err = listing(in.out, "jobs", all, func(j dated) []string { return jobRow(j.Job) })
		if !in.out.json {
			in.out.note(say("jobs.as-of", "Time", list.ListedAt.Local().Format(time.TimeOnly)))
			if list.Local {
				in.out.note(i18n.Text("job-list.local"))
			}
		}
		return err
	})
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

func jobRow(j session.Job) []string {
	var left string
	if j.SecondsLeft != nil {
		var now time.Time
		left = timeLeft(session.Session{EndsAt: now.Add(time.Duration(*j.SecondsLeft)*time.Second + 1)}, now)
	}
	if !j.ExpectedStart.IsZero() {
		j.Status += " " + say("progress.expected", "Time", i18n.Moment(j.ExpectedStart))
	}
	return []string{shortened(j.ID), shortened(j.Name), string(j.State), left, j.Partition, shortened(j.Node), string(j.Session), j.Status}
}

// shortened keeps one long cell from widening a whole table.
func shortened(cell string) string {
	const widest = 40
	return i18n.Clip(cell, widest)
}
