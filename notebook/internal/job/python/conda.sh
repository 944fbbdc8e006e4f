# Activates a conda environment with conda, mamba or micromamba, or without any of them.
# shellcheck disable=SC2154,SC2034

# nbf_conda_program NAME sets nbf_resolved_path to that program. `conda init` and its like set it up for interactive shells only.
nbf_conda_program() {
  for nbf_resolved_path in "${CONDA_EXE-}" "${MAMBA_EXE-}" "$(type -P "$1")" \
    "$HOME"/{{miniforge3,mambaforge,miniconda3,anaconda3,.local}/bin,bin}/"$1"; do
    [[ ${nbf_resolved_path##*/} == "$1" && -x $nbf_resolved_path ]] && return
  done
  return 1
}

# nbf_conda_builder sets nbf_resolved_path to a program that builds environments. micromamba does not read the site's own .condarc.
nbf_conda_builder() { nbf_conda_program mamba || nbf_conda_program conda || nbf_conda_program micromamba; }

# nbf_conda_named NAME sets nbf_resolved_path to the one environment of that name, in the places that these programs keep them.
nbf_conda_named() {
  local place places=() found=() other
  IFS=: read -ra places <<<"${CONDA_ENVS_PATH-}:${CONDA_ENVS_DIRS-}"
  # The items under envs_dirs, with ~ and variables as a request's folder may have them.
  while IFS= read -r place; do
    nbf_path "$place" && places+=("$nbf_resolved_path")
  done < <(sed -sn '/^envs_dirs:/,/^[a-z]/s/^ *- *["'\'']\?\([^"'\''#]*[^"'\''# \r]\).*/\1/p' "$HOME"/.{conda,mamba}rc 2>/dev/null)
  for place in "${MAMBA_ROOT_PREFIX-}" "$HOME"/{.conda,miniforge3,mambaforge,miniconda3,anaconda3,micromamba,.local/share/mamba,.mamba}; do
    if [[ $1 == base && -d $place/conda-meta ]]; then found+=("$place"); fi
    places+=("${place:+$place/envs}")
  done
  for place in "${places[@]}"; do [[ -z $place || ! -d $place/$1/conda-meta ]] || found+=("$place/$1"); done
  if ((${#found[@]} == 0)) && [[ -r $HOME/.conda/environments.txt ]]; then
    while IFS= read -r place; do
      [[ ${place##*/} != "$1" || ! -d $place/conda-meta ]] || found+=("$place")
    done <"$HOME/.conda/environments.txt"
  fi
  ((${#found[@]} > 0)) || { echo "nbferry: no conda environment is named $1; give its folder, or load conda's module" && return 1; }
  nbf_resolved_path=${found[0]}
  for other in "${found[@]}"; do
    [[ $other -ef $nbf_resolved_path ]] || { echo "nbferry: both $nbf_resolved_path and $other are named $1; give the folder of one" && return 1; }
  done
}

# nbf_conda_enter FOLDER does what those programs do to activate an environment.
nbf_conda_enter() {
  local nbf_script nbf_pair
  [[ -d $1/conda-meta ]] || { echo "nbferry: $1 is not a conda environment" && return 1; }
  nbf_conda_leave
  export PATH=$1/bin:$PATH CONDA_PREFIX=$1 CONDA_DEFAULT_ENV=${1##*/} CONDA_SHLVL=1
  # What its packages and `conda env config vars` have set.
  while IFS= read -r -d '' nbf_pair; do export "${nbf_pair?}"; done < <("$(type -P "$1/bin/python" || type -P python3)" -I -c 'import glob, json, sys
found = [json.load(open(p)) for p in sorted(glob.glob(glob.escape(sys.argv[1]) + "/etc/conda/env_vars.d/*"))]
found += [json.load(open(p)).get("env_vars", {}) for p in glob.glob(glob.escape(sys.argv[1]) + "/conda-meta/state")]
sys.stdout.write("".join("%s=%s\0" % pair for names in found for pair in names.items() if pair[1] != "***unset***"))' "$1" 2>/dev/null)
  for nbf_script in "$1"/etc/conda/activate.d/*.sh; do
    [[ ! -f $nbf_script ]] || source "$nbf_script"
  done
  return 0
}

nbf_conda_leave() {
  local nbf_script
  [[ -n ${CONDA_PREFIX-} ]] || return 0
  for nbf_script in "$CONDA_PREFIX"/etc/conda/deactivate.d/*.sh; do
    [[ ! -f $nbf_script ]] || source "$nbf_script"
  done
  PATH=:$PATH: && PATH=${PATH//":$CONDA_PREFIX/bin:"/:} && PATH=${PATH#:} && PATH=${PATH%:}
  unset CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_SHLVL
}

# nbf_conda_activate NAME_OR_PATH [FROM]. A program that is there knows best where its environments are.
nbf_conda_activate() {
  local nbf_wanted=${1:-base} nbf_tool nbf_hook nbf_lines
  if [[ $nbf_wanted == */* ]]; then
    nbf_path "$nbf_wanted" "${2-}"
    nbf_wanted=${nbf_resolved_path%/}
    [[ -d $nbf_wanted/conda-meta ]] || { echo "nbferry: $nbf_wanted is not a conda environment" && return 1; }
  fi
  for nbf_tool in conda mamba micromamba; do
    nbf_conda_program "$nbf_tool" || continue
    nbf_hook=(shell activate --shell bash)
    [[ $nbf_tool != conda ]] || nbf_hook=(shell.posix activate)
    nbf_lines=$("$nbf_resolved_path" "${nbf_hook[@]}" "$nbf_wanted" 2>/dev/null) || continue
    eval "$nbf_lines"
    [[ ! -d ${CONDA_PREFIX-}/conda-meta ]] || return 0
  done
  nbf_resolved_path=$nbf_wanted
  [[ $nbf_wanted == */* ]] || nbf_conda_named "$nbf_wanted" || return
  nbf_conda_enter "$nbf_resolved_path"
}

# nbf_conda_command PROGRAM ARGUMENTS... is that program, as it is in a terminal.
nbf_conda_command() {
  case ${2-} in
    activate) if (($# > 2)); then nbf_conda_activate "${!#}" "$PWD"; else nbf_conda_activate base; fi ;;
    deactivate) nbf_conda_leave ;;
    # With no such program, a hook has nothing to add.
    *) if nbf_conda_program "$1"; then "$nbf_resolved_path" "${@:2}"; elif [[ ${2-} != shell* ]]; then command "$@"; fi ;;
  esac
}

# nbf_define_conda lets set-up lines activate an environment in any of the usual ways.
nbf_define_conda() {
  local name lines asks='(command -v|which|type|hash)( -.)? +'
  lines=$(<"$nbf_job/setup.sh")
  for name in conda mamba micromamba; do
    # Lines that ask whether the program is there must get the true answer.
    [[ $lines =~ $name\ +(de)?activate && ! $lines =~ $asks$name ]] || continue
    declare -F "$name" >/dev/null || eval "$name() { nbf_conda_command $name \"\$@\"; }"
  done
  # For `source activate NAME`, which looks along PATH.
  if [[ $lines =~ (source|\.)\ +activate ]] && mkdir "$nbf_scratch/conda"; then
    # shellcheck disable=SC2016
    echo 'nbf_conda_activate "${1-}" "$PWD"' >"$nbf_scratch/conda/activate"
    PATH=$PATH:$nbf_scratch/conda
  fi
}
