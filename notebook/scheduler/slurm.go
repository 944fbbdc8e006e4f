package scheduler

import (
	"context"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// slurm is also an Allocator and an Estimator.
type slurm struct{}

// Slurm comes first, as some of its sites also have a bsub that only translates.
var slurmKind = Kind{Name: "slurm", Unused: []string{"cards"}, New: func(Options) Scheduler { return slurm{} }, detect: "has squeue"}

// Exported settings of these commands change what they print or which jobs they
// pick. Those of salloc and sbatch, such as an account, are wishes and stay.
const slurmPlain = `unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}" "${!SCONTROL_@}"; export SLURM_TIME_FORMAT=%s` + "\n"

func (slurm) Query(ctx context.Context, sh Shell, names []string) (map[string]Status, error) {
	out, err := slurmRun(ctx, sh, `squeue --user="$UID" --all --states=all --name=`+
		shellescape.Quote(strings.Join(names, ","))+" --format="+shellescape.Quote(squeueFormat))
	if err != nil {
		return nil, err
	}
	return readSqueue(out)
}

func (slurm) Cancel(ctx context.Context, sh Shell, name string) error {
	_, err := slurmRun(ctx, sh, `scancel --user="$UID" --name=`+shellescape.Quote(name))
	return err
}

func (slurm) Version(ctx context.Context, sh Shell) (string, error) {
	out, err := slurmRun(ctx, sh, `squeue --user="$UID" >/dev/null && squeue --version`)
	return strings.TrimSpace(out.Stdout), err
}

func (slurm) Empty(ctx context.Context, sh Shell, id string) (bool, error) {
	out, err := slurmRun(ctx, sh, "squeue --steps --all --jobs="+shellescape.Quote(id)+" --format=%i")
	if err != nil {
		return false, err
	}
	rows, err := rowsUnder("STEPID", out)
	for _, step := range rows {
		// The extern step is Slurm's own, and lasts as long as the allocation.
		if !strings.HasSuffix(strings.ToLower(step), ".extern") {
			return false, nil
		}
	}
	return err == nil, err
}

func slurmRun(ctx context.Context, sh Shell, command string) (Output, error) {
	return slurmScript(ctx, sh, patience+command)
}

func slurmScript(ctx context.Context, sh Shell, script string) (Output, error) {
	return run(ctx, sh, slurmPlain+script)
}
