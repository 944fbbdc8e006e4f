# What decides whether other accounts can read a path. It follows modes.sh and the job's paths.sh and conda.sh.
# shellcheck disable=SC2154

# print_way PATH prints the mode of each folder on the way to a path, as it is written and past its links.
print_way() {
  local folder
  for folder in "$1" "$(readlink -m -- "$1")"; do
    while [[ $folder == /*/* ]]; do
      folder=${folder%/*}
      print_mode step "$folder"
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
  SECONDS=0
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
  print_mode read "$full"
  print_way "$full"
  [[ -d $full ]] || return 0
  # An environment runs a Python that may be elsewhere, and is activated by the path that it was made under.
  made_in=$(grep -sm 1 -o "VIRTUAL_ENV=[\"']\?/[^\"']*" "$full/bin/activate")
  [[ -z $made_in ]] || print_way "/${made_in#*/}"
  [[ ! -L $full/bin/python ]] || print_way "$full/bin/python"
  ((SECONDS < 10)) || return 0
  private=$(timeout 2 find "$full/" -mindepth 1 -maxdepth 4 -name '.*' -prune -o ! -type l ! -perm /044 -print -quit 2>/dev/null)
  [[ -z $private ]] || print_mode read "$private"
}
