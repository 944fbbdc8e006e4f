# Where things are kept on a cluster whose home will not do. It follows folders.sh and the job's paths.sh.
# shellcheck disable=SC2154,SC2034

# scratch prints the user's scratch folder.
scratch() {
  local place
  for place in "${SCRATCH-}" "$HOME/scratch" "/scratch/$USER"; do
    [[ -d $place && -w $place ]] || continue
    place=$(cd -P "$place" && pwd)
    [[ $place == "$(cd -P && pwd)"/* ]] || { echo "$place" && return; }
  done
  return 1
}

# places STATE SUBMIT_FROM ON_SCRATCH. Each place that has held state is noted in home, to be listed later.
places() {
  if [[ -n $1 ]]; then
    nbf_path "$1"
    [[ -d $nbf_resolved_path ]] || { echo "the folder for nbferry's files does not exist: $1" >&2 && return 1; }
    state=${nbf_resolved_path%/}/.nbferry
  elif [[ -n $3 ]]; then
    submit_from=$(scratch) || { echo "nbferry: there is no scratch folder" >&2 && return 1; }
    state=$submit_from/.nbferry
  fi
  # The token must not rest in a home that cannot keep it private.
  if ! make_private "$HOME/.nbferry" 2>/dev/null && [[ -z ${state-} && -d $HOME/.nbferry ]] && nbf_resolved_path=$(scratch); then
    state=$nbf_resolved_path/.nbferry
  fi
  [[ ! ${state-} -ef $HOME/.nbferry && ${state-} != "$HOME/.nbferry" ]] || state=''
  if [[ -n ${state-} ]] && ! grep -qsxF "$state" "$HOME/.nbferry/places"; then
    mkdir -p "$HOME/.nbferry" && echo "$state" >>"$HOME/.nbferry/places" || return
  fi
  [[ -n $2 ]] || return 0
  nbf_path "$2"
  submit_from=$nbf_resolved_path
  [[ -d $submit_from ]] || { echo "the folder to submit from does not exist: $2" >&2 && return 1; }
}

# from_submit_folder SCRIPT
from_submit_folder() {
  part output
  (cd "${submit_from:-$HOME}" && eval "$1")
}

# read_file FILE FOLDER prints a file of the user's, or a byte more than any that is read. A path
# with a variable that only the job may have is left to the job.
read_file() {
  nbf_path "$2"
  nbf_path "$1" "$nbf_resolved_path"
  if [[ -f $nbf_resolved_path && -r $nbf_resolved_path ]]; then
    part text
    # Nearly all of a uv.lock is the links and hashes of its wheels, which are not used.
    if [[ $1 == *uv.lock ]]; then sed -r 's/^( +|sdist = )\{ url = .*//' "$nbf_resolved_path"; else cat "$nbf_resolved_path"; fi | head -c 1048577 | base64
  elif [[ $nbf_resolved_path == *\$* ]]; then
    part unknown
  fi
}

# read_course_file FILE SOURCE KEY. The source is a folder or that very file, and is empty for a repository.
read_course_file() {
  nbf_path "${2:-${state:-$HOME/.nbferry}/handouts/$3/current}"
  [[ ! -f $nbf_resolved_path || ${nbf_resolved_path##*/} != "$1" ]] || nbf_resolved_path=${nbf_resolved_path%/*}/
  read_file "$1" "$nbf_resolved_path"
}
