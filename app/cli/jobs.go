package cli

import "github.com/spf13/cobra"

func (in *invocation) jobCommands() []*cobra.Command { return nil }
