package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
		if s.State != session.Ended {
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
	cmd := in.sessionCommand("open", func(ctx context.Context, service session.Service, s session.Session) error {
		if s.State == session.Ended {
			in.out.note(say("open.ended", "ID", string(s.ID), "Time", clock(s.EndedAt)))
		}
		opened, err := service.Open(ctx, in.caller(in.progress()), s.ID)
		return in.show(ctx, opened, err, noBrowser)
	})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, say("flag.no-browser"))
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
		return in.show(ctx, opened, err, noBrowser)
	})
	in.addClusterFlag(cmd, &clusterName, say("flag.cluster"))
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, say("flag.no-browser"))
	return cmd
}

const maxPasted = 1 << 20

// pasted takes the URL from stdin where no argument has it, which keeps the token out of ps and the shell's history.
func (in *invocation) pasted(ctx context.Context, args []string) (string, error) {
	if len(args) > 0 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && in.attended() {
		return in.terminal.ask(ctx, say("prompt.url")+" ", true)
	}
	var text []byte
	read := make(chan error, 1)
	// A read of stdin cannot be interrupted; the process's end takes it along.
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(in.Stdin, maxPasted+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		switch {
		case len(text) > maxPasted:
			return "", problem("paste-too-long")
		case err == nil && strings.TrimSpace(string(text)) == "":
			return "", misuse("no-url")
		}
		return string(text), err
	}
}

func (in *invocation) renew() *cobra.Command {
	return in.sessionCommand("renew", func(ctx context.Context, service session.Service, s session.Session) error {
		if s.Busy {
			in.out.note(say("renew.busy"))
		}
		renewed, err := service.Renew(ctx, in.caller(in.progressBeyond(news(s))), s.ID, true)
		if err != nil {
			if ctx.Err() != nil {
				in.out.note(say("renew.left", "ID", string(s.ID)))
			}
			return err
		}
		return result(in.out, renewed, say("renew.done", "ID", string(renewed.ID), "Job", renewed.JobID, "Node", renewed.Node))
	})
}
