# shellcheck shell=bash
# Runs the script $1 in a step beside a job's work. $2 is the job's folder, from home. The caller sets job, node
# and pty. It follows variables.sh.
# shellcheck disable=SC2154,SC2016

# Exported settings of srun could send the streams elsewhere, or ask for more than the job has.
nbf_slurm_names shape settings
unset "${nbf_names[@]}"
# Before 22.05 only --mem=0 shares the job's memory.
step=(srun "--jobid=$job" "--nodelist=$node" --nodes=1 --ntasks=1 --ntasks-per-node=1 --mem=0 --mpi=none --export=ALL)

# Up to 26.05.2, an overlapping step gets the GPUs beside the job's idle cores first, and then counts those again in the
# place of the others. So while it is made, another step keeps all the cores from being idle. That step gives up if
# the work has any in use, and only with --overcommit does Slurm note its cores.
# The status names the GPUs only once the work has begun.
script=$1
if ! grep -qsx 'gpus=[^,]*' "$HOME/$2/status"; then
  hold='sleep 10 & trap "kill $!; exit 0" URG; echo $$; wait'
  read -r -t 10 holder < <("${step[@]}" --gres=none --overcommit --immediate --job-name=nbferry-hold bash -c "$hold" </dev/null 2>/dev/null)
  [[ ! $holder =~ ^[0-9]+$ ]] || script="kill -URG $holder 2>/dev/null"$'\n'$1
fi
# As a variable, older versions ignore this.
SLURM_OVERLAP=1 exec "${step[@]}" --job-name=nbferry-shell ${pty:+"$pty"} bash -c "$script"
