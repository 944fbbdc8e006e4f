# Looking through the user's own folders. It follows places.sh. A name may hold any byte but / and NUL, so NUL ends each.
# shellcheck disable=SC2154

# browse PATH SECONDS BYTES tells what is there, and prints a folder's entries until either limit.
browse() {
  nbf_path "$1"
  part home "$HOME"
  part path "$nbf_resolved_path"
  if [[ -d $nbf_resolved_path && -r $nbf_resolved_path && -x $nbf_resolved_path ]]; then
    part folder
    timeout "$2" find "$nbf_resolved_path/" -mindepth 1 -maxdepth 1 -printf '%Y %Ts %f\0' 2>/dev/null | head -c "$3"
    ((PIPESTATUS[0] < 124)) || part cut
  elif [[ -f $nbf_resolved_path && -r $nbf_resolved_path ]]; then
    part file
  elif [[ -e $nbf_resolved_path ]]; then
    part unreadable
  fi
}
