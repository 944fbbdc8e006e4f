package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nbferry/notebook/wording"
)

// A Kind is one scheduler, or the lack of one, as settings and detection know it.
type Kind struct {
	// Name is the value of a cluster's scheduler setting.
	Name string
	// Options are the ways in which its sites differ.
	Options []Option
	// Unused names the parts of a request that mean nothing to it, by Slurm's spelling.
	Unused []string
	// Local is set where jobs run on the host that was signed in to, for as long as they like.
	Local bool
	// New takes a value for any of Options.
	New func(options map[string]string) Scheduler

	// detect is bash that succeeds where the scheduler is. It may print OPTION=VALUE lines.
	detect string
}

// An Option is a setting of one Kind. The first of its Choices holds where nothing says otherwise.
type Option struct {
	Name    string
	Choices []string
}

// Kinds returns them in the order in which they are looked for. The last is the one with no scheduler.
func Kinds() []Kind { return []Kind{slurmKind, lsfKind, plainKind} }

// KindNamed finds one of Kinds. The empty name is the first's.
func KindNamed(name string) (Kind, bool) {
	i := slices.IndexFunc(Kinds(), func(k Kind) bool { return k.Name == name || name == "" })
	return Kinds()[max(i, 0)], i >= 0
}

// ParseOptions reads NAME=VALUE words, whatever their case, for any of Kinds.
func ParseOptions(text string) (map[string]string, error) {
	known := map[string][]string{}
	for _, kind := range Kinds() {
		for _, option := range kind.Options {
			known[option.Name] = option.Choices
		}
	}
	options := map[string]string{}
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

// A Finding is what a host has.
type Finding struct {
	// Name is that of its Kind. It is empty where there are only signs of a scheduler: one
	// whose commands are not on PATH, or one that is none of Kinds.
	Name string
	// Options are those that the host tells.
	Options  map[string]string
	HostName string
}

// signs keep a login node from passing for a plain server, where a notebook would be in everyone's way.
const signs = `for sign in /etc/slurm{,-llnl}/slurm.conf /usr/local/etc/slurm.conf /run/slurm/conf /opt/slurm /cm/shared/apps/slurm \
  /etc/{lsf,pbs}.conf /etc/profile.d/*{slurm,lsf}* ${MODULEPATH//://slurm }/slurm ${MODULEPATH//://lsf }/lsf \
  "${SLURM_CONF-}" "${LSF_ENVDIR-}" "${SGE_ROOT-}"; do [[ -e $sign ]] && exit; done
for program in qsub condor_submit oarsub pjsub llsubmit; do has "$program" && exit; done
`

// Detect asks no scheduler's server, so it is quick even where that is down.
func Detect(ctx context.Context, sh Shell) (Finding, error) {
	script := `has() { [[ -x $(type -P "$1") ]] || declare -F "$1" >/dev/null; }` + "\n" + `echo "host=$HOSTNAME"` + "\n"
	for _, kind := range Kinds() {
		if kind.Local {
			script += signs
		}
		script += fmt.Sprintf("(\n%s\n) && echo kind=%s && exit\n", kind.detect, kind.Name)
	}
	out, err := sh(ctx, script)
	found := Finding{Options: map[string]string{}}
	for line := range strings.FieldsSeq(out.Stdout) {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "kind":
			if _, known := KindNamed(value); known {
				found.Name = value
			}
		case "host":
			found.HostName = value
		default:
			told, _ := ParseOptions(line)
			maps.Copy(found.Options, told)
		}
	}
	return found, err
}
