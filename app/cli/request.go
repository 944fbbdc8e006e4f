package cli

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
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
		// No other value is a file on this computer.
		if field.Name != "requirements" {
			_ = cmd.RegisterFlagCompletionFunc(field.Name, cobra.FixedCompletions(field.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	return given
}

// over returns r with each flag in the place of what r had, and of its rival.
func (given requestFlags) over(r notebook.Request) (notebook.Request, error) {
	change := settings.Change(maps.Clone(given))
	if typed, ok := change["requirements"]; ok {
		change["requirements"] = profileio.Locate(typed)
	}
	r, err := change.Apply(r)
	if err != nil {
		return r, usageError{err}
	}
	return r, nil
}

// withLocalFiles reads a requirements file that is on this computer.
func withLocalFiles(r notebook.Request) (notebook.Request, error) {
	read, err := profileio.WithLocalFiles(r)
	if err != nil {
		return r, session.UnreadRequirements(r.Requirements, err)
	}
	return read, nil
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

// spellRequest gives the flags that would make r, but not the whole of a requirements file.
func spellRequest(r notebook.Request) string {
	if r.RequirementsText != "" {
		r.RequirementsText = "..."
	}
	return spellChange(settings.Between(notebook.Request{}, r))
}

// spellChange gives the flags that would make a change.
func spellChange(change settings.Change) string {
	var flags []string
	for _, field := range settings.Fields {
		text, changed := change[field.Name]
		if !changed {
			continue
		}
		for item := range strings.SplitSeq(text, "\n") {
			switch {
			case text == "":
				flags = append(flags, "--"+field.Name+"=")
			case field.Kind == settings.Bool:
				flags = append(flags, "--"+field.Name)
			default:
				flags = append(flags, "--"+field.Name+"="+shellescape.Quote(item))
			}
		}
	}
	return strings.Join(flags, " ")
}
