// Package kinds lists the schedulers that nbferry supports, and detects which one a host has. No other package imports theirs.
package kinds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/lsf"
	"nbferry/notebook/scheduler/plain"
	"nbferry/notebook/scheduler/slurm"
	"nbferry/notebook/wording"
)

// All returns them in the order in which they are looked for. The first is the default.
func All() []scheduler.Kind {
	return []scheduler.Kind{
		slurm.Kind(), // first, as some of its sites also have other schedulers' commands, which only translate
		lsf.Kind(),
		plain.Kind(), // last, as it is found anywhere
	}
}

// Named finds one of All. The empty name is the first's.
func Named(name string) (scheduler.Kind, bool) {
	all := All()
	i := slices.IndexFunc(all, func(k scheduler.Kind) bool { return k.Name == name || name == "" })
	return all[max(i, 0)], i >= 0
}

// BatchVariables is bash that defines nbf_export_batch_variables, from those of All.
func BatchVariables() string {
	script := "nbf_export_batch_variables() {\n"
	for _, kind := range All() {
		script += kind.BatchVariables + "\n"
	}
	return script + "}\n"
}

// ParseOptions reads NAME=VALUE words, whatever their case, for any of All.
func ParseOptions(text string) (scheduler.Options, error) {
	known := map[string][]string{}
	for _, kind := range All() {
		for _, option := range kind.Options {
			known[option.Name] = option.Choices
		}
	}
	options := scheduler.Options{}
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		name, value, _ := strings.Cut(word, "=")
		if known[name] == nil {
			return nil, wording.Errorf("%.40q is not a scheduler option; they are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if !slices.Contains(known[name], value) {
			return nil, wording.Errorf("the scheduler option %s is one of %s", name, strings.Join(known[name], ", "))
		}
		options[name] = value
	}
	return options, nil
}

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
const exitOnTraces = `for trace in /etc/pbs.conf "${SGE_ROOT-}" %s; do [[ -e $trace ]] && exit; done
for program in qsub condor_submit oarsub pjsub llsubmit; do has "$program" && exit; done
`

// Detect asks no scheduler's server, so it is quick even where that is down.
func Detect(ctx context.Context, sh scheduler.Shell) (Detection, error) {
	script := `has() { [[ -x $(type -P "$1") ]] || declare -F "$1" >/dev/null; }` + "\n" + `echo "host=$HOSTNAME"` + "\n"
	var traces []string
	for _, kind := range All() {
		traces = append(traces, kind.Traces)
		if kind.Local {
			script += fmt.Sprintf(exitOnTraces, strings.Join(traces, " "))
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
