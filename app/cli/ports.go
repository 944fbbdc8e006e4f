package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/wsl"
)

// A closeResult is the result of --stop. Closing what was not open is no failure.
type closeResult struct {
	WasOpen bool `json:"was_open"`
}

func (in *invocation) forward() *cobra.Command {
	var stop, open bool
	cmd := in.command("forward", "forward ID [PORT]", 1, 2, func(ctx context.Context, args []string) error {
		switch {
		case len(args) == 2:
		case stop || open:
			return misuse("which-port", "ID", args[0])
		default:
			return in.listPorts(ctx, args[0])
		}
		number, err := session.ParsePort(args[1])
		if err != nil {
			return usageError{err}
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
		in.out.Note(format.Lines(f.Status, format.Indent("  | ", f.Detail), session.WhoCanConnect(wsl.Inside())))
		in.out.Say("forward.to-close", "ID", string(s.ID), "Port", strconv.Itoa(number))
		if err := terminal.Result(in.out, f, f.URL); err != nil || !open {
			return err
		}
		// The address is printed, so this is no failure.
		if err := in.local.OpenBrowser(f.URL); err != nil {
			in.out.Warn(problemOf(err))
		}
		return nil
	})
	cmd.Flags().BoolVar(&open, "open", false, format.Message("flag.open-forward"))
	cmd.Flags().BoolVar(&stop, "stop", false, format.Message("flag.stop-forward"))
	cmd.MarkFlagsMutuallyExclusive("open", "stop")
	cmd.ValidArgsFunction = in.completePorts
	return cmd
}

// completePorts offers the live sessions, and then the ports of the one that is given.
func (in *invocation) completePorts(cmd *cobra.Command, given []string, typed string) (ports []string, _ cobra.ShellCompDirective) {
	if len(given) != 1 {
		return firstOnly(in.completeSessions)(cmd, given, typed)
	}
	s, _ := findSession(session.Snapshot{Sessions: in.knownSessions(cmd.Context())}, given[0])
	for _, p := range s.AllPorts() {
		ports = append(ports, cobra.CompletionWithDesc(strconv.Itoa(p.Number), p.Name))
	}
	return ports, cobra.ShellCompDirectiveNoFileComp
}

func (in *invocation) listPorts(ctx context.Context, name string) error {
	_, s, err := in.sessionNamed(ctx, name)
	switch {
	case err != nil:
		return err
	case s.State == session.Ended:
		return session.NothingForward.About(string(s.ID), "")
	case s.Sweep() != nil:
		return session.SweepNotOneJob.Problem()
	case s.State != session.Ready && s.State != session.Running:
		// An empty list must not pass for the job's own word.
		in.out.Note("[" + string(s.ID) + "] " + format.Status(s))
		in.noteWarnings(s)
	}
	if len(s.Ports) > 0 && !in.out.JSON {
		defer in.out.Say("forward.to-open", "ID", string(s.ID), "Port", strconv.Itoa(s.Ports[0].Number))
	}
	return terminal.Listing(in.out, "forward", s.AllPorts(), func(p session.JobPort) []string {
		return []string{strconv.Itoa(p.Number), p.Name, p.URL}
	})
}

func (in *invocation) stopForward(ctx context.Context, service *session.Service, s session.Session, number int) error {
	if err := service.StopForward(ctx, s.ID, number); err != nil {
		return err
	}
	was := slices.ContainsFunc(s.Forwards, func(f session.Forward) bool { return f.Port == number })
	if was {
		in.out.Say("forward.closed", "ID", string(s.ID), "Port", strconv.Itoa(number))
	} else {
		in.out.Say("forward.not-open", "ID", string(s.ID), "Port", strconv.Itoa(number))
	}
	return terminal.Result(in.out, closeResult{was}, "")
}

// notePorts tells the user of the jobs' programs, and of open forwards and proxies.
func (in *invocation) notePorts(snapshot session.Snapshot) {
	for _, s := range snapshot.Sessions {
		for _, p := range s.AllPorts() {
			if p.URL == "" {
				in.out.Say("forward.found", "ID", string(s.ID), "Name", p.Name, "Port", strconv.Itoa(p.Number))
			} else {
				in.out.Note("[" + string(s.ID) + "] " + i18n.Join("  ", p.Name, p.URL, p.Status))
			}
		}
	}
	for _, p := range snapshot.Proxies {
		word := shellescape.Quote(p.Cluster)
		in.out.Say("proxy.listed", "Cluster", p.Cluster, "URL", p.URL, "State", p.State.Label(), "Word", word)
		if p.State == session.NeedsSignIn {
			in.out.Say("proxy.sign-in", "Word", word)
		}
	}
}

func (in *invocation) proxy() *cobra.Command {
	var stop bool
	var portText string
	var cmd *cobra.Command
	cmd = in.command("proxy", "proxy NAME", 0, 1, func(ctx context.Context, args []string) (err error) {
		var number int
		if cmd.Flags().Changed("port") {
			if number, err = session.ParsePort(portText); err != nil {
				return usageError{err}
			}
		}
		name := strings.Join(args, "")
		if stop {
			return in.stopProxy(ctx, name)
		}
		service, cluster, err := in.serviceFor(ctx, name)
		if err != nil {
			return err
		}
		p, err := service.Proxy(ctx, in.caller(nil), cluster, number)
		if err != nil {
			return err
		}
		in.out.Say("proxy.on", "Cluster", p.Cluster, "URL", p.URL)
		in.out.Note(session.WhoCanConnect(wsl.Inside()))
		in.out.Say("proxy.to-close", "Word", shellescape.Quote(p.Cluster))
		return terminal.Result(in.out, p, p.URL)
	})
	cmd.Flags().StringVar(&portText, "port", "", format.Message("flag.proxy-port"))
	cmd.Flags().BoolVar(&stop, "stop", false, format.Message("flag.stop-proxy"))
	cmd.MarkFlagsMutuallyExclusive("port", "stop")
	cmd.ValidArgsFunction = firstOnly(in.completeClusters)
	return cmd
}

// stopProxy starts no broker. It also takes a cluster that is no longer in the settings.
func (in *invocation) stopProxy(ctx context.Context, name string) error {
	cluster, unknown := in.loadCluster(name)
	if unknown == nil {
		name = cluster.Name
	}
	if service, running := in.local.Running(ctx); running {
		snapshot, err := currentSnapshot(ctx, service)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(snapshot.Proxies, func(p session.Proxy) bool { return strings.EqualFold(p.Cluster, name) }) {
			if err := service.StopProxy(ctx, name); err != nil {
				return err
			}
			in.out.Say("proxy.closed", "Cluster", name)
			return terminal.Result(in.out, closeResult{true}, "")
		}
	}
	if unknown != nil {
		return unknown
	}
	in.out.Say("proxy.not-open", "Cluster", name)
	return terminal.Result(in.out, closeResult{}, "")
}
