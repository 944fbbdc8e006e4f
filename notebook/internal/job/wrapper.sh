#!/bin/bash
# The job: claims its folder ($1), prepares the environment, runs the supervisor,
# and gives the allocation back however that ends.
#
# The user's set-up lines run in this shell, so every name here begins with nbf_.
# Those that are never assigned come from request.sh.
# shellcheck disable=SC2154

readonly nbf_job=$1

# `module` is a function that only a login shell defines, and not every site passes it on.
if [[ ${2-} != again ]] && ! declare -F module >/dev/null; then
  # The scheduler takes this shell's end for the job's, so it outlasts a signal.
  trap : TERM HUP INT
  bash -l "$nbf_job/wrapper.sh" "$nbf_job" again </dev/null
  nbf_code=$?
  [[ -d $nbf_job/claim ]] || ((nbf_code > 128)) && exit "$nbf_code"
  # A start-up file left early, as with "exec zsh". The site's own profile is enough.
  exec bash --norc -c '. /etc/profile; . "$0" "$@"' "$nbf_job/wrapper.sh" "$nbf_job" again </dev/null
fi
set +euC
# Set-up lines may leave PATH with nothing useful on it.
readonly nbf_tools=$PATH

# NFS may not show a new file until its folder is listed.
for ((nbf_try = 0; nbf_try < 90; nbf_try++)); do
  [[ -e $nbf_job/request.sh ]] && break
  ls "${nbf_job%/*}" "$nbf_job" >/dev/null 2>&1
  sleep 1
done
# shellcheck source=/dev/null
source "$nbf_job/request.sh" || exit
for nbf_file in paths node environment; do
  # shellcheck source=/dev/null
  source "$nbf_job/$nbf_file.sh" || exit
done

# nbf_status KEY=VALUE... replaces the status file in one step.
nbf_status() {
  local PATH=$nbf_tools
  printf '%s\n' version=1 "job=$nbf_job_id" "node=$nbf_node" "beat=$(date +%s)" "$@" >|"$nbf_job/status.new" &&
    mv -f "$nbf_job/status.new" "$nbf_job/status"
}

# nbf_step STEP [SUBJECT]
nbf_step() {
  nbf_doing=$1 nbf_subject=${2-}
  nbf_status "step=$1" "subject=$nbf_subject"
}

# nbf_fail ENDING [SUBJECT] follows the command that failed.
nbf_fail() {
  # The scheduler's signal can reach that command before it reaches this shell.
  case $? in
    137) nbf_ending=killed ;;
    143) nbf_ending=signal ;;
    *) nbf_ending=$1 ;;
  esac
  nbf_subject=${2-}
  # The user's lines may have set traps of their own.
  nbf_guard
  exit 1
}

nbf_finish() {
  set +eu
  PATH=$nbf_tools
  trap '' TERM HUP INT
  grep -qs '^ending=.' "$nbf_job/status" ||
    nbf_status "step=$nbf_doing" "subject=$nbf_subject" "choices=$nbf_choices" "ending=${nbf_ending:-$nbf_doing}"
  [[ -z $nbf_scratch ]] || rm -rf "$nbf_scratch"
  nbf_release
}

nbf_guard() {
  trap nbf_finish EXIT
  trap 'nbf_ending=signal; exit 143' TERM HUP INT
}

if ! mkdir "$nbf_job/claim" 2>/dev/null && [[ -d $nbf_job/claim ]]; then
  # Another copy is the job. Leaving now could end the allocation under it.
  while ! grep -qs '^ending=.' "$nbf_job/status" && (($(date +%s) - $(stat -c %Y "$nbf_job") < 3600)); do
    sleep 5
  done
  exit 0
fi

nbf_doing=setup nbf_subject='' nbf_choices='' nbf_ending='' nbf_scratch=''
nbf_guard
[[ -e $nbf_job/stop || -e $nbf_job/../closed ]] && nbf_fail stopped

# Output goes straight to the file, so that the job does not depend on the login node.
# Without a status file nobody could reach Jupyter, so there is no use in going on.
if ! { : >>"$nbf_job/output" && nbf_step setup; }; then
  echo "nbferry: the job cannot write to its folder" >&2
  nbf_fail disk
fi
exec >>"$nbf_job/output" 2>&1 </dev/null
echo "nbferry: job $nbf_job_id began on $nbf_node"
cat /etc/ssh/ssh_host_*_key.pub >|"$nbf_job/host-keys" 2>/dev/null

# The login node's runtime folder does not exist here, which crashes older Jupyters.
unset XDG_RUNTIME_DIR
nbf_scratch=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/nbferry.XXXXXX" 2>/dev/null ||
  mktemp -d "$nbf_job/scratch.XXXXXX") || nbf_fail disk

nbf_stand_in_for_home
nbf_load_modules
export OMP_NUM_THREADS=$nbf_cores
nbf_show_cards
nbf_own=$(nbf_own_python)
# Not in a function, where what the user's lines `declare` would be local.
if [[ -s $nbf_job/setup.sh ]]; then
  nbf_step setup
  "$BASH" -O extglob -n "$nbf_job/setup.sh" || nbf_fail setup
  # A line of the user's that fails ends the job; what fails inside a file that it sources does not.
  trap 'if [[ ${BASH_SOURCE[0]} == "$nbf_job/setup.sh" ]]; then nbf_fail setup "$LINENO"; fi' ERR
  set --
  # shellcheck source=/dev/null
  source "$nbf_job/setup.sh"
  trap - ERR
  set +euxC
  nbf_guard
fi
nbf_activate
if [[ -n $nbf_venv$nbf_conda || $nbf_own != "$(nbf_own_python)" ]]; then nbf_own=1; else nbf_own=''; fi
nbf_path "${nbf_dir:-${nbf_usual_dir-}}"
[[ -z $nbf_create_dir ]] || mkdir -p -- "$nbf_found"
cd -- "$nbf_found" || nbf_fail folder "$nbf_dir"
nbf_find_jupyter
nbf_prepare

nbf_step jupyter
"$nbf_server_python" -B "$nbf_job/supervisor.py" \
  --job-id="$nbf_job_id" --node="$nbf_node" --mark="$nbf_mark" --interface="$nbf_interface" --bind="$nbf_bind" \
  --gpus="$nbf_gpus" --idle-stop="$nbf_idle_stop" --home-filesystem="$(PATH=$nbf_tools stat -f -c %T "$HOME")" || nbf_fail jupyter
