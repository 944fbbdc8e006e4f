package notebook

import (
	_ "embed"
	"fmt"
	"strconv"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/scheduler"
)

//go:embed shell.sh
var shellScript string

// ShellCommand is what a job's agent runs to give a bash with the environment of the job's work.
// dir is where it begins, if the job has reported that.
func ShellCommand(j Job, kind scheduler.Kind, dir string, onTerminal bool) ([]string, error) {
	if !sessionID.MatchString(j.Session) {
		return nil, fmt.Errorf("%q is not a session id", j.Session)
	}
	variables := assign("session", j.Session) + assign("number", strconv.Itoa(j.Number)) + assign("dir", dir) + assign("terminal", flag(onTerminal))
	var prefixes []string
	if kind.Dialect != nil {
		prefixes = kind.Dialect.VariablePrefixes
	}
	return []string{"bash", "-c", fmt.Sprintf("%snbf_prefixes=(%s)\n%s", variables, shellescape.QuoteCommand(prefixes), unixLines(shellScript))}, nil
}
