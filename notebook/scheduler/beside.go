package scheduler

import "al.essio.dev/pkg/shellescape"

// A Sharer is a Scheduler that can run a small program beside the work of a running job.
type Sharer interface {
	// Beside is the start of a shell command for the login node. The words that follow run on that
	// node of the job, take nothing from the work, and have the command's input and output.
	Beside(id, node string) string
}

// Beside implements Sharer. The user's own settings for srun could label, redirect or multiply the step.
func (slurm) Beside(id, node string) string {
	return `env $(compgen -e | sed -nE '/^SLURM_(CONF|CONF_SERVER|JWT)$/d; s/^(SLURM|SRUN)_/-u &/p') SLURM_OVERLAP=1 ` +
		"srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --gres=none --immediate=20 --chdir=/ --export=ALL " +
		shellescape.QuoteCommand([]string{"--job-name=nbferry-port", "--jobid=" + id, "--nodelist=" + node})
}
