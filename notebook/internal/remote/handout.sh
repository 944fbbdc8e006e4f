# Hands a course out before the queue, and fetches it first if it is in Git, as compute nodes often have no internet.
# It follows trial.sh and the job's handout_run.sh.
# shellcheck disable=SC2154,SC2034

# begin_handout LOCAL MODULE... The modules are loaded only for a program that the login node otherwise lacks.
begin_handout() {
  jobs_run_here=$1 request_modules=("${@:2}") origin='' source='' folder='' copy_session=''
  work=$(mktemp -d "${TMPDIR:-/tmp}/nbferry.XXXXXX" 2>/dev/null || mktemp -d "$HOME/.nbferry.XXXXXX") || return
  draft=$work
  trap 'rm -rf "$work" ${fetching:+"$fetching"}' EXIT
}

load_request_modules() {
  local name
  for name in "${request_modules[@]}" "$@"; do site_module load "$name" >/dev/null; done
  return 0
}

# resolve PATH fails for one with a variable that only the job may have.
resolve() { nbf_path "$1" && [[ -e $nbf_resolved_path || $nbf_resolved_path != *\$* ]]; }

# use_folder DIR SESSION MAY_BE_MADE leaves the copy to the job, unless that is sure to see the same folder.
use_folder() {
  local above
  resolve "$1" || return 0
  above=$nbf_resolved_path
  [[ -d $above || -z $3 ]] || return 0
  while [[ ! -e ${above:-/} && ! -L $above ]]; do above=${above%/*}; done
  [[ -n $jobs_run_here ]] || is_shared "${above:-/}" || return 0
  folder=$nbf_resolved_path copy_session=$2
}

# use_path KEY PATH
use_path() {
  origin=$1
  if resolve "$2"; then source=$nbf_resolved_path; else folder=''; fi
}

# quiet_git SECONDS ARGUMENT... asks nothing, and speaks only these protocols. A login reaches it in variables, which ps does not show.
quiet_git() {
  local options=(-c core.hooksPath=/dev/null -c core.autocrlf=false -c advice.detachedHead=false)
  local ssh=${GIT_SSH_COMMAND:-$(git config core.sshCommand)}
  # shellcheck disable=SC2016
  [[ -z $NBFERRY_GIT_USER$NBFERRY_GIT_PASSWORD ]] || options+=(-c credential.helper=
    -c "credential.$git_site.helper="'!f() { printf "username=%s\npassword=%s\n" "$NBFERRY_GIT_USER" "$NBFERRY_GIT_PASSWORD"; }; f')
  GIT_TERMINAL_PROMPT=0 GIT_ASKPASS='' GCM_INTERACTIVE=never GIT_ALLOW_PROTOCOL=https:http:ssh:git LC_ALL=C \
    GIT_SSH_COMMAND="${ssh:-ssh} -o BatchMode=yes -o ConnectTimeout=15" GIT_HTTP_LOW_SPEED_LIMIT=1000 GIT_HTTP_LOW_SPEED_TIME=20 \
    timeout --foreground "$1" git "${options[@]}" "${@:2}" </dev/null
  local code=$?
  ((code != 124)) || echo "nbferry: git had no answer in time" >&2
  return "$code"
}

# clone_tree URL BRANCH leaves the files in $fetching/tree. It fails with 99 for a course that is over the limits.
clone_tree() (
  local clone=(clone --quiet --no-checkout --template= ${2:+"--branch=$2"}) said=$work/clone
  umask "$users_umask"
  trap '' XFSZ
  ulimit -f "$((max_bytes / 1024))"
  if ! quiet_git 600 "${clone[@]}" --depth=1 -- "$1" "$fetching/tree" 2>"$said"; then
    grep -q 'File too large' "$said" && exit 99
    grep -q 'dumb http' "$said" || { cat "$said" >&2 && exit 1; }
    # A plain web server can only give the whole history.
    quiet_git 600 "${clone[@]}" -- "$1" "$fetching/tree" || exit
  fi
  cd "$fetching/tree" || exit
  git ls-tree -r -l HEAD | awk -v most="$max_bytes" -v files="$max_files" '{ sum += $4 } END { exit sum > most || NR > files }' || exit 99
  quiet_git 600 reset --quiet --hard && rm -rf .git
)

# fetch_tree FOLDER URL BRANCH has FOLDER/current lead to the newest commit's files.
fetch_tree() {
  local commit old
  type -P git >/dev/null || load_request_modules git
  type -P git >/dev/null || return 98
  quiet_git 20 ls-remote -- "$2" "${3:+refs/heads/}${3:-HEAD}" ${3:+"refs/tags/$3"} >"$work/refs" || return
  read -r commit _ <"$work/refs"
  commit=${commit%%[!0-9a-f]*}
  [[ -n $commit || -n $3 ]] || return 97
  [[ -n $commit ]] || { echo "nbferry: the repository has no branch or tag $3" >&2 && return 1; }
  if [[ ! -d $1/$commit ]]; then
    fetching=$(mktemp -d "$1/fetching.XXXXXX") && clone_tree "$2" "$3" || return
    mv -T "$fetching/tree" "$1/$commit" 2>/dev/null || [[ -d $1/$commit ]] || return
  fi
  [[ $1/current -ef $1/$commit ]] && return
  [[ -n ${fetching-} ]] || fetching=$(mktemp -d "$1/fetching.XXXXXX") || return
  ln -s "$commit" "$fetching/current" && mv -T "$fetching/current" "$1/current" || return
  # Renamed first, so that a start that still reads one sees an error, and not a course with fewer files.
  for old in "$1"/[0-9a-f][0-9a-f][0-9a-f]*; do [[ $old == "$1/$commit" ]] || mv "$old" "$fetching"; done
  return 0
}

# use_git KEY URL BRANCH SITE USER PASSWORD MAX_BYTES MAX_FILES goes on with the last fetch if this one fails.
use_git() {
  local place=${state:-$HOME/.nbferry}/handouts git_site=$4 max_bytes=$7 max_files=$8 code
  local -x NBFERRY_GIT_USER=$5 NBFERRY_GIT_PASSWORD=$6
  origin=$1 source=$place/$1/current
  unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
  { make_private "$place" && mkdir -p "$place/$1" && touch "$place/$1" && cd "$work" && fetch_tree "$place/$1" "$2" "$3"; } 2>"$work/said"
  code=$?
  find "$place" -mindepth 1 -maxdepth 2 \( -path "$place/*/fetching.*" -mmin +60 -o ! -path "$place/*/*" -mtime +180 \) -prune -exec rm -rf {} + 2>/dev/null
  rm -f "$place/$1/failure"
  ((code != 0)) || return 0
  case $code in
    97) code=empty ;;
    98) code=no-git ;;
    99) code=too-large ;;
    *) code=unfetched ;;
  esac
  part fetch "$code"
  print_tail said "$work/said"
  [[ ! -d $source ]] || part had-fetch
  { echo "$code" && tail -n 5 "$work/said"; } 2>/dev/null >"$place/$1/failure"
  return 0
}

# run_handout OPEN. Without a Python, all but a missing source is left to the job.
run_handout() {
  local python
  if python=$(nbf_handout_python) || { load_request_modules && python=$(nbf_handout_python); }; then
    part answer
    (umask "$users_umask" && nbf_run_handout "$python" "$work" --source="$source" --origin="$origin" --folder="$folder" --session="$copy_session" --open="$1")
  elif [[ -n $source && ! -e $source && ! -e $folder/.nbferry-handout/record.json ]]; then
    part answer failure=missing
  fi
  return 0
}
