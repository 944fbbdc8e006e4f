package notebook

import (
	"cmp"
	_ "embed"
	"fmt"
	"strconv"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/scheduler"
)

//go:embed shell.sh
var shellScript string

// A ShellRequest is what to run with the environment of a job's work. The zero value is a bash that reads its input.
type ShellRequest struct {
	// Dir is where it begins, if the job has reported that.
	Dir        string
	OnTerminal bool
	// Line is a command for bash. SFTP asks for that server in its place, which only an agent.Command that is ForSSH can run.
	Line string
	SFTP bool
	// InContainer is that of the agent.Command.
	InContainer bool
}

// ShellCommand is what a job's agent runs for the request.
func ShellCommand(j Job, kind scheduler.Kind, r ShellRequest) ([]string, error) {
	if !sessionID.MatchString(j.Session) {
		return nil, fmt.Errorf("%q is not a session id", j.Session)
	}
	variables := assign("session", j.Session) + assign("number", strconv.Itoa(j.Number)) + assign("dir", r.Dir) + assign("terminal", flag(r.OnTerminal)) +
		assign("sftp", flag(r.SFTP)) + assign("wrapper", cmp.Or(when(r.InContainer, "inside.sh"), "wrapper.sh"))
	var prefixes []string
	if kind.Dialect != nil {
		prefixes = kind.Dialect.VariablePrefixes
	}
	return []string{"bash", "--norc", "-c", fmt.Sprintf("%snbf_prefixes=(%s)\n%s", variables, shellescape.QuoteCommand(prefixes), unixLines(shellScript)), "bash", r.Line}, nil
}
