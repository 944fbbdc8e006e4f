package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) envShare() *cobra.Command {
	var onlyCheck bool
	cmd := in.command("env-share", "share PROFILE [FOLDER]", 1, 2, func(ctx context.Context, args []string) error {
		flags := map[string]string{}
		if len(args) > 1 {
			flags["shared-env"], flags["shared-env-owner"] = args[1], ""
		}
		r, err := in.startRequest(args[:1], "", flags)
		if err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		sharing, err := service.Sharing(ctx, in.caller(nil), r)
		if err == nil && !onlyCheck && sharing.CanBuild() && sharing.ClosedAt == "" {
			sharing, err = in.share(ctx, service, r, sharing)
		}
		if err != nil {
			return err
		}
		err = terminal.Result(in.out, sharing, format.Lines(sharing.Folder, session.SpellBuilt(sharing), session.SpellReaders(sharing)))
		if err == nil && (!sharing.Built || sharing.ClosedAt != "") {
			return errReported
		}
		return err
	})
	cmd.Flags().BoolVar(&onlyCheck, "check", false, format.Message("flag.share-check"))
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

// share saves the folder in the profile, and has a job build there. That job also replaces a build that has lost files.
func (in *invocation) share(ctx context.Context, service *session.Service, r session.StartRequest, sharing notebook.Sharing) (notebook.Sharing, error) {
	r.Request = sharing.Pinned(r.Request)
	if err := in.local.Settings().Update(func(s *settings.Settings) error {
		profile, found := s.Profile(r.Profile)
		if !found {
			return problem("no-such-profile", "Name", r.Profile)
		}
		profile.Request = sharing.Pinned(profile.Request)
		return s.PutProfile(profile)
	}); err != nil {
		return sharing, err
	}
	in.out.Say("env.building", "Folder", sharing.Folder)
	s, err := in.beginSession(ctx, service, func(call context.Context, c session.Caller) (session.Session, error) {
		return service.Run(call, c, r.BuildShared())
	}, func(session.Session) {})
	if err == nil {
		s, err = in.awaitEnd(ctx, service, s)
	}
	if err != nil {
		return sharing, err
	}
	if s.State == session.Ended && s.Problem != nil && s.Ending != session.Finished {
		return sharing, s.Problem
	}
	for _, alert := range s.Alerts {
		in.out.Note(alert.Message)
	}
	if len(s.Alerts) == 0 {
		_ = service.Dismiss(ctx, s.ID) // It has no result to look at. If this fails, it is only listed.
	}
	return service.Sharing(ctx, in.caller(nil), r)
}

// awaitEnd shows a batch job's progress until it has ended or needs a sign-in. Leaving it does nothing to the job.
func (in *invocation) awaitEnd(ctx context.Context, service *session.Service, s session.Session) (session.Session, error) {
	show := in.progress()
	_, err := awaitSnapshot(ctx, service, math.MaxInt64, func(now session.Session) bool {
		if now.ID != s.ID {
			return false
		}
		s = now
		show(s)
		return s.State != session.Ended && s.State != session.NeedsSignIn
	})
	if s.State != session.Ended {
		in.out.Say("run.left", "ID", string(s.ID))
	}
	return s, err
}
