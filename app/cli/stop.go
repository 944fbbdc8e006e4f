package cli

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

const signInTimeout = 45 * time.Second

func (in *invocation) stop() *cobra.Command {
	var all, yes bool
	cmd := in.command("stop", "stop (ID… | --all)", 0, unlimited, func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return misuse("ids-or-all")
		}
		service, snapshot, err := in.sessions(ctx)
		if err != nil {
			return err
		}
		chosen, err := findSessions(snapshot, args)
		if err != nil {
			return err
		}
		if all {
			chosen = live(snapshot.Sessions)
		}
		if len(chosen) == 0 {
			in.out.Say("stop.none")
		}
		asks := !yes && in.terminal.Interactive()
		if asks {
			if chosen, err = awaitReconnect(ctx, service, chosen); err != nil {
				return err
			}
		}
		if in.warnOfBusyKernels(chosen, "stop.busy") && asks {
			if err := in.confirm(ctx, format.Message("prompt.stop-anyway"), "stop.declined"); err != nil {
				return err
			}
		}
		return in.stopAll(ctx, service, chosen)
	})
	cmd.Flags().BoolVar(&all, "all", false, format.Message("flag.all-sessions"))
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, format.Message("flag.yes"))
	cmd.ValidArgsFunction = in.completeSessions
	return cmd
}

// awaitReconnect gives a slow sign-in the time to find out whether a cell is running. It does not wait for one that has failed.
func awaitReconnect(ctx context.Context, service *session.Service, chosen []session.Session) ([]session.Session, error) {
	place := func(s session.Session) int {
		return slices.IndexFunc(chosen, func(other session.Session) bool { return other.ID == s.ID })
	}
	snapshot, err := awaitSnapshot(ctx, service, signInTimeout, func(s session.Session) bool {
		return place(s) >= 0 && reconnecting(s) && s.Problem == nil
	})
	for _, s := range snapshot.Sessions {
		if i := place(s); i >= 0 {
			chosen[i] = s
		}
	}
	return chosen, err
}

func findSessions(snapshot session.Snapshot, names []string) ([]session.Session, error) {
	var found []session.Session
	for _, name := range names {
		s, err := findSession(snapshot, name)
		if err != nil {
			p := problemOf(err)
			if len(names) > 1 {
				p.Message += " " + format.Message("stop.declined")
			}
			return nil, p
		}
		if !slices.ContainsFunc(found, func(other session.Session) bool { return other.ID == s.ID }) {
			found = append(found, s)
		}
	}
	return found, nil
}

// warnOfBusyKernels reports whether a job that nbferry started has one.
func (in *invocation) warnOfBusyKernels(sessions []session.Session, key string) (busy bool) {
	for _, s := range live(sessions) {
		if s.Busy && !s.Attached {
			in.out.Say(key, "ID", string(s.ID))
			busy = true
		}
		// Quitting does nothing to a batch job.
		if s.State == session.Running && key == "stop.busy" {
			in.out.Say("run.busy", "ID", string(s.ID))
			busy = true
		}
	}
	return busy
}

// stopAll asks for all stops at once, so that a cluster that is down holds up no other.
func (in *invocation) stopAll(ctx context.Context, service *session.Service, sessions []session.Session) error {
	after, failures := make([]session.Session, len(sessions)), make([]error, len(sessions))
	var stops sync.WaitGroup
	for i, s := range sessions {
		stops.Go(func() { after[i], failures[i] = in.stopOne(ctx, service, s) })
	}
	stops.Wait()

	var text []string
	var failed error
	for i, s := range sessions {
		if after[i].ID == "" {
			after[i] = s
		}
		if failures[i] == nil {
			text = append(text, string(s.ID)+": "+format.Status(after[i]))
			if results := format.Results(after[i]); results != "" {
				in.out.Note(results)
			}
		} else if failed = errReported; ctx.Err() == nil {
			after[i].Problem = problemOf(failures[i])
		}
	}
	return cmp.Or(terminal.Result(in.out, after, format.Lines(text...)), failed)
}

// stopOne says so itself when the job may still be running.
func (in *invocation) stopOne(ctx context.Context, service *session.Service, before session.Session) (session.Session, error) {
	call, acknowledge, release := onceAcknowledged(ctx)
	defer release()
	show := in.progress(format.Progress(before)...)
	s, err := service.Stop(call, in.caller(func(s session.Session) { acknowledge(); show(s) }), before.ID)
	if err != nil {
		if ctx.Err() == nil {
			in.out.Warn(problemOf(err))
		}
		in.out.Say("stop.unconfirmed", "ID", string(before.ID))
	}
	return s, err
}
