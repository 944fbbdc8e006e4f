# The wrapper's steps from a bare shell to a Python that has the app. Each ends
# the job through nbf_fail if it cannot be done.
# shellcheck disable=SC2154,SC2034

nbf_load_modules() {
  local nbf_name nbf_code
  for nbf_name in "${nbf_modules[@]}"; do
    nbf_step module "$nbf_name"
    echo "nbferry: module load $nbf_name"
    module load "$nbf_name" >|"$nbf_scratch/module.log" 2>&1
    nbf_code=$?
    cat "$nbf_scratch/module.log"
    # Old Environment Modules report a failure only in their output.
    if ((nbf_code != 0)) || grep -q ':ERROR:' "$nbf_scratch/module.log"; then
      ((nbf_code > 128)) || nbf_choices=$(nbf_versions "${nbf_name%/*}")
      (exit "$nbf_code")
      nbf_fail module "$nbf_name"
    fi
  done
}

# nbf_versions NAME prints the modules of that name on one line.
nbf_versions() {
  local word
  module -t avail "$1" 2>&1 | while IFS=' (' read -r word _; do
    [[ ${word,,} != "${1,,}"/?* || $word == */ ]] || printf '%s ' "$word"
  done
}

nbf_activate() {
  if [[ -n $nbf_venv ]]; then
    nbf_step activate "$nbf_venv"
    nbf_path "$nbf_venv"
    if [[ -d $nbf_resolved_path/conda-meta && ! -f $nbf_resolved_path/bin/activate ]]; then
      nbf_conda_activate "$nbf_resolved_path"
    else
      source "$nbf_resolved_path/bin/activate"
    fi || nbf_fail activate "$nbf_venv"
  elif [[ -n $nbf_conda ]]; then
    nbf_step activate "$nbf_conda"
    nbf_conda_activate "$nbf_conda" || nbf_fail activate "$nbf_conda"
  elif [[ -n $nbf_conda_file ]]; then
    nbf_build_conda
    nbf_conda_enter "$nbf_resolved_path" || nbf_fail conda "$nbf_environment_file"
  fi
}

# nbf_build_conda sets nbf_resolved_path to the environment of the request's conda file. What was built before needs no conda.
nbf_build_conda() {
  local program='' shared='' python
  nbf_step environment
  ! nbf_conda_builder || program=$nbf_resolved_path
  [[ -z $nbf_shared_env ]] || { nbf_path "$nbf_shared_env" && shared=$nbf_resolved_path; }
  for python in "$(type -P python3)" "${program%/*}"/{,../bin/}python ''; do
    [[ -x $python ]] && "$python" -ISc 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null && break
  done
  [[ -n $python ]] || nbf_fail python
  # Jobs with no internet could not build it afresh.
  local fresh=$nbf_fresh
  [[ -z $nbf_downloads ]] || fresh=''
  printf %s "$nbf_conda_file" | "$python" -B "$nbf_job/conda_builds.py" --job-id="${nbf_job_id-}" --node="${nbf_node-}" \
    --scratch="$nbf_scratch" --profile="${nbf_profile-}" --fresh="$fresh" --image="${nbf_image-}" --gpus="$nbf_wants_gpus" \
    --shared="$shared" --only-shared="${nbf_only_shared-}" --name="$nbf_environment_file" --program="$program" ||
    nbf_fail conda "$nbf_environment_file"
  source "$nbf_scratch/prepared.sh"
}

# nbf_find_app sets nbf_python, the Python that the user would get, and
# nbf_server_python, one that has the app's package, if there is any.
nbf_find_app() {
  local program line candidates options=(-B)
  # A class's app is the same for all, whatever some have in ~/.local.
  [[ -z $nbf_shared_env ]] || options+=(-s)
  nbf_python=$(type -P python3 || type -P python)
  nbf_server_python=''
  candidates=("$nbf_python")
  # A site's app may come with a Python of its own, but it must not stand in for the user's environment.
  if [[ -z $nbf_user_env ]]; then
    for program in $(type -P "${nbf_app_scripts[@]}"); do
      IFS= read -r line <"$program"
      [[ $line =~ ^#!\ *(/[^ ]*python[^ /]*) ]] && candidates+=("${BASH_REMATCH[1]}")
    done
  fi
  for program in "${candidates[@]}"; do
    if [[ -x $program ]] && "$program" "${options[@]}" "$nbf_job/front_end.py" "$nbf_app_modules" 2>/dev/null; then
      nbf_server_python=$program
      return
    fi
  done
  "$nbf_python" -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null || nbf_fail python
}

# nbf_active_env prints the environment that is active, to tell whether set-up lines chose one.
nbf_active_env() { echo "${VIRTUAL_ENV-}:${CONDA_PREFIX-}"; }

# nbf_run_environments WITHOUT_APP [OPTION] runs environments.py for the request.
nbf_run_environments() {
  local requirements='' shared='' imports='' IFS=' '
  if [[ -n $nbf_imports ]]; then
    nbf_path "$nbf_imports" "$PWD"
    imports=$nbf_resolved_path
  fi
  if [[ -n $nbf_requirements ]]; then
    nbf_path "$nbf_requirements" "${nbf_dir:+$PWD}"
    requirements=$nbf_resolved_path
  fi
  if [[ -n $nbf_shared_env ]]; then
    nbf_path "$nbf_shared_env"
    shared=$nbf_resolved_path
  fi
  printf '%s\n' "${nbf_packages[@]}" | "$nbf_python" -B "$nbf_job/environments.py" --job-id="$nbf_job_id" --node="$nbf_node" \
    --scratch="$nbf_scratch" --profile="$nbf_profile" --additions="$nbf_additions" \
    --app-package="${nbf_app_modules%%.*}" --kernel-package="$nbf_kernel_package" --server="$nbf_server_python" --requirements="$requirements" \
    --own="$nbf_user_env" --fresh="$nbf_fresh" --offline="$nbf_offline" --downloads="$nbf_downloads" --image="${nbf_image-}" \
    --modules="${nbf_modules[*]}" --shared="$shared" --shared-request="$nbf_shared_request" \
    --file="$nbf_environment_file" --conda="${nbf_conda_file:+1}" --imports="$imports" --pythons="$nbf_pythons" \
    --without-app="$1" "${@:2}"
}

# nbf_prepare [WITHOUT_APP [OPTION]] has environments.py find or build all that is missing, and sources what that writes.
nbf_prepare() {
  nbf_step environment
  [[ -z $nbf_environment_file ]] || echo "nbferry: the packages are those of $nbf_environment_file"
  nbf_run_environments "${1-}" "${@:2}" || nbf_fail virtualenv
  source "$nbf_scratch/prepared.sh"
}

# nbf_make_socket_folder makes the private folder for the sockets of the app and its kernels, whose paths must be short.
# It fails if there is no place. /tmp comes first, as a kernel that runs in a container of its own sees it too.
nbf_make_socket_folder() {
  local PATH=$nbf_original_path place
  for place in /tmp /dev/shm "$nbf_scratch"; do
    nbf_sockets=$(mktemp -d "$place/nbferry.XXXXXX" 2>/dev/null) && export NBFERRY_SOCKETS=$nbf_sockets && return
  done
}
