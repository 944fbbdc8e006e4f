package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (in *invocation) start() *cobra.Command {
	var clusterName string
	var noBrowser, newLink bool
	var flags requestflags.Given
	cmd := in.command("start", "start [PROFILE]", 0, 1, func(ctx context.Context, args []string) error {
		request, err := in.startRequest(args, clusterName, flags)
		if err != nil {
			return err
		}
		request.NewLink = newLink
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		hasPage := request.Request.App().Traits().Page
		var editor *editors.Editor
		// A site that objects says so at the start, and nothing should be asked before that.
		if !hasPage && !noBrowser && session.Objection(request.Cluster, request.Request) == nil {
			// Its question, or the news that there is no editor, comes before the queue.
			editor = in.editorInPlaceOfBrowser(ctx, service, session.Session{Profile: request.Profile})
		}
		opened, err := in.startAndWait(ctx, service, request, flags)
		switch {
		case err != nil:
			return err
		case !hasPage:
			return in.finishWithoutPage(ctx, service, opened.Session, editor)
		}
		return in.finishOpen(ctx, opened, nil, noBrowser)
	})
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.cluster"))
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, format.Message("flag.no-browser"))
	cmd.Flags().BoolVar(&newLink, "new-link", false, format.Message("flag.new-link"))
	flags = requestflags.Add(cmd)
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

func (in *invocation) startRequest(args []string, clusterName string, flags requestflags.Given) (r session.StartRequest, err error) {
	s, err := in.local.Settings().Load()
	if err != nil {
		return r, err
	}
	var profile settings.Profile
	found := true
	if len(args) > 0 {
		profile, found = s.Profile(args[0])
	}
	// A mistyped flag comes first, as its value may be what was taken for the profile.
	if r.Request, err = flags.Apply(profile.Request); err != nil {
		return r, usageError{err}
	}
	if !found {
		return r, noProfileToStart(&s, args[0], flags)
	}
	if r.Profile = profile.Name; r.Profile != "" && len(flags) > 0 {
		r.Overridden = settings.Between(r.Request, profile.Request)
	}
	if r.Cluster, err = chooseCluster(&s, cmp.Or(clusterName, profile.Cluster)); err != nil {
		return r, err
	}
	r.Request.Additions = in.local.Settings().Additions(profile.Name)
	r.Request, err = session.WithLocalFiles(r.Request)
	return r, err
}

func noProfileToStart(s *settings.Settings, name string, flags requestflags.Given) error {
	p := problem("no-such-profile", "Name", name)
	if cluster, found := s.Cluster(name); found {
		p.Hint = format.Message("start.is-cluster", "Word", shellescape.Quote(cluster.Name))
	} else if len(flags) > 0 {
		p.Hint += " " + format.Message("start.is-value")
	}
	return p
}

// noteOthers is for someone who runs start again to get back to their notebook, and would pay for two.
func (in *invocation) noteOthers(ctx context.Context, service *session.Service, cluster string) {
	snapshot, _ := currentSnapshot(ctx, service)
	for _, s := range live(snapshot.Sessions) {
		if strings.EqualFold(s.Cluster, cluster) && !s.StopWanted && s.State != session.Stopping && s.Work == nil {
			in.out.Say("start.another", "ID", string(s.ID), "Cluster", s.Cluster)
		}
	}
}

func (in *invocation) warnOfRequest(flags requestflags.Given, r session.StartRequest) {
	in.out.Note(flags.Warnings()...)
	if note := session.EnvironmentNote(r.Request); note != "" {
		in.out.Note(note)
	}
	in.out.Warn(session.Reminder(r.Cluster, time.Now()))
	in.out.Warn(session.Caution(r.Cluster, r.Request))
}

// startAndWait has reported the failure of a session that it began.
func (in *invocation) startAndWait(ctx context.Context, service *session.Service, r session.StartRequest, flags requestflags.Given) (opened session.Opened, err error) {
	if err := ctx.Err(); err != nil {
		return opened, err
	}
	in.warnOfRequest(flags, r)
	in.noteOthers(ctx, service, r.Cluster.Name)
	in.out.Note(session.WordsOf(r.Request.App()).With("cli.start.asking", format.Args("Cluster", r.Cluster.Name, "Request", format.RequestFlags(r.Request))))
	var explained bool
	opened.Session, err = in.beginSession(ctx, service, func(call context.Context, c session.Caller) (_ session.Session, err error) {
		opened, err = service.Start(call, c, r)
		return opened.Session, err
	}, func(s session.Session) {
		// A job that starts at once has no reason to wait.
		if s.State == session.Queued && s.Reason != "" && !explained {
			explained = true
			in.out.Say("start.waiting", "ID", string(s.ID))
		}
	})
	return opened, err
}

func (in *invocation) noteRunning(s session.Session) {
	if s.Dir != "" {
		in.out.Note(s.Words().With("cli.open.folder", format.Args("Dir", s.Dir)))
	}
	if left := format.TimeLeft(s, time.Now()); left != "" {
		in.out.Say("open.time-left", "Left", left, "ID", string(s.ID))
	}
	if s.Request.IdleStop != 0 {
		in.out.Say("open.idle-stop", "Time", i18n.Duration(time.Duration(s.Request.IdleStop)))
	}
}

// finishWithoutPage ends a command that leads to a session for an editor alone. The job runs, so an editor that does not start is no failure.
func (in *invocation) finishWithoutPage(ctx context.Context, service *session.Service, s session.Session, editor *editors.Editor) error {
	in.noteRunning(s)
	result, err := in.enter(ctx, service, s, editor)
	if result.Command == "" {
		return in.reportFailure(ctx, result.Session, err)
	}
	if err != nil {
		in.out.Warn(problemOf(err))
	}
	return terminal.Result(in.out, result, result.Command)
}

// finishOpen ends a command that leads to a notebook.
func (in *invocation) finishOpen(ctx context.Context, opened session.Opened, failure error, noBrowser bool) error {
	s := opened.Session
	if failure != nil {
		return in.reportFailure(ctx, s, failure)
	}
	in.noteRunning(s)
	err := terminal.Result(in.out, struct {
		session.Session
		URL string `json:"url,omitempty"`
	}{s, opened.URL}, opened.URL)
	if err != nil || noBrowser {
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
		if err != nil || opened.Session.Request.App().Traits().Page {
			return in.finishOpen(ctx, opened, err, noBrowser)
		}
		var editor *editors.Editor
		if !noBrowser {
			editor = in.editorInPlaceOfBrowser(ctx, service, opened.Session)
		}
		return in.finishWithoutPage(ctx, service, opened.Session, editor)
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
