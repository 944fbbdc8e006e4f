package kinds

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"nbferry/notebook/scheduler"
)

// A Detection is the scheduler that a host has.
type Detection struct {
	// Name is that of its Kind. It is empty where there are only traces of a scheduler: one
	// whose commands are not on PATH, or one that is none of All.
	Name string
	// Options are those read from the scheduler's configuration files.
	Options  scheduler.Options
	HostName string
}

// exitOnTraces keeps a login node from passing for a plain server, where a notebook would be in everyone's way.
// It also knows schedulers that nbferry does not support.
func exitOnTraces() string {
	traces := `/etc/pbs.conf "${SGE_ROOT-}"`
	for _, kind := range All() {
		traces += " " + kind.Traces
	}
	return "for trace in " + traces + `; do [[ -e $trace ]] && exit; done
for program in qsub condor_submit oarsub pjsub llsubmit; do has "$program" && exit; done
`
}

// Detect asks no scheduler's server, so it is quick even where that is down.
func Detect(ctx context.Context, sh scheduler.Shell) (Detection, error) {
	script := `has() { [[ -x $(type -P "$1") ]] || declare -F "$1" >/dev/null; }` + "\n" + `echo "host=$HOSTNAME"` + "\n"
	for _, kind := range All() {
		if kind.Local {
			script += exitOnTraces()
		}
		script += fmt.Sprintf("(\n%s\n) && echo kind=%s && exit\n", kind.Detect, kind.Name)
	}
	out, err := sh(ctx, script)
	found := Detection{Options: scheduler.Options{}}
	for line := range strings.FieldsSeq(out.Stdout) {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "kind":
			if _, known := Named(value); known {
				found.Name = value
			}
		case "host":
			found.HostName = value
		default:
			options, _ := ParseOptions(line)
			maps.Copy(found.Options, options)
		}
	}
	return found, err
}
