package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) list() *cobra.Command {
	var clusterName string
	cmd := in.command("list", "list", 0, 0, func(ctx context.Context, _ []string) (err error) {
		var snapshot session.Snapshot
		if clusterName == "" {
			_, snapshot, err = in.sessions(ctx)
		} else {
			snapshot, err = in.sessionsOn(ctx, clusterName)
		}
		if err != nil {
			return err
		}
		now := time.Now()
		err = terminal.Listing(in.out, "list", snapshot.Sessions, func(s session.Session) []string {
			return []string{string(s.ID), s.Cluster, string(s.State), s.JobID, s.Node, format.TimeLeft(s, now), format.Status(s)}
		})
		if !in.out.JSON {
			for _, s := range live(snapshot.Sessions) {
				in.noteWarnings(s)
			}
			in.notePorts(snapshot)
		}
		return err
	})
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.list-cluster"))
	return cmd
}

func (in *invocation) noteWarnings(s session.Session) {
	for _, warning := range format.Warnings(s) {
		in.out.Note("[" + string(s.ID) + "] " + warning)
	}
	if s.State == session.NeedsSignIn {
		in.out.Note("[" + string(s.ID) + "] " + format.Message("list.sign-in", "Word", shellescape.Quote(s.Cluster)))
	}
}

func (in *invocation) sessionsOn(ctx context.Context, clusterName string) (snapshot session.Snapshot, err error) {
	service, cluster, err := in.serviceFor(ctx, clusterName)
	if err != nil {
		return snapshot, err
	}
	if err := service.SignIn(ctx, in.caller(nil), cluster); err != nil {
		return snapshot, err
	}
	snapshot, err = awaitSnapshot(ctx, service, resumeTimeout, reconnecting)
	in.warnOfNotices(snapshot)
	snapshot.Sessions = slices.DeleteFunc(snapshot.Sessions, func(s session.Session) bool { return !strings.EqualFold(s.Cluster, cluster.Name) })
	snapshot.Proxies = slices.DeleteFunc(snapshot.Proxies, func(p session.Proxy) bool { return !strings.EqualFold(p.Cluster, cluster.Name) })
	return snapshot, err
}

const followInterval = time.Second

func (in *invocation) logs() *cobra.Command {
	var follow, history bool
	var task int
	var cmd *cobra.Command
	cmd = in.sessionCommand("logs", func(ctx context.Context, service *session.Service, s session.Session) error {
		switch {
		case history:
			return in.printHistory(ctx, service, s.ID)
		case cmd.Flags().Changed("task"):
			return in.printTaskLogs(ctx, service, s, task, follow)
		case s.Sweep() != nil:
			return in.showTasks(ctx, service, s, follow)
		}
		err := in.printLogs(ctx, service, s, follow)
		if err == nil && s.Work != nil {
			_, err = in.noteEnding(ctx, service, s)
		}
		return err
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, format.Message("flag.follow"))
	cmd.Flags().IntVar(&task, "task", 0, format.Message("flag.task"))
	cmd.Flags().BoolVar(&history, "history", false, format.Message("flag.history"))
	return cmd
}

func (in *invocation) printLogs(ctx context.Context, service *session.Service, s session.Session, follow bool) error {
	for offset, latest := int64(0), ""; ; {
		chunk, err := service.Logs(ctx, in.caller(nil), s.ID, offset)
		if err != nil {
			return err
		}
		last := !chunk.More && (chunk.Ended || !follow)
		if in.out.JSON && (chunk.Text != "" || last) {
			err = terminal.Result(in.out, chunk, "")
		} else {
			_, err = io.WriteString(in.Stdout, notebook.PlainText(chunk.Text))
		}
		if err != nil {
			return err
		}
		if offset, latest = chunk.Next, cmp.Or(chunk.Text, latest); last {
			switch {
			case s.Attached:
				in.out.Say("logs.attached")
			case latest == "":
				in.out.Say("logs.none")
			case !strings.HasSuffix(latest, "\n") && !in.out.JSON:
				// What is said next begins a line of its own.
				in.out.Note("")
			}
			return nil
		}
		if !chunk.More {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(followInterval):
			}
		}
	}
}

func (in *invocation) printHistory(ctx context.Context, service *session.Service, id session.ID) error {
	history, err := service.History(ctx, in.caller(nil), id)
	if err != nil {
		return err
	}
	if len(history.Events) == 0 {
		in.out.Say("logs.no-history")
	}
	var all []string
	for _, event := range history.Events {
		all = append(all, event.When+"  "+event.What)
	}
	return terminal.Result(in.out, history, format.Lines(append(all, strings.Join(session.SpellSpent(history), ", "))...))
}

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
