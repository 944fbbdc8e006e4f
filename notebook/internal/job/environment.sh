# shellcheck shell=bash
# The wrapper's steps from a bare shell to a Python that has Jupyter. Each ends
# the job through nbf_fail if it cannot be done.
# shellcheck disable=SC2154

# nbf_path TEXT sets nbf_found to the path that TEXT means. ~ and $NAME are
# filled in, unless a file has that very name; nothing is ever run.
nbf_path() {
  # shellcheck disable=SC2016
  local rest=$1 name variable='^([^$]*)\$(\{([A-Za-z_][A-Za-z0-9_]*)\}|([A-Za-z_][A-Za-z0-9_]*))(.*)$'
  [[ $rest == \~ || $rest == \~/* ]] && rest=./${rest:2}
  nbf_found=''
  if ! (cd && [[ -e $rest ]]); then
    while [[ $rest =~ $variable ]]; do
      name=${BASH_REMATCH[3]}${BASH_REMATCH[4]}
      # An unset variable stays as it was typed, so that $NONE/x never means /x.
      nbf_found+=${BASH_REMATCH[1]}${!name:-\$${BASH_REMATCH[2]}}
      rest=${BASH_REMATCH[5]}
    done
  fi
  nbf_found+=$rest
  [[ $nbf_found == /* ]] || nbf_found=$HOME/$nbf_found
}

nbf_load_modules() {
  local nbf_name nbf_code
  for nbf_name in "${nbf_modules[@]}"; do
    nbf_step module "$nbf_name"
    echo "nbferry: module load $nbf_name"
    module load "$nbf_name" >|"$nbf_scratch/module.log" 2>&1
    nbf_code=$?
    cat "$nbf_scratch/module.log"
    # Old Environment Modules report a failure only in words.
    { ((nbf_code == 0)) && ! grep -q ':ERROR:' "$nbf_scratch/module.log"; } || nbf_fail module "$nbf_name"
  done
}

nbf_activate() {
  local nbf_conda_program
  if [[ -n $nbf_venv ]]; then
    nbf_step activate "$nbf_venv"
    nbf_path "$nbf_venv"
    # shellcheck source=/dev/null
    source "$nbf_found/bin/activate" || nbf_fail activate "$nbf_venv"
  elif [[ -n $nbf_conda ]]; then
    nbf_step activate "$nbf_conda"
    # `conda init` sets conda up for interactive shells only.
    for nbf_conda_program in "${CONDA_EXE-}" "$(type -P conda)" "$HOME"/{miniforge3,miniconda3,anaconda3}/bin/conda; do
      [[ -x $nbf_conda_program ]] && break
    done
    [[ -x $nbf_conda_program ]] || echo "nbferry: conda was not found; load its module, or set it up in the set-up lines"
    [[ -x $nbf_conda_program ]] || nbf_fail activate "$nbf_conda"
    nbf_found=$nbf_conda
    [[ $nbf_conda == */* ]] && nbf_path "$nbf_conda"
    { eval "$("$nbf_conda_program" shell.bash hook)" && conda activate "$nbf_found"; } || nbf_fail activate "$nbf_conda"
  fi
}

# nbf_find_jupyter sets nbf_python, the Python that the user would get, and
# nbf_server_python, one that has the wanted Jupyter, if there is any.
nbf_find_jupyter() {
  local program line candidates
  nbf_python=$(type -P python3 || type -P python)
  nbf_server_python=''
  candidates=("$nbf_python")
  # A site's Jupyter may come with a Python of its own, but it must not stand in for the user's environment.
  if [[ -z $nbf_venv$nbf_conda ]]; then
    for program in $(type -P jupyter-lab jupyter-notebook); do
      IFS= read -r line <"$program"
      [[ $line =~ ^#!\ *(/[^ ]*python[^ /]*) ]] && candidates+=("${BASH_REMATCH[1]}")
    done
  fi
  for program in "${candidates[@]}"; do
    if [[ -x $program ]] && "$program" -B "$nbf_job/launcher.py" find "$nbf_interface" 2>/dev/null; then
      nbf_server_python=$program
      return
    fi
  done
  "$nbf_python" -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null || nbf_fail python
}

# nbf_has_wheelhouse succeeds where pip is set to look in a folder of the site's.
nbf_has_wheelhouse() {
  local place
  for place in $(python -m pip config list 2>/dev/null | sed -n "s/^[^=]*find-links=//p" | sed "s/\\\\n/ /g; s/'//g"); do
    [[ -d ${place#file://} ]] && return
  done
  return 1
}

nbf_build_environment() {
  local env=$nbf_scratch/env wanted=("${nbf_packages[@]}") options=(--disable-pip-version-check --retries 1)
  nbf_step virtualenv
  echo "nbferry: making a virtualenv in $env"
  { type -P virtualenv >/dev/null && virtualenv --no-download --python "$nbf_python" "$env"; } ||
    "$nbf_python" -m venv --clear "$env" || nbf_fail virtualenv

  # What the user chose stays in view underneath, and is never installed into.
  if [[ -n $nbf_venv$nbf_conda$nbf_server_python ]]; then
    "$nbf_python" -B "$nbf_job/launcher.py" underlay \
      >|"$("$env/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/nbferry-base.pth"
    # Or else activating one virtualenv takes the other's programs off PATH.
    unset _OLD_VIRTUAL_PATH
  fi
  # shellcheck source=/dev/null
  source "$env/bin/activate" || nbf_fail virtualenv
  nbf_python=$env/bin/python

  if [[ -n $nbf_server_python ]]; then
    wanted+=(ipykernel)
  else
    nbf_server_python=$nbf_python
    if [[ $nbf_interface == notebook ]]; then wanted+=(notebook); else wanted+=(jupyterlab); fi
  fi
  nbf_has_wheelhouse && options+=(--no-index)
  nbf_step install "${wanted[*]}"
  echo "nbferry: pip install ${options[*]} ${wanted[*]}"
  PIP_USER=false python -m pip install "${options[@]}" -- "${wanted[@]}" || nbf_fail install "${wanted[*]}"
}

# nbf_offer_kernel makes the chosen or built environment the default kernel,
# ahead of any "python3" that the user or the site has registered.
nbf_offer_kernel() {
  [[ -n $nbf_venv$nbf_conda || $nbf_python == "$nbf_scratch"/* ]] || return 0
  "$nbf_python" -B "$nbf_job/launcher.py" kernel "$nbf_scratch/jupyter" || nbf_fail disk
  export JUPYTER_PATH=$nbf_scratch/jupyter${JUPYTER_PATH:+:$JUPYTER_PATH}
}
