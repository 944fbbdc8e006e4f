package cli

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

const followInterval = time.Second

func (in *invocation) logs() *cobra.Command {
	var follow, history bool
	cmd := in.sessionCommand("logs", func(ctx context.Context, service *session.Service, s session.Session) error {
		if history {
			return in.printHistory(ctx, service, s.ID)
		}
		err := in.printLogs(ctx, service, s, follow)
		if err == nil && s.Work != nil {
			_, err = in.noteEnding(ctx, service, s)
		}
		return err
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, format.Message("flag.follow"))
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
