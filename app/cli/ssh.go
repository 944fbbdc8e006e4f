package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

// An sshHost is the result of ssh-config.
type sshHost struct {
	Alias  session.SSHAlias `json:"alias"`
	Config string           `json:"config"`
}

func (in *invocation) sshConfig() *cobra.Command {
	cmd := in.command("ssh-config", "ssh-config (ID | PROFILE)", 1, 1, func(ctx context.Context, args []string) error {
		alias, err := in.aliasNamed(ctx, args[0])
		if err != nil {
			return err
		}
		config, err := in.local.SSHConfig(alias)
		if err != nil {
			return err
		}
		return terminal.Result(in.out, sshHost{alias, config}, strings.TrimSuffix(config, "\n"))
	})
	cmd.ValidArgsFunction = firstOnly(in.completeEnterable)
	return cmd
}

// aliasNamed starts no broker. A profile has its alias whether or not it has a job.
func (in *invocation) aliasNamed(ctx context.Context, name string) (session.SSHAlias, error) {
	set, err := in.local.Settings().Load()
	if err != nil {
		return "", err
	}
	profile, isProfile := set.Profile(name)
	alias, clusterName := session.ProfileAlias(profile.Name), profile.Cluster
	if !isProfile {
		s, err := findSession(session.Snapshot{Sessions: in.knownSessions(ctx)}, name)
		switch {
		case err != nil:
			return "", problem("no-such-profile-or-session", "Name", name)
		case s.Attached:
			return "", session.ShellAttached.Problem()
		case s.Sweep() != nil:
			return "", session.SweepNotOneJob.Problem()
		case s.State == session.Ended:
			return "", session.ShellTooLate.About(string(s.ID), s.Status)
		}
		alias, clusterName = s.ID.Alias(), s.Cluster
	}
	cluster, _ := set.Cluster(clusterName)
	if rule := session.EditorsForbidden(cluster); rule != nil {
		return "", rule
	}
	return alias, nil
}

// sshProxy is a Host block's ProxyCommand. Its stdin and stdout are ssh's connection, and ssh shows its stderr.
func (in *invocation) sshProxy() *cobra.Command {
	var state string
	cmd := in.command("ssh-proxy", "ssh-proxy ALIAS", 1, 1, func(ctx context.Context, args []string) error {
		client := in.terminal.NewConsole(session.Session{})
		defer client.Close()
		return in.local.ServeSSH(ctx, state, session.SSHAlias(args[0]), client)
	})
	cmd.Flags().StringVar(&state, "state", "", "")
	_ = cmd.MarkFlagRequired("state")
	cmd.Hidden = true
	return cmd
}
