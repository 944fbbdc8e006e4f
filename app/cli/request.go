package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/settings"
)

// slurmLetters are salloc's own short options, so that a line from a site's manual can be pasted.
var slurmLetters = map[string]string{
	"account": "A", "partition": "p", "qos": "q", "time": "t", "nodes": "N", "ntasks": "n",
	"cpus-per-task": "c", "gpus": "G", "constraint": "C",
}

// requestFlags holds the text given for each settings.Field, by its name.
type requestFlags map[string]string

// A fieldFlag is the pflag.Value of one field.
type fieldFlag struct {
	field settings.Field
	given requestFlags
}

func (f fieldFlag) String() string { return f.given[f.field.Name] }

func (f fieldFlag) Type() string {
	if f.field.Kind == settings.Bool {
		return "bool"
	}
	return "string"
}

func (f fieldFlag) Set(text string) error {
	if earlier, again := f.given[f.field.Name]; again && (f.field.Kind == settings.List || f.field.Multiline) {
		text = earlier + "\n" + text
	}
	f.given[f.field.Name] = text
	return nil
}

func addRequestFlags(cmd *cobra.Command) requestFlags {
	given := requestFlags{}
	cmd.Flags().SortFlags = false
	for _, field := range settings.Fields {
		flag := cmd.Flags().VarPF(fieldFlag{field, given}, field.Name, slurmLetters[field.Name], say("request."+field.Name))
		if field.Kind == settings.Bool {
			flag.NoOptDefVal, flag.DefValue = "true", "false"
		}
		_ = cmd.RegisterFlagCompletionFunc(field.Name, cobra.FixedCompletions(field.Choices, cobra.ShellCompDirectiveNoFileComp))
	}
	return given
}

// over returns r with each flag in the place of what r had, and of its rival.
func (given requestFlags) over(r settings.Request) (settings.Request, error) {
	for _, field := range settings.Fields {
		text, ok := given[field.Name]
		if !ok {
			continue
		}
		if err := field.Set(&r, text); err != nil {
			return r, usageError{fmt.Errorf("--%s: %w", field.Name, err)}
		}
		if rival, ok := settings.FieldNamed(field.Rival); ok && text != "" && given[rival.Name] == "" {
			_ = rival.Set(&r, "")
		}
	}
	if err := r.Check(); err != nil {
		return r, usageError{err}
	}
	return r, nil
}

// hoursAsMinutes matches 3 and 3:00, which are three minutes, and 12:00.
var hoursAsMinutes = regexp.MustCompile(`^0?([1-9]|1[0-2]|24)(?::(\d\d))?$`)

// doubts names what is valid, but seldom what the user meant.
func (given requestFlags) doubts() []string {
	var doubts []string
	for _, name := range []string{"mem", "mem-per-cpu"} {
		if text := given[name]; text != "" && text != "0" && len(text) < 3 && strings.Trim(text, "0123456789") == "" {
			doubts = append(doubts, say("doubt.megabytes", "Flag", name, "Number", text))
		}
	}
	if m := hoursAsMinutes.FindStringSubmatch(given["time"]); m != nil {
		doubts = append(doubts, say("doubt.minutes", "Text", m[0], "Number", m[1], "Hours", m[1]+"h"+strings.TrimPrefix(m[2], "00")))
	}
	home, _ := os.UserHomeDir()
	for _, name := range []string{"dir", "venv", "conda"} {
		if rest, err := filepath.Rel(home, given[name]); len(home) > 1 && err == nil && filepath.IsLocal(rest) {
			doubts = append(doubts, say("doubt.local-home", "Flag", name, "Path", given[name], "Rest", filepath.ToSlash(rest)))
		}
	}
	return doubts
}

// spellRequest gives the flags that would make r.
func spellRequest(r settings.Request) string {
	var flags []string
	for _, field := range settings.Fields {
		switch text := field.Get(r); {
		case text == "":
		case field.Kind == settings.Bool:
			flags = append(flags, "--"+field.Name)
		default:
			for item := range strings.SplitSeq(text, "\n") {
				flags = append(flags, "--"+field.Name+"="+shellescape.Quote(item))
			}
		}
	}
	return strings.Join(flags, " ")
}
