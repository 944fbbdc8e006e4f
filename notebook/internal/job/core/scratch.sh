# What becomes of the job's scratch folders at its end. It follows clearing.sh and paths.sh.
# shellcheck disable=SC2154

# nbf_report_files LINE FOLDER [NOTE] says where files of the user's are: in the session's alerts and in the job's output.
nbf_report_files() {
  echo "${3:-files-kept}=$2" >>"$nbf_job/notes"
  echo "$1"
  [[ ! -e $nbf_own/followed ]] || echo "$1" >>"$nbf_err"
}

nbf_report_moved() { nbf_report_files "nbferry: files of yours were in the job's temporary folder, and are now in $1" "$1"; }

# nbf_copy_whole FOLDER NEW leaves all of a build's remains in a folder that has just been made, or else removes that.
nbf_copy_whole() {
  cp -RP --preserve=timestamps "$1/." "$2" || { rm -rf "$2"; return 1; }
  rm -rf "$1" "$2/origin.json"
  return 0
}

# nbf_rescue_to BUILD PLACE copies it into nbferry-files there.
nbf_rescue_to() {
  local session=${nbf_job%/*} count=1
  local first=${2%/}/nbferry-files/session-${session##*/}
  local to=$first
  while [[ -e $to || -L $to ]]; do to=$first-$((++count)); done
  if (umask 077 && mkdir -p "${to%/*}" && mkdir "$to") && nbf_copy_whole "$1" "$to"; then
    nbf_report_moved "$to"
    return 0
  fi
  rmdir "${to%/*}"
  return 1
} 2>/dev/null

# nbf_rescue BUILD takes what is left of a fresh environment off the node, to the first place with room.
nbf_rescue() {
  local place places temporary=${nbf_tmpdir:-${nbf_scratch%/*}}
  if [[ -n ${nbf_inside-} ]]; then
    # The wrapper outside takes it from the job's folder, or from its own scratch folder where it can see that.
    place=$(mktemp -d "$nbf_own/scratch.XXXXXX") && nbf_copy_whole "$1" "$place" && return 0
    [[ $nbf_scratch != */nbferry.??????/tmp.?????????? ]] || return 1
  else
    nbf_rescue_to "$1" "${nbf_job%/.nbferry/*}" && return 0
  fi
  nbf_path "${nbf_dir:-${nbf_default_dir-}}"
  places=("$nbf_resolved_path")
  # In a container, these could be folders that end with it.
  [[ -n ${nbf_inside-} ]] || places+=("${SCRATCH-}" "$HOME/scratch" "${USER:+/scratch/$USER}")
  for place in "${places[@]}"; do
    [[ -d $place && $place/ != "$temporary"/* ]] && nbf_rescue_to "$1" "$place" && return 0
  done
  nbf_report_files "nbferry: there was no room to keep the files that you changed in the environment. They are in $1 on $nbf_node until the cluster erases them" \
    "$nbf_node:$1" files-not-kept
  return 1
}

# nbf_end_scratch. On the node's own disk it is temporary, as $SLURM_TMPDIR is anywhere, but for what is the user's
# in a fresh environment.
nbf_end_scratch() {
  local path left='' session=${nbf_job%/*}
  [[ -z ${nbf_sockets-} ]] || rm -rf "$nbf_sockets"
  if [[ -n $nbf_scratch && $nbf_scratch != "$nbf_own"/* ]]; then
    for path in "$nbf_scratch"/{,tmp.??????????/}{built,added}.??????????; do
      [[ -d $path && ! -L $path && ! -L ${path%/*} && ! -L $nbf_scratch ]] || continue
      nbf_clear_build "$path"
      ! nbf_holds_files "$path" origin.json || nbf_rescue "$path" || left=1
    done
    [[ -n $left ]] || rm -rf "$nbf_scratch"
  fi
  [[ -z ${nbf_inside-} ]] || return 0
  # What cannot be moved from the job's folder is safe there until the next clean-up.
  for path in "$nbf_own"/scratch.??????; do
    nbf_clear_scratch "$path"
    [[ -d $path ]] && nbf_move_out "$path" "session-${session##*/}" && [[ -n $nbf_moved ]] && nbf_report_moved "$nbf_moved"
  done
  return 0
}

# nbf_report_container_home reports files that were saved under ~ in a container. They are never removed.
nbf_report_container_home() {
  local home=${nbf_job%/*/*/*}/home/container
  [[ -z ${nbf_inside-} && -f $nbf_own/cleanup.sh && -d $home ]] || return 0
  [[ -z $(find "$home" -mindepth 1 -name '.*' -prune -o -type f -newer "$nbf_own/cleanup.sh" -print -quit) ]] ||
    nbf_report_files "nbferry: what the job saved in the container's home folder is in $home" "$home"
}
