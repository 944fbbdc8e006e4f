# Finds, measures and clears away what nbferry keeps, in every place that has held it. It follows folders.sh and the job's clearing.sh.
# shellcheck disable=SC2154

# all_places sets all_places to the .nbferry folders.
all_places() {
  all_places=("$HOME/.nbferry")
  [[ ! -f $HOME/.nbferry/places ]] || mapfile -t -O 1 -n 100 all_places <"$HOME/.nbferry/places"
}

# remove_session FOLDER
remove_session() {
  local real=$1
  if [[ -L $1 ]]; then
    real=$(readlink "$1")
    [[ $real == */sessions/"${1##*/}" ]] || real=''
  fi
  [[ -z $real ]] || nbf_remove_session "$real" || return
  rm -f "$1"
}

# discover SECONDS SPARED prints the sessions that are not closed, and removes those closed that long ago whose ids are not in the list.
discover() {
  local dir closed
  for dir in "$root"/*; do
    closed=''
    [[ -f $dir/closed ]] && IFS= read -r -N 20 closed <"$dir/closed"
    if [[ ! -d $dir ]]; then
      # The site has purged the folder that this link led to, unless that whole file system is away.
      [[ -L $dir && -d $(dirname "$(readlink "$dir")") ]] && rm -f "$dir"
    elif [[ ! $closed =~ ^[1-9][0-9]*$ ]]; then
      [[ -f $dir/session.json ]] && part manifest && head -c 1048576 "$dir/session.json"
    elif ((now - closed > $1)) && [[ " ${2-} " != *" ${dir##*/} "* ]]; then
      remove_session "$dir"
    fi
  done
  moved
}

# moved prints each nbferry-files that has gained something in the last week.
moved() {
  local place
  all_places
  for place in "${all_places[@]}"; do
    nbf_visible_folder "$place/"
    [[ -d $nbf_resolved_path && -n $(find "$nbf_resolved_path/" -mindepth 1 -maxdepth 1 -cmin -10080 -print -quit) ]] || continue
    part moved "$nbf_resolved_path"
  done
  return 0
}

# clear_ended removes the folders of all the sessions that are over. On a full disk, closed can be made but not filled.
clear_ended() {
  local dir
  for dir in "$root"/*; do
    [[ ! -e $dir/closed ]] || remove_session "$dir"
  done
  return 0
}

pip_cache=${PIP_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pip}

# clear_pip_cache needs no pip, which a login node may lack. The folder may be one that the user keeps other things in,
# so it takes only files that have pip's names for them: hashes, under folders named by the hash.
clear_pip_cache() {
  local folder
  [[ -O $pip_cache ]] || return 0
  for folder in http http-v2 wheels; do
    (cd -- "$pip_cache" && find "$folder" -regextype posix-extended \
      \( -type f -regex "$folder(/[0-9a-f]{1,2}){3,5}/[0-9a-f]{50,56}(\\.body|/[^/]+)?" -o -type d -empty -regex "$folder(/[0-9a-f]+)*" \) -delete) 2>/dev/null
  done
  return 0
}

# measure KIND PATH... prints the KiB and the files under these, by the blocks that they take, as a quota counts.
measure() {
  local path paths=()
  for path in "${@:2}"; do [[ ! -e $path ]] || paths+=("$path"); done
  ((${#paths[@]} > 0)) || return 0
  part "$1"
  find -H "${paths[@]}" -printf '%k\n' 2>/dev/null | awk '{ kib += $1 } END { printf "%.0f %d", kib, NR }'
}

space() {
  local place path over live rest
  all_places
  for place in "${all_places[@]}"; do
    [[ -d $place ]] || continue
    over=() live=() rest=()
    for path in "$place"/sessions/*; do
      if [[ -L $path ]]; then :; elif [[ -e $path/closed ]]; then over+=("$path"); else live+=("$path"); fi
    done
    for path in "$place"/*; do
      case ${path##*/} in sessions | envs | home) ;; *) rest+=("$path") ;; esac
    done
    part place "$place"
    measure environments "$place"/envs/*
    measure ended-sessions "${over[@]}"
    measure live-sessions "${live[@]}"
    measure homes "$place"/home/*
    measure records "${rest[@]}"
    nbf_visible_folder "$place/"
    measure moved "$nbf_resolved_path"/*
  done
  for place in "${all_places[@]}"; do
    for path in "$place"/envs/*/share[d]; do
      [[ -d $path && -O $path ]] || continue
      part place "$(readlink "$path")"
      measure shared-environment "$path"
    done
  done
  if [[ -d $HOME/.nbferry && -O $pip_cache ]]; then
    part place "$pip_cache"
    measure pip-cache "$pip_cache"/*
  fi
  return 0
}
