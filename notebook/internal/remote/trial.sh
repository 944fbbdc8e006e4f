# Tries what a job does before its app starts, as far as the login node can. It runs none of the user's
# lines and changes nothing. It follows places.sh, storage.sh and the job's conda.sh.
# shellcheck disable=SC2154,SC2034

# site_module ARGUMENTS... is module, in the English that its messages are read in.
site_module() {
  shopt -u nullglob
  LMOD_OVERRIDE_LANG=en LMOD_COLORIZE=no LMOD_PAGER=none MODULES_COLOR=never module "$@" 2>&1 </dev/null
  local code=$?
  shopt -s nullglob
  return "$code"
}

# try_modules NAME... stops at the first that fails, and then sets module_failed.
try_modules() {
  local module_name
  for module_name; do
    part module
    site_module load "$module_name" || module_failed=1
    [[ -z ${module_failed-} ]] || return 0
    part loaded
  done
}

list_modules() {
  part visible
  site_module -t avail | head -c 1000000
  part active "${LOADEDMODULES-}"
  part all
  [[ -z ${LMOD_CMD-} ]] || site_module -t spider | head -c 2000000
  return 0
}

# spider MODULE
spider() {
  part spider
  site_module spider "$1" | head -c 65536
  return 0
}

# is_shared FOLDER succeeds if compute nodes are sure to see the same folder.
is_shared() {
  local real base
  real=$(readlink -f "$1")
  for base in "$HOME" "${SCRATCH-}"; do
    [[ -d $base && $real/ == "$(readlink -f "$base")"/* ]] && return
  done
  # A node with no disk has its own root on the network.
  [[ $(stat -Lc %d "$1") != "$(stat -c %d /)" && $(stat -fc %T "$1") =~ ^(nfs|lustre|gpfs|ceph|fhgfs|beegfs|panfs|wekafs) ]]
}

# try_place KIND PATH [MARK...] tells whether that folder is there, with one of these files in it.
try_place() {
  local state=missing above file
  nbf_path "$2"
  above=$nbf_resolved_path
  # The job may have a variable that is not set here.
  [[ -e $above || $above != *\$* ]] || return 0
  while [[ ! -e ${above:-/} && ! -L $above ]]; do above=${above%/*}; done
  part place "$1"
  if [[ $above == "$nbf_resolved_path" && -d $above && -x $above ]]; then
    (($# == 2)) && state=there
    for file in "${@:3}"; do [[ ! -e $above/$file ]] || state=there; done
    part room "$(df -Pk "$above" 2>/dev/null | awk 'NR == 2 && $2 > 0 { print $4 }')"
  elif [[ ! -d ${above:=/} || ! -x $above ]]; then
    state=closed
  else
    [[ ! -w $above ]] || part writable
    file=${nbf_resolved_path%/}
    [[ ! ${file%/*}/ -ef $above ]] || part beside "$(cd "$above" && printf '%s\n' */ | head -n 500)"
  fi
  part state "$state"
  # A link that leads nowhere may lead to a node's own disk.
  [[ ! -e $above ]] || ! is_shared "$above" || part shared
}

# try_environment VENV CONDA sets user_env to its folder, or sets env_unknown.
try_environment() {
  local said tool
  env_unknown=1
  if [[ -n $1 || $2 == */* ]]; then
    try_place environment "$1$2" conda-meta ${1:+bin/activate}
  elif [[ -n ${module_failed-} ]]; then
    return 0
  elif said=$(nbf_conda_named "$2") && nbf_conda_named "$2"; then
    part place environment && part state there && part shared
  elif [[ $said == *'no conda environment'* ]]; then
    # These only print what would activate it.
    for tool in 'conda shell.posix activate' {,micro}'mamba shell activate --shell bash'; do
      nbf_conda_program "${tool%% *}" || continue
      # shellcheck disable=SC2086
      said=$("$nbf_resolved_path" ${tool#* } "$2" 2>&1 </dev/null) && return
      [[ $said == *EnvironmentNameNotFound* || $said == *'prefix does not exist'* ]] || return 0
    done
    part place environment && part state missing && part shared
    return
  else
    return 0
  fi
  user_env=$nbf_resolved_path
  # Its activation is not run, and could change where pip looks.
  [[ ! -x $user_env/bin/python ]] || grep -qsE 'PIP_|PYTHONPATH|_(proxy|PROXY)' "$user_env"/{bin/activate,conda-meta/state} \
    "$user_env"/etc/conda/{activate,env_vars}.d/* || env_unknown=''
}

try_conda() { nbf_conda_builder || part no-conda; }

# try_app PROGRAM
try_app() { [[ -n ${env_unknown-} || -n ${user_env-} && -x $user_env/bin/$1 ]] || type -P "$1" >/dev/null || part no-app; }

try_python() {
  local python=${user_env:+$user_env/bin/python}
  [[ -z ${env_unknown-} ]] || return 0
  [[ -n $python ]] || python=$(type -P python3 || type -P python) || return 0
  part python
  "$python" -ISc 'import sys; sys.stdout.write("%d.%d" % sys.version_info[:2])' 2>/dev/null
  return 0
}

# try_packages PROGRAM QUESTION SHARED_ENV
try_packages() {
  local python=${user_env:+$user_env/bin/python}
  [[ -z ${module_failed-}${env_unknown-} ]] || return 0
  # Someone else has built that, from wherever they could.
  [[ -z $3 ]] || { nbf_path "$3" && [[ -O $nbf_resolved_path || ! -e $nbf_resolved_path && $nbf_resolved_path != *\$* ]]; } || return 0
  [[ -n $python ]] || python=$(type -P python3 || type -P python) || return 0
  all_places
  part packages
  (cd / && NBFERRY_QUESTION=$2 "$python" -B - "${all_places[@]}" <<<"$1" 2>/dev/null)
  return 0
}
