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
		in.warnOfRequest(flags, request)
		in.noteOthers(ctx, service, request.Cluster.Name)
		in.out.Say("start.asking", "Cluster", request.Cluster.Name, "Request", format.RequestFlags(request.Request))
		opened, err := in.startUntilSignal(ctx, service, request)
		if opened.Session.ID != "" && errors.Is(context.Cause(ctx), errInterrupted) {
			return in.cancelStart(ctx, service, opened.Session)
		}
		return in.finishOpen(ctx, opened, err, noBrowser)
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
		if strings.EqualFold(s.Cluster, cluster) && !s.StopWanted && s.Work == nil {
			in.out.Say("start.another", "ID", string(s.ID), "Cluster", s.Cluster)
		}
	}
}

func (in *invocation) warnOfRequest(flags requestflags.Given, r session.StartRequest) {
	in.out.Note(flags.Warnings()...)
	in.out.Warn(session.Reminder(r.Cluster, time.Now()))
	in.out.Warn(session.Caution(r.Cluster, r.Request))
}

func (in *invocation) startUntilSignal(ctx context.Context, service *session.Service, r session.StartRequest) (opened session.Opened, err error) {
	var explained bool
	opened.Session, err = in.untilInterrupted(ctx, func(call context.Context, c session.Caller) (_ session.Session, err error) {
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
