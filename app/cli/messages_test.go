package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/i18n"
)

func TestEveryMessageIsInTheCatalogue(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	inner, _ := filepath.Glob("internal/*/*.go")
	var source []byte
	for _, file := range append(files, inner...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		source = append(source, text...)
	}
	for pattern, id := range map[string]string{
		`\b(?:Say|Message|Table|Remarks)\("([\w.-]+)"[,)]`:  "cli.$1",
		`\b(?:isOneOf|warnOfBusyKernels)\(\w+, "([\w.-]+)"`: "cli.$1",
		`\bconfirm\(.*, "([\w.-]+)"\);`:                     "cli.$1",
		`\bmisuse\("([\w-]+)"`:                              "cli.usage.$1",
		`\bListing\(in.out, "(\w+)"`:                        "cli.$1.header",
		`(?:\bp|NewP)roblem\("([\w-]+)"`:                    "problem.$1.hint",
	} {
		call := regexp.MustCompile(pattern)
		calls := call.FindAllString(string(source), -1)
		if len(calls) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, text := range calls {
			if id := call.ReplaceAllString(text, id); !i18n.Has(i18n.ID(id)) {
				t.Errorf("%s is missing", id)
			}
		}
	}
}

func TestEveryCommandAndFlagHasHelpAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	check := func(name, help string) {
		if strings.HasPrefix(help, "cli.") || !regexp.MustCompile(regexp.QuoteMeta(name)+`[^\w-]`).Match(manual) {
			t.Errorf("%s is not in the manual, or has no help: %q", name, help)
		}
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		check(cmd.CommandPath(), cmd.Long)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { check("--"+f.Name, f.Usage) })
		for _, sub := range cmd.Commands() {
			if !sub.Hidden && cmd.Name() != "completion" {
				visit(sub)
			}
		}
	}
	visit((&invocation{Process: Process{Stdout: io.Discard}, out: &terminal.Output{}}).root())
}
