# Runs the script $1 in a step beside a job's work. $2 is the job's folder, from home. The caller sets job, node
# and pty. It follows variables.sh.
# shellcheck disable=SC2154,SC2016

# nbf_unset_step_variables and nbf_fit_shell_to_scheduler run on the node.
# shellcheck disable=SC2317
nbf_unset_step_variables() { unset "${!SLURM_@}" "${!SRUN_@}"; }

# shellcheck disable=SC2317
nbf_fit_shell_to_scheduler() {
  # Before 22.05, an srun that does not overlap would wait for this very step.
  [[ -z ${SLURM_JOB_ID-} || $(srun --version 2>/dev/null) != *\ 2[01].* ]] || export SLURM_OVERLAP=1
  if [[ -n $nbf_step_gpus && -n ${SLURM_JOB_GPUS-} && $nbf_step_gpus != "$SLURM_JOB_GPUS" ]]; then
    echo "nbferry: Slurm gave this shell only GPU $nbf_step_gpus of the job's $SLURM_JOB_GPUS; open it again when no srun is running in the job" >&2
  fi
}
script=$(declare -f nbf_unset_step_variables nbf_fit_shell_to_scheduler)$'\nnbf_step_gpus=${SLURM_STEP_GPUS-}\n'$1

# Exported settings of srun could send the streams elsewhere, or ask for more than the job has.
nbf_slurm_names shape settings
unset "${nbf_names[@]}"
# Before 22.05 only --mem=0 shares the job's memory.
step=(srun "--jobid=$job" "--nodelist=$node" --nodes=1 --ntasks=1 --ntasks-per-node=1 --mem=0 --mpi=none --export=ALL)

# Up to 26.05.2, an overlapping step gets the GPUs beside the job's idle cores first, and then counts those again in the
# place of the others. So while it is made, another step keeps all the cores from being idle. That step gives up if
# the work has any in use, and only with --overcommit does Slurm note its cores.
# The status names the GPUs only once the work has begun.
if ! grep -qsx 'gpus=[^,]*' "$HOME/$2/status"; then
  hold='sleep 10 & trap "kill $!; exit 0" URG; echo $$; wait'
  read -r -t 10 holder < <("${step[@]}" --gres=none --overcommit --immediate --job-name=nbferry-hold bash -c "$hold" </dev/null 2>/dev/null)
  [[ ! $holder =~ ^[0-9]+$ ]] || script="kill -URG $holder 2>/dev/null"$'\n'$script
fi
# As a variable, older versions ignore this.
SLURM_OVERLAP=1 exec "${step[@]}" --job-name=nbferry-shell ${pty:+"$pty"} bash -c "$script"
