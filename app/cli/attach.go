package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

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
