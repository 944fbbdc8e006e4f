package scheduler

import (
	"context"
	"fmt"
	"maps"
	"strings"
)

// A Finding is what a host has.
type Finding struct {
	// Name is that of its Kind. It is empty where there are only signs of a scheduler: one
	// whose commands are not on PATH, or one that is none of Kinds.
	Name string
	// Options are those that the host tells.
	Options  Options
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
	found := Finding{Options: Options{}}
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
