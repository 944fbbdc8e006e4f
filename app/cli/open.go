package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// A link is a session as start, open and attach print it.
type link struct {
	session.Session
	URL string `json:"url,omitempty"`
}

// show ends a command that leads to a notebook.
func (in *invocation) show(ctx context.Context, opened session.Opened, failure error, noBrowser bool) error {
	s := opened.Session
	if failure != nil {
		if s.ID == "" {
			return failure
		}
		if ctx.Err() == nil {
			s.Problem = problemOf(failure)
			in.out.warn(s.Problem)
		}
		// A command that fails may leave a job that costs allocation.
		switch {
		case s.State == session.Ended:
		case s.Work != nil:
			in.out.note(say("run.left", "ID", string(s.ID)))
		default:
			in.out.note(say("open.left", "ID", string(s.ID)))
		}
		_ = result(in.out, link{Session: s}, "")
		return errReported
	}
	if s.Dir != "" {
		in.out.note(say("open.folder", "Dir", s.Dir))
	}
	if left := timeLeft(s, time.Now()); left != "" {
		in.out.note(say("open.time-left", "Left", left, "ID", string(s.ID)))
	}
	if s.Request.IdleStop != 0 {
		in.out.note(say("open.idle-stop", "Time", s.Request.IdleStop.String()))
	}
	if err := result(in.out, link{s, opened.URL}, opened.URL); err != nil || noBrowser {
		return err
	}
	// The notebook runs and its link is printed, so this is no failure.
	if err := in.local.OpenBrowser(opened.BrowserURL); err != nil {
		in.out.warn(problemOf(err))
	}
	return nil
}

func (in *invocation) open() *cobra.Command {
	var noBrowser bool
	cmd := in.sessionCommand("open", func(ctx context.Context, service *session.Service, s session.Session) error {
		if s.State == session.Ended {
			in.out.note(say("open.ended", "ID", string(s.ID), "Time", i18n.Moment(s.EndedAt)))
		}
		opened, err := service.Open(ctx, in.caller(in.progress()), s.ID)
		return in.show(ctx, opened, err, noBrowser)
	})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, say("flag.no-browser"))
	return cmd
}
