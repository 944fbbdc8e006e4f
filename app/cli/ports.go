package cli

import (
	"context"
	"slices"
	"strconv"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
)

// closing is the result of --stop. Closing what was not open is no failure.
type closing struct {
	WasOpen bool `json:"was_open"`
}

func portOf(text string) (int, error) {
	number, err := session.ParsePort(text)
	if err != nil {
		return 0, usageError{err}
	}
	return number, nil
}

func (in *invocation) forward() *cobra.Command {
	var stop bool
	cmd := in.command("forward", "forward ID PORT", 2, 2, func(ctx context.Context, args []string) error {
		number, err := portOf(args[1])
		if err != nil {
			return err
		}
		service, s, err := in.sessionNamed(ctx, args[0])
		if err != nil {
			return err
		}
		if stop {
			return in.stopForward(ctx, service, s, number)
		}
		f, err := service.Forward(ctx, in.caller(nil), s.ID, number)
		if err != nil {
			return err
		}
		in.out.note(lines(f.Status, indent("  | ", f.Detail), say("forward.shared", "ID", string(s.ID), "Port", strconv.Itoa(number))))
		return result(in.out, f, f.URL)
	})
	cmd.Flags().BoolVar(&stop, "stop", false, say("flag.stop-forward"))
	cmd.ValidArgsFunction = firstOnly(in.completeSessions)
	return cmd
}

func (in *invocation) stopForward(ctx context.Context, service *session.Service, s session.Session, number int) error {
	if err := service.StopForward(ctx, s.ID, number); err != nil {
		return err
	}
	was := slices.ContainsFunc(s.Forwards, func(f session.Forward) bool { return f.Port == number })
	if was {
		in.out.note(say("forward.closed", "ID", string(s.ID), "Port", strconv.Itoa(number)))
	} else {
		in.out.note(say("forward.not-open", "ID", string(s.ID), "Port", strconv.Itoa(number)))
	}
	return result(in.out, closing{was}, "")
}

// notePorts keeps what is open from being forgotten.
func (in *invocation) notePorts(snapshot session.Snapshot) {
	for _, s := range snapshot.Sessions {
		for _, f := range s.Forwards {
			in.out.note("[" + string(s.ID) + "] " + f.URL + "  " + f.Status)
		}
	}
	for _, p := range snapshot.Proxies {
		word := shellescape.Quote(p.Cluster)
		in.out.note(say("proxy.listed", "Cluster", p.Cluster, "URL", p.URL, "State", p.State.Label(), "Word", word))
		if p.State == session.NeedsSignIn {
			in.out.note(say("proxy.sign-in", "Word", word))
		}
	}
}
