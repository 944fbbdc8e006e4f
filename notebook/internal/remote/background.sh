# Slow work that must not hold up the one shell. It follows folders.sh.
# shellcheck disable=SC2154

# start_background SECONDS SCRIPT starts a script in a process group of its own, and prints the folder
# for its output. The group ends once that folder is removed, or after that time.
start_background() {
  local dir
  dir=$(mktemp -d "${TMPDIR:-/tmp}/nbferry.XXXXXX" 2>/dev/null || mktemp -d "$HOME/.nbferry.XXXXXX") || return
  set -m
  (
    set +m
    trap '' HUP
    {
      (shopt -u nullglob && umask "$users_umask" && eval "$2") >"$dir/out" 2>"$dir/err"
      echo "$?" >"$dir/exit"
    } &
    for ((SECONDS = 0; SECONDS < $1; )); do
      [[ -d $dir ]] || break
      sleep 1
    done
    rm -rf "$dir"
    kill -KILL -- "-$BASHPID"
  ) </dev/null >/dev/null 2>&1 &
  disown
  set +m
  part folder "$dir"
  collect "$dir" 10
}

# collect FOLDER HUNDREDTHS waits that long at most for the script's end, and then prints what it printed.
collect() {
  local tries=$(($2 * 2))
  [[ -d $1 ]] || { echo "it did not finish in time" >&2 && return 1; }
  while [[ ! -s $1/exit ]] && ((tries-- > 0)); do sleep 0.005; done
  [[ -s $1/exit ]] || return 0
  print_file exit "$1/exit"
  print_tail err "$1/err"
  part out
  head -c 4000000 "$1/out"
  rm -rf "$1"
}

# abandon FOLDER
abandon() { rm -rf "$1"; }
