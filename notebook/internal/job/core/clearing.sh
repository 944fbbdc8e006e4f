# Clears away nbferry's folders, in the job and on the login node. Each function removes only what nbferry wrote and
# can make again. What is left is the user's, and goes to the visible folder nbferry-files, beside .nbferry.
# Where it cannot be moved it stays, and the function fails. It can then be called again.
# No link is followed: one that stands in the place of a folder is the user's.
# Each return names its status: in a trap, as at the job's end, a bare one gives the status from before the trap.
# shellcheck disable=SC2154,SC2034,SC2030,SC2031

# What a job writes into its folder. A name that is missing here is taken for the user's.
nbf_written='submit.log submit.exit stop output output.gap host-keys notes outside.sh cleanup.sh disk-fine disk-low disk-full
agent agent.new status status.new usage usage.new usage-run usage-run.new ports ports.new followed followed.new cell'
# What was sent to a job whose folder has no list of that.
nbf_sent_by_old_releases='launched interactive batch work requirements.txt request.sh setup.sh slurm_step.sh plain.py
batch.sh conda.sh container.sh environment.sh home.sh inside.sh node.sh paths.sh setup_lines.sh steps.sh submit.sh usage.sh wrapper.sh
activity.py additions.py builder.py builds.py cache.py contents.py environments.py execute.py front_end.py installer.py
ipykernel_launcher.py kernel_state.py kernels.py launcher.py layers.py pages.py pip_request.py requirements.py sampler.py
sampler_cards.py sampler_node.py sampler_tree.py search_path.py sources.py status.py store.py supervisor.py tuning.py user_config.py'

# nbf_visible_folder PATH sets nbf_resolved_path to nbferry-files, for a path in .nbferry.
nbf_visible_folder() { nbf_resolved_path=${1%/.nbferry/*}/nbferry-files; }

nbf_is_folder() { [[ -d $1 && ! -L $1 ]]; }

# nbf_holds_files FOLDER [BUT] also succeeds for a link, and where a part of it cannot be read.
nbf_holds_files() {
  local first
  [[ -L $1 ]] || ! first=$(cd "$1" && find . ! -type d ! -path "./${2-}" -print -quit) || [[ -n $first ]]
}

# nbf_move_out FOLDER NAME [OWN] sets nbf_moved to where the folder went, or to nothing if it held no file but that one of nbferry's.
nbf_move_out() {
  local count=1 to
  nbf_moved=''
  nbf_holds_files "$1" "${3-}" || { rm -rf "$1"; return $?; }
  # In a container, the visible folder could be one that ends with it.
  [[ -z ${nbf_inside-} ]] || return 1
  nbf_visible_folder "${nbf_job:-$1}"
  to=$nbf_resolved_path/$2
  while [[ -e $to || -L $to ]]; do to=$nbf_resolved_path/$2-$((++count)); done
  (umask 077 && mkdir -p "$nbf_resolved_path") && mv -T "$1" "$to" || return 1
  [[ -z ${3-} || -L $to ]] || rm -f "$to/$3"
  nbf_moved=$to
}

# nbf_untouched_checkout BUILD PATH succeeds for a checkout that is as `pip install -e` left it. Only a build of a request has
# origin.json, which was written last, as pyvenv.cfg was before any package. What is moved in keeps its times, but for its topmost folder.
nbf_untouched_checkout() {
  local changed status commits
  nbf_is_folder "$2" && nbf_is_folder "$2/.git" && [[ -f $1/origin.json ]] || return 1
  local older=(-false)
  [[ ! -f $1/pyvenv.cfg ]] || older=(! -cnewer "$1/pyvenv.cfg")
  changed=$(find "$2" \( -name __pycache__ -o -path '*/.git/index' -o -path '*/.git/FETCH_HEAD' \) -prune -o \
    \( -cnewer "$1/origin.json" -o "${older[@]}" \) ! -name .git \
    \( ! -type d -o ! -exec test -d '{}/__pycache__' \; \) -print -quit) && [[ -z $changed ]] || return 1
  # Times show nothing once every file has been touched, as against a purge, or copied to new storage.
  status=$(cd "$2" && GIT_OPTIONAL_LOCKS=0 git --git-dir=.git status --porcelain --ignored --untracked-files=normal) &&
    commits=$(git --git-dir="$2/.git" rev-list -n 1 --all --not --remotes --tags) && [[ -z $commits ]] &&
    ! printf %s "$status" | grep -qvE '^(\?\?|!!) (build/|.*(\.egg-info|__pycache__)/)$'
} 2>/dev/null

# An awk program that reads "TYPE CTIME MTIME PATH" for all in a virtualenv, each folder before what it holds. It answers as
# sha256sum -c does: "./PATH: OK" for a file that pip or nbferry wrote, and "./PATH: FAILED" for any other.
# "./PATH/: OK" is a folder that can go once it is empty.
# shellcheck disable=SC2016
nbf_classify_files='
function parent(path) { return sub(/\/[^\/]*$/, "", path) ? path : "" }
function know(folder) { for (; folder != "" && !(folder in known); folder = parent(folder)) known[folder] }
function hex(text,   i, bits, count, out) {
  for (i = 1; i <= 43; i++) {
    bits = bits * 64 + index("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", substr(text, i, 1)) - 1
    for (count += 6; count >= 4; bits %= 2 ^ count) out = out sprintf("%x", int(bits / 2 ^ (count -= 4)))
  }
  return out
}
function read_record(record,   from, line, sum, path) {
  from = record ~ /RECORD$/ ? parent(parent(record)) : parent(record)
  installed[record] = ctime[record]
  while ((getline line <record) > 0) {
    sub(/\r$/, "", line)
    sum = match(line, /,sha256=[^,]*,[0-9]*$/) ? substr(line, RSTART + 8, 43) : ""
    sub(/,[^,]*,[0-9]*$/, "", line)
    if (line ~ /^".*"$/) line = substr(line, 2, length(line) - 2)
    for (path = from; sub(/^\.\.\//, "", line); ) path = parent(path)
    path = (path == "" ? "" : path "/") line
    if (path in installed && installed[path] > ctime[record]) continue
    installed[path] = ctime[record]
    sums[path] = sum
    know(parent(path))
  }
  close(record)
}
function outside(path, last) { return ctime[path] > last || ctime[path] < began }
function is_own(path) {
  if (path ~ /^(pyvenv\.cfg|pip\.conf|(contents|named|shared)\.json|conda\.files|unfinished|retired|\.new\.[^\/]*|\.gitignore|CACHEDIR\.TAG)$/) return 1
  # conda links its files to those of other environments, which changes their ctime.
  if (path in from_conda) return from_conda[path] == int(mtime[path])
  if (type[path] == "l" && path ~ /^(lib64|users\/[^\/]*|bin\/[^\/]*thon[0-9.t]*)$/) return 1
  if (path ~ /\/__pycache__\// && (path in installed || path ~ usual "/")) return 1
  if (path ~ /^lib(64)?\/[^\/]*\/site-packages\/(nbferry_layers\.py|nbferry-under\.pth|easy-install\.pth|_virtualenv\.(py|pth)|\.new\.[^\/]*|[^\/]*\.(virtualenv|egg-link))$/) return 1
  if (path ~ /^(bin\/((de)?[Aa]ctivate(_this)?(\.[a-z0-9]*)?|(python|pip|wheel|easy_install)[-0-9.]*)|share\/python-wheels\/[^\/]*)$/ &&
    (!began || mtime[path] <= (built ? built : began + 600))) return 1
  if (path in installed) {
    if (path ~ /-info\/[^\/]*$/ || !outside(path, installed[path] > built ? installed[path] : built)) return 1
    if (sums[path] != "" && type[path] == "f") doubted[path]
    return 0
  }
  if (path !~ usual "/") return 0
  if ("unfinished" in type) return 1
  return built && !outside(path, built) && !(parent(path) in moved_in)
}
{
  path = substr($0, length($1 $2 $3) + 4)
  paths[NR] = path; type[path] = $1; ctime[path] = $2 + 0; mtime[path] = $3 + 0
}
END {
  usual = "^(bin|lib|lib64|include|share|etc|man|conda)"
  while ((getline line <"conda.files") > 0) from_conda[substr(line, index(line, " ") + 1)] = line + 0
  began = mtime["pyvenv.cfg"]; built = mtime["origin.json"]
  # virtualenv writes pyvenv.cfg again, after it has put pip in.
  if (type["bin/python"] == "l" && mtime["bin/python"] < began) began = mtime["bin/python"]
  for (i = 1; i <= NR; i++) {
    path = paths[i]
    if (path ~ /^lib(64)?\/[^\/]*\/site-packages$/ || path ~ usual "$") know(path)
    if (type[path] == "f" && path ~ /^lib(64)?\/[^\/]*\/site-packages\/[^\/]*\.(dist-info\/RECORD|egg-info\/installed-files\.txt)$/) read_record(path)
  }
  # It has the folders of a package whose record a purge has taken.
  while ((getline line <"contents.json") > 0) for (i = split(line, words, "\""); i > 0; i--) if (words[i] ~ usual "/") know(words[i])
  for (i = 1; i <= NR; i++) {
    path = paths[i]
    if (type[path] == "d") {
      if (parent(path) in moved_in || !(path in known) && outside(path, built)) moved_in[path]
      if (path in known || path == "users" || path ~ usual "/" && path !~ /\/\.git\//) print "./" path "/: OK"
    } else if (path == "origin.json") continue
    else if (is_own(path)) print "./" path ": OK"
    else if (!(path in doubted)) print "./" path ": FAILED"
  }
  fflush()
  for (path in doubted) print hex(sums[path]) "  ./" path | "sha256sum -c"
  close("sha256sum -c")
}'

# nbf_classify_build BUILD sets nbf_classified to what nbf_classify_files says of all but src, where `pip install -e` has its checkouts.
# It sets nbf_own_parts to what is nbferry's in src, and nbf_parts to the rest of it.
nbf_classify_build() {
  local path
  nbf_classified='' nbf_parts=() nbf_own_parts=()
  nbf_is_folder "$1" || return 0
  nbf_classified=$(
    export LC_ALL=C
    exec 2>/dev/null
    cd "$1" && find . -mindepth 1 \( -path ./src -type d -o -name $'*\n*' \) -prune -o -printf '%y %C@ %T@ %P\n' | awk "$nbf_classify_files"
  )
  nbf_is_folder "$1/src" || return 0
  for path in "$1"/src/{*,.[!.]*,..?*}; do
    if [[ $path == */pip-delete-this-directory.txt ]] || nbf_untouched_checkout "$1" "$path"; then
      nbf_own_parts+=("$path")
    elif [[ -e $path || -L $path ]]; then
      nbf_parts+=("$path")
    fi
  done
}

# nbf_users_parts BUILD sets nbf_parts to names for what is the user's in a virtualenv: up to 1000, besides those in src.
nbf_users_parts() {
  local path
  nbf_classify_build "$1"
  while IFS= read -r path; do nbf_parts+=("$1/$path"); done < <(
    export LC_ALL=C
    printf '%s\n' "$nbf_classified" | sed -n 's|^\./\(.*\): FAILED[a-z ]*$|\1|p' |
      sed -r '\,^(bin|lib|lib64|include|share|etc|man|conda)/,!s,/.*,,' | sort -u | sed -n 1,1000p
  )
}

# nbf_clear_build BUILD frees the space first, as moving a folder takes a little. What has not been found to be nbferry's stays.
nbf_clear_build() {
  nbf_is_folder "$1" || return 0
  nbf_classify_build "$1"
  rm -rf "${nbf_own_parts[@]}" && (
    export LC_ALL=C
    cd "$1" && printf '%s\n' "$nbf_classified" | sed -n 's|^\(\./.*[^/]\): OK$|\1|p' | xargs -rd '\n' rm -f || exit
    { printf '%s\n' "$nbf_classified" | sed -n 's|^\(\./.*\)/: OK$|\1|p' | sort -r && echo src; } | xargs -d '\n' rmdir 2>/dev/null
    exit 0
  )
}

# nbf_remove_nested FOLDER PATH removes a file in a folder, and then the folders between that are empty.
nbf_remove_nested() {
  local next=$1/${2%%/*}
  if [[ $2 != */* ]]; then
    rm -f "$next"
  elif nbf_is_folder "$next"; then
    nbf_remove_nested "$next" "${2#*/}"
    rmdir "$next" 2>/dev/null
  fi
}

# nbf_remove_build BUILD sets nbf_moved.
nbf_remove_build() {
  local home=${1%/*}
  nbf_clear_build "$1" && nbf_move_out "$1" "environment-${home##*/}" origin.json
}

# nbf_clear_scratch FOLDER leaves what the work has put into a job's scratch folder.
nbf_clear_scratch() {
  local path
  nbf_is_folder "$1" || return 0
  for path in "$1"/{built,added}.??????????; do
    nbf_is_folder "$path" || continue
    nbf_clear_build "$path" || continue
    nbf_holds_files "$path" origin.json || rm -rf "$path"
  done
  # That of the job's part in a container.
  for path in "$1"/tmp.??????????; do
    [[ ! -f $path/prepared.sh ]] || nbf_clear_scratch "$path"
  done
  rm -f "$1"/{module.log,prepared.sh,sources.txt,rest.txt}
  # A job of an earlier release has its wrappers for the submit commands here.
  for path in "$1"/slurm/*; do
    [[ -f $path ]] && grep -qs '^nbf_submit_without_job ' "$path" && nbf_remove_nested "$1" "slurm/${path##*/}"
  done
  for path in conda/activate jupyter/kernels/python3/kernel.json; do nbf_remove_nested "$1" "$path"; done
  # pip's has a byte order mark.
  [[ $(head -c 3 "$1/requirements.txt" 2>/dev/null) != $'\xef\xbb\xbf' ]] || rm -f "$1/requirements.txt"
  rm -rf "$1"/nbferry.??????
  rmdir "$1" 2>/dev/null
  return 0
}

# nbf_save_overwritten JOB. Such a job's script ran from its folder, and may have written to a name of nbferry's.
nbf_save_overwritten() {
  local name size theirs=()
  [[ -e $1/batch && -d $1/claim && ! -e $1/sent ]] || return 0
  for name in $nbf_sent_by_old_releases; do
    [[ ! $1/$name -nt $1/claim ]] || theirs+=("$name")
  done
  if [[ -f $1/followed && -f $1/output ]] && read -r size _ <"$1/followed"; then
    [[ $size == "$(stat -c %s "$1/output")" ]] || theirs+=(output)
  fi
  ! grep -qsvE '^[a-z-]+=' "$1/notes" || theirs+=(notes)
  for name in "${theirs[@]}"; do mv -T "$1/$name" "$1/saved-$name" || return 1; done
}

# nbf_clear_job JOB
nbf_clear_job() {
  local name sent=$nbf_sent_by_old_releases own=()
  nbf_save_overwritten "$1" || return 1
  [[ ! -f $1/sent ]] || sent=$(head -c 65536 "$1/sent")
  for name in "$1"/scratch.??????; do nbf_clear_scratch "$name"; done
  for name in $sent $nbf_written; do
    [[ $name == */* || ! -f $1/$name ]] || own+=("$1/$name")
  done
  [[ ! -s $1/work.out ]] && own+=("$1/work.out")
  [[ -L $1/runtime ]] || own+=("$1"/runtime/{*server-*.json,*server-*.html,kernel-*.json,*_cookie_secret})
  rm -f "${own[@]}" "$1"/uses+* && rm -f "$1/sent"
  rm -rf "$1/__pycache__"
  ! nbf_is_folder "$1/first-task" || rm -f "$1"/first-task/{beat,through}
  rmdir "$1"/{first-task,claim,measuring,runtime} "$1" 2>/dev/null
  return 0
}

# nbf_clear_tasks SESSION starts only a few processes, as a sweep may have left a thousand folders.
nbf_clear_tasks() {
  local task name own=() folders=()
  for task in "$1"/task-[0-9]*; do
    [[ $task != *.log || ! -f $task ]] || own+=("$task")
    nbf_is_folder "$task" || continue
    folders+=("$task")
    for name in "$task"/scratch.??????; do nbf_clear_scratch "$name"; done
    for name in $nbf_written; do [[ ! -f $task/$name ]] || own+=("$task/$name"); done
    [[ -s $task/work.out ]] || own+=("$task/work.out")
  done
  ((${#own[@]} > 0)) || return 0
  printf '%s\0' "${own[@]}" | xargs -0 rm -f || return 1
  printf '%s\0' "${folders[@]}" | xargs -0 rmdir 2>/dev/null
  return 0
}

# nbf_remove_session FOLDER sets nbf_moved. The file closed stays to the last, so that a failure is tried again.
nbf_remove_session() {
  local job
  [[ ! -L $1 ]] || { nbf_move_out "$1" "session-${1##*/}"; return $?; }
  for job in "$1"/[1-9]*; do
    [[ -L $job || ! -e $job/launched && ! -e $job/stop ]] || nbf_clear_job "$job" || return 1
  done
  nbf_clear_tasks "$1" || return 1
  rm -rf "$1"/draft.??????
  rm -f "$1"/{token,agent.pem,cookie-secret,retired,project-sending,project-sent,session.json}
  # A draft of one of those.
  find "$1" -maxdepth 1 -type f -regextype posix-extended -regex '.*/\.[A-Z2-7]{26}' -delete
  nbf_move_out "$1" "session-${1##*/}" closed
}
