package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A sessionWithURL is a session as start, open and attach print it.
type sessionWithURL struct {
	session.Session
	URL string `json:"url,omitempty"`
}

// finishOpen ends a command that leads to a notebook.
func (in *invocation) finishOpen(ctx context.Context, opened session.Opened, failure error, noBrowser bool) error {
	s := opened.Session
	if failure != nil {
		if s.ID == "" {
			return failure
		}
		if ctx.Err() == nil {
			s.Problem = problemOf(failure)
			in.out.Warn(s.Problem)
		}
		// A command that fails may leave a job that costs allocation.
		switch {
		case s.State == session.Ended:
		case s.Work != nil:
			in.out.Say("run.left", "ID", string(s.ID))
		default:
			in.out.Say("open.left", "ID", string(s.ID))
		}
		_ = terminal.Result(in.out, sessionWithURL{Session: s}, "")
		return errReported
	}
	if s.Dir != "" {
		in.out.Say("open.folder", "Dir", s.Dir)
	}
	if left := format.TimeLeft(s, time.Now()); left != "" {
		in.out.Say("open.time-left", "Left", left, "ID", string(s.ID))
	}
	if s.Request.IdleStop != 0 {
		in.out.Say("open.idle-stop", "Time", i18n.Duration(time.Duration(s.Request.IdleStop)))
	}
	if err := terminal.Result(in.out, sessionWithURL{s, opened.URL}, opened.URL); err != nil || noBrowser {
		return err
	}
	// The notebook runs and its link is printed, so this is no failure.
	if err := in.local.OpenBrowser(opened.BrowserURL); err != nil {
		in.out.Warn(problemOf(err))
	}
	return nil
}

func (in *invocation) open() *cobra.Command {
	var noBrowser bool
	cmd := in.sessionCommand("open", func(ctx context.Context, service *session.Service, s session.Session) error {
		if s.State == session.Ended {
			in.out.Say("open.ended", "ID", string(s.ID), "Time", i18n.Moment(s.EndedAt))
		}
		opened, err := service.Open(ctx, in.caller(in.progress()), s.ID)
		return in.finishOpen(ctx, opened, err, noBrowser)
	})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, format.Message("flag.no-browser"))
	return cmd
}

func (in *invocation) attach() *cobra.Command {
	var clusterName string
	var noBrowser bool
	cmd := in.command("attach", "attach [URL]", 0, 1, func(ctx context.Context, args []string) error {
		cluster, err := in.loadCluster(clusterName)
		if err != nil {
			return err
		}
		pasted, err := in.pasted(ctx, args)
		if err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		opened, err := service.Attach(ctx, in.caller(in.progress()), cluster, pasted)
		return in.finishOpen(ctx, opened, err, noBrowser)
	})
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.cluster"))
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, format.Message("flag.no-browser"))
	return cmd
}

// pasted takes the URL from stdin where no argument has it, which keeps the token out of ps and the shell's history.
func (in *invocation) pasted(ctx context.Context, args []string) (string, error) {
	if len(args) > 0 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && in.terminal.Interactive() {
		return in.terminal.Ask(ctx, format.Message("prompt.url"))
	}
	var data []byte
	read := make(chan error, 1)
	// A read of stdin cannot be interrupted, so it ends with the process.
	go func() {
		var err error
		data, err = settings.ReadAll(in.Stdin)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		switch text := settings.Decode(data); {
		case errors.Is(err, settings.ErrTooLarge):
			return "", problem("paste-too-long")
		case err == nil && strings.TrimSpace(text) == "":
			return "", misuse("no-url")
		default:
			return text, err
		}
	}
}
