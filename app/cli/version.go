package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"nbferry/app/internal/settings"
)

type build struct {
	Version string `json:"version"`
	System  string `json:"system"`
}

func thisBuild() build {
	return build{Version: settings.Product().Version, System: runtime.GOOS + "/" + runtime.GOARCH}
}

func (b build) String() string { return settings.Product().Name + " " + b.Version + " " + b.System }

func (in *invocation) version() *cobra.Command {
	return in.command("version", "version", 0, 0, func(context.Context, []string) error {
		return result(in.out, thisBuild(), thisBuild().String())
	})
}
