package cli

import "github.com/spf13/cobra"

func (in *invocation) portCommands() []*cobra.Command { return nil }
