# Whether other accounts can read a path, going by its modes. It follows folders.sh and the job's paths.sh and conda.sh.
# shellcheck disable=SC2154

# check_mode PART PATH BITS prints that part if the mode keeps other accounts out, and another if it lets only some in.
check_mode() {
  local mode group in_group outside
  read -r mode group < <(stat -Lc '%a %G' -- "$2" 2>/dev/null) || return 0
  in_group=$(((8#$mode >> 3 & $3) == $3)) outside=$(((8#$mode & $3) == $3))
  # A group that has the user's own name has no other member.
  [[ $group != "$account" ]] || in_group=$outside
  if ((in_group && outside)); then
    return 0
  elif [[ $(ls -ldL -- "$2") == ??????????+* ]]; then
    part listed "$2"
  elif ((in_group)); then
    part group "$group"
  else
    part "$1" "$2"
  fi
}

# check_way PATH checks each folder on the way to a path, as it is written and past its links.
check_way() {
  local folder
  for folder in "$1" "$(readlink -m -- "$1")"; do
    while [[ $folder == /*/* ]]; do
      folder=${folder%/*}
      check_mode closed "$folder" 1
    done
  done
}

# leave_home spells full by its real folder, if a link takes it out of the home folder, which others can seldom enter.
leave_home() {
  local real
  if [[ -d $full ]]; then real=$(readlink -m -- "$full"); else real=$(readlink -m -- "${full%/*}/")/${full##*/}; fi
  if [[ $full == */../* || $full == "$HOME"/* && $real/ != "$(readlink -m -- "$HOME")"/* ]]; then full=$real; fi
}

print_home() {
  account=$(id -un) SECONDS=0
  part home "$HOME"
}

# readers PATH FROM IS_CONDA_NAME
readers() {
  local full private made_in
  part path
  if [[ -n $3 ]]; then
    nbf_conda_named "$1" >/dev/null || return 0
  else
    nbf_path "$2"
    nbf_path "$1" "${nbf_resolved_path%/}" 2>/dev/null
  fi
  full=${nbf_resolved_path%/}
  [[ -e $full || $full != *\$* ]] || return 0
  leave_home
  part full "$full"
  [[ -e $full ]] || return 0
  part exists 1
  check_way "$full"
  [[ -d $full ]] || { check_mode private "$full" 4 && return; }
  check_mode private "$full" 5
  # An environment runs a Python that may be elsewhere, and is activated by the path that it was made under.
  made_in=$(grep -sm 1 -o "VIRTUAL_ENV=[\"']\?/[^\"']*" "$full/bin/activate")
  [[ -z $made_in ]] || check_way "/${made_in#*/}"
  [[ ! -L $full/bin/python ]] || check_way "$full/bin/python"
  ((SECONDS < 10)) || return 0
  private=$(timeout 2 find "$full/" -mindepth 1 -maxdepth 4 -name '.*' -prune -o ! -type l ! -perm /044 -print -quit 2>/dev/null)
  [[ -z $private ]] || check_mode private "$private" 4
}
