package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// otherNames are what people type for a command or a flag that they know from elsewhere.
var otherNames = map[string][]string{
	"list":   {"status", "ps", "squeue"},
	"stop":   {"kill", "end", "scancel"},
	"start":  {"launch", "salloc"},
	"renew":  {"extend"},
	"doctor": {"check"},
	"quit":   {"exit", "logout"},

	"cpus-per-task": {"cores"},
	"mem":           {"ram"},
	"time":          {"hours", "walltime"},
	"partition":     {"queue"},
	"dir":           {"chdir", "folder", "notebook-dir"},
	"identity":      {"key"},
}

// withLikelyFlag adds to an unknown flag what may have been meant.
func withLikelyFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	typed := strings.ReplaceAll(strings.ToLower(unknown.GetSpecifiedName()), "_", "-")
	var likely []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, typed) || strings.HasPrefix(typed, f.Name) || slices.Contains(otherNames[f.Name], typed) {
			likely = append(likely, "--"+f.Name)
		}
	})
	switch {
	case len(likely) > 0:
		return fmt.Errorf("%w\n%s", err, say("usage.likely-flag", "Flags", strings.Join(likely, ", ")))
	case cmd.Flags().Lookup("scheduler-arg") != nil:
		return fmt.Errorf("%w\n%s", err, say("usage.slurm-flag", "Flag", typed))
	}
	return err
}
