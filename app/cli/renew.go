package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) renew() *cobra.Command {
	var cancel, yes bool
	var flags requestflags.Given
	cmd := in.command("renew", "renew ID", 1, 1, func(ctx context.Context, args []string) error {
		if err := checkRenewFlags(flags, cancel); err != nil {
			return err
		}
		service, s, err := in.sessionNamed(ctx, args[0])
		if err != nil {
			return err
		}
		if cancel {
			return in.cancelRenewal(ctx, service, s)
		}
		request, err := in.renewalRequest(ctx, s, flags, len(flags) == 0 && !yes && in.terminal.Interactive())
		if err != nil {
			return err
		}
		return in.renewAs(ctx, service, s, request)
	})
	flags = requestflags.Add(cmd)
	// The others are for the offers that come with a refusal.
	cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "time" && f.Name != "mem" })
	cmd.Flags().BoolVar(&cancel, "cancel", false, format.Message("renewal.flag-cancel"))
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, format.Message("renewal.flag-yes"))
	cmd.ValidArgsFunction = firstOnly(in.completeSessions)
	return cmd
}

func checkRenewFlags(flags requestflags.Given, cancel bool) error {
	if cancel && len(flags) > 0 {
		return misuse("cancel-alone")
	}
	for _, name := range []string{"dir", "create-dir", "interface"} {
		if _, given := flags[name]; given {
			return misuse("renewal-keeps", "Flag", name)
		}
	}
	if _, err := flags.Apply(notebook.Request{}); err != nil {
		return usageError{err}
	}
	return nil
}

// renewalRequest is nil where there is nothing to choose: a renewal is waiting already, or the broker will refuse one.
func (in *invocation) renewalRequest(ctx context.Context, s session.Session, flags requestflags.Given, ask bool) (*notebook.Request, error) {
	neverReady := []session.State{session.Connecting, session.Submitting, session.Queued, session.Starting, session.Stopping, session.Ended}
	if s.Attached || s.Work != nil || s.StopWanted || slices.Contains(neverReady, s.State) || s.Renewal != nil && len(flags) == 0 {
		return nil, nil
	}
	config, err := in.local.Settings().Load()
	if err != nil {
		// Time may be running out.
		in.out.Warn(problemOf(err))
		in.out.Say("renewal.no-settings")
	}
	request := session.RenewalRequest(s, s.ProfileIn(&config))
	if s.Renewal != nil {
		request = s.Renewal.Request
	}
	if request, err = flags.Apply(request); err != nil {
		return nil, usageError{err}
	}
	cluster, _ := config.Cluster(s.Cluster)
	if ask {
		in.out.Say("renewal.explain")
		for _, field := range session.RenewalFields(request, cluster) {
			if request, err = in.askField(ctx, field, request); err != nil {
				return nil, err
			}
		}
	}
	if request, err = session.WithLocalFiles(request); err != nil {
		return nil, err
	}
	in.out.Note(flags.Warnings()...)
	in.out.Warn(session.Caution(cluster, request))
	in.out.Say("renewal.asking", "Request", format.RequestFlags(request))
	return &request, nil
}

// askField asks until it can read the answer. An empty one keeps what r has.
func (in *invocation) askField(ctx context.Context, field settings.Field, r notebook.Request) (notebook.Request, error) {
	for {
		reply, err := in.terminal.Ask(ctx, format.Message("renewal.ask-"+field.Name, "Value", field.Get(r)))
		if err != nil && ctx.Err() == nil {
			in.out.Say("renewal.declined")
			return r, errReported
		}
		if reply = strings.TrimSpace(reply); err != nil || reply == "" {
			return r, err
		}
		if err = field.SetFromForm(new(r), reply); err == nil {
			return settings.Change{field.Name: reply}.Apply(r)
		}
		in.out.Note(err.Error())
	}
}

func (in *invocation) renewAs(ctx context.Context, service *session.Service, s session.Session, request *notebook.Request) error {
	if s.Busy {
		in.out.Say("renew.busy")
	}
	renewed, err := service.Renew(ctx, in.caller(in.progress(format.Progress(s)...)), s.ID, session.RenewRequest{Request: request, Switch: true})
	if err != nil {
		if ctx.Err() != nil {
			in.out.Say("renew.left", "ID", string(s.ID))
		}
		return err
	}
	return terminal.Result(in.out, renewed, format.Message("renew.done", "ID", string(renewed.ID), "Job", renewed.JobID, "Node", renewed.Node))
}

func (in *invocation) cancelRenewal(ctx context.Context, service *session.Service, s session.Session) error {
	after, err := service.CancelRenewal(ctx, in.caller(nil), s.ID)
	if err != nil {
		return err
	}
	return terminal.Result(in.out, after, format.Message("renewal.cancelled", "ID", string(after.ID), "Job", after.JobID))
}
