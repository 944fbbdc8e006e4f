package cli

import "github.com/spf13/cobra"

func (in *invocation) usageCommands() []*cobra.Command { return nil }
