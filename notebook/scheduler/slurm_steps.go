package scheduler

import "al.essio.dev/pkg/shellescape"

// Join makes a step that shares all that the job has on the node. Before 22.05 only --mem=0 shares its memory too.
// Exported settings of srun could send the streams elsewhere, or ask for more than the job has.
func (slurm) Join(id, node string, terminal bool) string {
	args := []string{"--jobid=" + id, "--nodelist=" + node}
	if terminal {
		args = append(args, "--pty")
	}
	return `unset ` + slurmShape + ` SLURM_{LABELIO,STD{IN,OUT,ERR}MODE,MEM_PER_{CPU,GPU,NODE},GRES,EXACT,EXCLUSIVE,TIMELIMIT} "${!SLURM_GPUS@}"
SLURM_OVERLAP=1 exec srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --mem=0 --export=ALL --job-name=nbferry-shell ` +
		shellescape.QuoteCommand(args) + ` bash -c "$1"`
}

// Beside implements Sharer. The user's own settings for srun could label, redirect or multiply the step.
func (slurm) Beside(id, node string) string {
	return `env $(compgen -e | sed -nE '/^SLURM_(CONF|CONF_SERVER|JWT)$/d; s/^(SLURM|SRUN)_/-u &/p') SLURM_OVERLAP=1 ` +
		"srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --gres=none --immediate=20 --chdir=/ --export=ALL " +
		shellescape.QuoteCommand([]string{"--job-name=nbferry-port", "--jobid=" + id, "--nodelist=" + node})
}
