package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

func (in *invocation) secrets(ctx context.Context) (service *session.Service, names []tunnel.SecretName, err error) {
	if service, err = in.service(ctx); err == nil {
		names, err = service.Secrets(ctx)
	}
	return service, names, err
}

func (in *invocation) secretList() *cobra.Command {
	return in.command("secret-list", "list", 0, 0, func(ctx context.Context, _ []string) error {
		_, names, err := in.secrets(ctx)
		if err != nil {
			return err
		}
		return terminal.Listing(in.out, "secret", names, func(name tunnel.SecretName) []string { return []string{string(name)} })
	})
}

func (in *invocation) secretForget() *cobra.Command {
	var all bool
	cmd := in.command("secret-forget", "forget (NAME… | --all)", 0, unlimited, func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return misuse("names-or-all")
		}
		service, saved, err := in.secrets(ctx)
		if err != nil {
			return err
		}
		for _, name := range args {
			if !slices.Contains(saved, tunnel.SecretName(name)) {
				return problem("no-such-secret", "Name", name)
			}
		}
		forgotten := []tunnel.SecretName{}
		for _, name := range saved {
			if !all && !slices.Contains(args, string(name)) {
				continue
			}
			if err := service.ForgetSecret(ctx, name); err != nil {
				return err
			}
			forgotten = append(forgotten, name)
			in.out.Say("secret.forgotten", "Name", string(name))
		}
		if len(saved) == 0 {
			in.out.Say("secret.none")
		}
		return terminal.Result(in.out, forgotten, "")
	})
	cmd.Flags().BoolVar(&all, "all", false, format.Message("flag.all-secrets"))
	return cmd
}
