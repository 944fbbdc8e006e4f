# shellcheck shell=bash
# The wrapper's steps from a bare shell to a Python that has Jupyter. Each ends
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
    # Old Environment Modules report a failure only in words.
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
      # shellcheck source=/dev/null
      source "$nbf_resolved_path/bin/activate"
    fi || nbf_fail activate "$nbf_venv"
  elif [[ -n $nbf_conda ]]; then
    nbf_step activate "$nbf_conda"
    nbf_conda_activate "$nbf_conda" || nbf_fail activate "$nbf_conda"
  fi
}

# nbf_find_jupyter sets nbf_python, the Python that the user would get, and
