# Looking through the user's own folders. It follows places.sh. A name may hold any byte but / and NUL, so NUL ends each.
# shellcheck disable=SC2154

# browse PATH SECONDS BYTES tells what is there, and prints a folder's entries until either limit.
browse() {
  nbf_path "$1"
  part home "$HOME"
  part path "$nbf_resolved_path"
  if [[ -d $nbf_resolved_path && -r $nbf_resolved_path && -x $nbf_resolved_path ]]; then
    part folder
    timeout "$2" find "$nbf_resolved_path/" -mindepth 1 -maxdepth 1 -printf '%Y%y%s %Ts %f\0' 2>/dev/null | head -c "$3"
    ((PIPESTATUS[0] < 124)) || part cut
  elif [[ -f $nbf_resolved_path && -r $nbf_resolved_path ]]; then
    part file
  elif [[ -e $nbf_resolved_path ]]; then
    part unreadable
  fi
}

# find_notebooks FOLDER SECONDS FOLDERS DEPTH prints notebooks and jobs' output files, from the nearest folders first, until any limit.
# It follows no link, stats no other file, and gives up on a folder of very many, as a data set has.
find_notebooks() {
  local LC_ALL=C folders=('') next=0 folder slashes record below notebooks
  nbf_path "$1"
  part home "$HOME"
  part path "$nbf_resolved_path"
  [[ -d $nbf_resolved_path ]] || return 0
  part folder
  for ((SECONDS = 0; next < ${#folders[@]} && next < $3 && SECONDS < $2; next++)); do
    folder=${folders[next]} below=() notebooks=()
    slashes=${folder//[^\/]/}
    while IFS= read -r -d '' record; do
      case $record in
        'd conda-meta' | 'e ') [[ -z $folder ]] || continue 2 ;;
        'd node_modules' | 'd site-packages' | 'd __pycache__' | 'd nbferry-files') ;;
        d\ *) below+=("$folder${record:2}/") ;;
        f\ *) notebooks+=("${record%%/*}$folder${record#*/}") ;;
      esac
    done < <(timeout "$2" find "$nbf_resolved_path/$folder" -mindepth 1 -maxdepth 1 -name '.*' -o -type d -printf 'd %f\0' -o -name pyvenv.cfg -printf 'e \0' -o \
      -name '*.ipynb' -xtype f -printf 'f %Ts /%f\0' -o -name '*-[0-9]*.out' -printf 'f 0 /%f\0' -o -printf '\0\0\0\0' 2>/dev/null | head -c 20000 | tr -s '\0')
    ((${#notebooks[@]} == 0)) || printf '%s\0' "${notebooks[@]}"
    ((${#slashes} >= $4)) || folders+=("${below[@]:0:50}")
  done
}
