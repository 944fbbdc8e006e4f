package slurm

import (
	_ "embed"

	"al.essio.dev/pkg/shellescape"
)

//go:embed shell.sh
var shellScript string

// Join makes a step that shares all that the job has on the node.
func (slurm) Join(id, node string, terminal bool) string {
	var pty string
	if terminal {
		pty = "--pty"
	}
	return "job=" + shellescape.Quote(id) + " node=" + shellescape.Quote(node) + " pty=" + pty + "\n" + variablesScript + shellScript
}

// StepCommand implements StepRunner. The user's own settings for srun could label, redirect or multiply the step.
func (slurm) StepCommand(id, node string) string {
	return `env $(compgen -e | sed -nE '/^SLURM_(CONF|CONF_SERVER|JWT)$/d; s/^(SLURM|SRUN)_/-u &/p') SLURM_OVERLAP=1 ` +
		"srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --gres=none --immediate=20 --chdir=/ --export=ALL " +
		shellescape.QuoteCommand([]string{"--job-name=nbferry-port", "--jobid=" + id, "--nodelist=" + node})
}
