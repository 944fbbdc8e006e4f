# The cached environments, as seen from the login node. The job's cache.py has their layout.
# It follows places.sh, storage.sh and the job's environment.sh.
# shellcheck disable=SC2154,SC2034,SC2317,SC2030,SC2031

# find_environments PATTERN sets kept to the environments whose keys match, in every place that has held state.
find_environments() {
  local place env
  all_places
  kept=()
  for place in "${all_places[@]}"; do
    # shellcheck disable=SC2231
    for env in "$place"/envs/$1; do [[ ! -d $env ]] || kept+=("$env"); done
  done
}

# set_known_jobs LIVE OVER takes the jobs that the scheduler has and no longer has, as words of the form ID-N.
set_known_jobs() { live_jobs=" $1 " over_jobs=" $2 "; }

# is_running JOB. On a full disk a job can write neither its heartbeat nor its ending, so the scheduler's answer comes first.
is_running() {
  local job=$1 name
  [[ ! -L $job ]] || job=$(readlink "$job")
  name=${job%/*} && name=${name##*/}-${job##*/}
  [[ ${over_jobs-} != *" $name "* && -f $job/status && ! -e $job/../closed ]] && ! grep -q '^ending=' "$job/status" || return
  [[ ${live_jobs-} == *" $name "* ]] || ((now - $(stat -c %Y "$job/status") < 86400))
}

# in_use BUILD...
in_use() {
  local build job
  for build; do
    for job in "$build"/users/*; do is_running "$job" && return; done
    for job in "${build%/envs/*}"/sessions/*/*/uses*"+${build##*/}+"*; do is_running "${job%/*}" && return; done
  done
  return 1
}

# remove_build BUILD
remove_build() {
  nbf_remove_build "$1" || { echo "nbferry: $1 holds files of yours that cannot be moved, so they stay there" >&2 && return 1; }
}

environments() {
  local env builds build file shared own_shared
  find_environments '*'
  for env in "${kept[@]}"; do
    builds=("$env"/build.* "$env"/wheel[s])
    shared_build "$env" && [[ -d $shared ]] && builds=("$shared")
    [[ -f $env/about && ${#builds[@]} != 0 ]] || continue
    part environment "${env##*/}"
    print_file about "$env/about"
    for file in "$env"/profile.*; do print_file profile "$file"; done
    part size
    find "$env" ${own_shared:+"$own_shared"} -printf '%k\n' | awk '{ kib += $1 } END { printf "%.0f %d", kib, NR }'
    part used
    stat -c %Y "$env/about"
    part added
    (cd "$env" && grep -qx kind=added about && printf '%s\n' build.*/lib/*/site-packages/*.{dist-info,egg-info,egg-link})
    for build in "$env"/build.* ${own_shared:+"$own_shared"}; do
      # One that was cut off has no mark to tell edits by.
      [[ -f $build/origin.json || $build -ef $env/current ]] || continue
      nbf_users_parts "$build"
      for file in "${nbf_parts[@]}"; do
        file=${file#"$build"/}
        part edited "${file#lib/*/site-packages/}"
      done
    done
    [[ -e $env/current || -e $env/complete ]] && part whole
    if [[ -n $shared ]]; then
      part folder "${shared%/*/*}"
      [[ -f $shared/shared.json && ! -e $shared/retired ]] && part whole
      [[ -n $own_shared ]] || part read-only
    fi
    in_use "$env"/build.* ${shared:+"$env"} && part in-use
  done
  return 0
}

# rebuild_environment KEY has the next job build anew. What a job still uses is swept by a later one.
rebuild_environment() {
  local env build shared own_shared
  find_environments "$1"
  for env in "${kept[@]}"; do
    if shared_build "$env"; then
      retire_shared || return
      continue
    elif [[ -L $env ]]; then
      # Nothing is removed through a link, and a job needs the link for as long as it runs.
      ! in_use "$env"/build.* || { echo "nbferry: $env is a link that a job uses, so stop that job first" >&2 && return 1; }
      nbf_move_out "$env" "environment-$1" || return
      continue
    fi
    rm -rf "$env"/{current,complete,wheels,followed} || return
    for build in "$env"/build.*; do
      in_use "$build" || remove_build "$build" || return
    done
  done
}

# remove_environment KEY
remove_environment() {
  local env build shared own_shared
  find_environments "$1"
  for env in "${kept[@]}"; do
    if in_use "$env"/build.* "$env"; then
      part in-use
    elif shared_build "$env"; then
      remove_shared "$env" || return
    elif [[ -L $env ]]; then
      nbf_move_out "$env" "environment-$1" || return
    else
      # The link goes first, so that no job starts to use what is half removed.
      rm -f "$env/current" "$env/complete" || return
      for build in "$env"/build.*; do remove_build "$build" || return; done
      rm -rf "$env"/{wheels,followed,about,profile.*,.new.*} && nbf_move_out "$env" "environment-$1" || return
    fi
  done
}

# enter_request REQUEST SCRATCH gives a subshell the modules, environment and folder that the job will have, or ends it.
enter_request() {
  shopt -u nullglob
  nbf_scratch=$2
  nbf_step() { :; }
  nbf_fail() { exit 1; }
  eval "$1"
  nbf_load_modules
  eval "$nbf_module_lines"
  nbf_activate
  nbf_path "$nbf_dir"
  cd "$nbf_resolved_path" 2>/dev/null || cd || exit
}

# downloaded FOLDER ABOUT succeeds if all the wheels are there. The last line of ABOUT changes with the requirements file.
downloaded() {
  local wheel
  [[ -e $1/complete && ! -L $1/wheels && $(tail -n 1 "$1/about") == "$(printf %s "$2" | tail -n 1)" ]] || return
  while IFS= read -r wheel; do [[ -e $1/wheels/$wheel ]] || return; done <"$1/complete"
}

# builds_conda PROGRAMS OWNER has the next download build the request's conda file, as a job would.
builds_conda() { programs=$1 shared_owner=$2; }

# stand_in_for_job PLACE makes a job's folder, where other jobs see it and so leave the build alone.
stand_in_for_job() {
  mkdir -p "$1" && stand_in=$(mktemp -d "$1/XXXXXX") && draft=$stand_in/1 && mkdir "$draft" || return
  nbf_job=$draft
  unpack "$programs" && put status version=1 && put_user_id shared-owner "$shared_owner"
}

# download KEY ABOUT REQUEST REQUIREMENTS FOLLOWED... fetches wheels with the Python that the job will have, unless
# they are there. What is to be followed comes from a path or a branch, and is fetched at each start.
download() {
  local env=${state:-$HOME/.nbferry}/envs/$1 work complete=1
  downloaded "$env" "$2" || complete=''
  [[ -z $complete || $# -gt 4 || -n ${programs-} ]] || return 0
  [[ -n $complete ]] || rm -rf "$env"/{complete,wheels}
  mkdir -p "$env/wheels" && printf %s "$2" >"$env/about" && work=$(mktemp -d) || return
  (
    trap 'rm -rf "$work" ${stand_in:+"$stand_in"}; rmdir "${env%/envs/*}/downloads" 2>/dev/null' EXIT
    [[ -z ${programs-} ]] || stand_in_for_job "${env%/envs/*}/downloads" || exit
    enter_request "$3" "$work"
    printf %s "$nbf_private_links" >"$work/private_links.py" || exit
    python=$(type -P python3 || type -P python)
    pip=$python
    "$pip" -m pip --version || { "$python" -m venv "$work/env" && pip=$work/env/bin/python; } || exit
    [[ -n $complete ]] || fetch_all "$4" || exit
    (($# == 4)) || fetch_sources "${@:5}" || exit
    # What pip took from a folder of the site's need not count against the quota too.
    sed -n 's|^Processing \(/.*\.whl\).*|\1|p' "$work/log" | while IFS= read -r wheel; do
      [[ $wheel == "$env"/* || ! -f $wheel ]] || ln -sf "$wheel" "$env/wheels"
    done
  ) >&2 && ls "$env/wheels" >"$env/complete"
}

# fetch FOLDER ARGUMENTS... gives pip its links in variables, as the job's private_links.py has it.
fetch() {
  local word words=()
  for word; do
    if [[ $word == *://* ]]; then
      local -x "NBFERRY_LINK_${#words[@]}=$word"
      word=NBFERRY_LINK_${#words[@]}
    fi
    words+=("$word")
  done
  PIP_NO_INDEX=false "$pip" "$work/private_links.py" -m pip wheel --disable-pip-version-check --prefer-binary --wheel-dir "${words[@]}" >>"$work/log"
}

# fetch_all REQUIREMENTS
fetch_all() {
  local wanted=("${nbf_packages[@]/#\~\//$HOME/}") files=(-r "$work/requirements.txt")
  printf %s "$1" >"$work/requirements.txt"
  [[ -z $nbf_requirements ]] || { nbf_path "$nbf_requirements" "$PWD" && files+=(-r "$nbf_resolved_path"); }
  # The job installs only as much of the app as this Python lacks, and does not depend on the user's own folders for it.
  local folder folders sites=''
  IFS=: read -ra folders <<<"${PYTHONPATH-}"
  for folder in "${folders[@]}"; do [[ -z $folder || -O $folder ]] || sites+=${sites:+:}$folder; done
  has() { PYTHONPATH=$sites "$python" -sc 'import importlib.util as u, sys; sys.exit(not any(map(u.find_spec, sys.argv[1:])))' "$@"; }
  local modules
  IFS=' ' read -ra modules <<<"$nbf_app_modules"
  has "$nbf_kernel_package" || wanted+=("$nbf_kernel_package")
  [[ ${modules[0]%%.*} == "$nbf_kernel_package" ]] || has "${modules[@]%%.*}" || wanted+=("${modules[0]%%.*}")
  # The job's pip_request.py has the same list, of what holds for all in one call.
  if grep -qsE -e '^ *(-i|--(index-url|no-index|pre\>|no-binary|only-binary|require-hashes))|--hash' "${files[1]}" "${files[3]-}"; then
    fetch "$env/wheels" "${files[@]}" || return
    ((${#wanted[@]} == 0)) || fetch "$env/wheels" -- "${wanted[@]}" || fetch "$env/wheels" "${files[@]}" -- "${wanted[@]}"
  else
    fetch "$env/wheels" "${files[@]}" -- "${wanted[@]}"
  fi
}

# fetch_sources SOURCE... puts a new wheel of each in the place of the last, and fetches what it now needs.
fetch_sources() {
  local wheel
  printf '%s\n' "${@/#\~\//$HOME/}" >"$work/followed.txt"
  fetch "$work/followed" --no-deps --no-cache-dir -r "$work/followed.txt" || return
  rm -rf "$env/followed" && mv "$work/followed" "$env/followed" || return
  for wheel in "$env"/followed/*.whl; do
    wheel=${wheel##*/}
    rm -f "$env/wheels/${wheel%%-*}"-*.whl
  done
  cp "$env"/followed/*.whl "$env/wheels" || return
  fetch "$env/wheels" --no-index --find-links "$env/wheels" "$env"/followed/*.whl 2>/dev/null || fetch "$env/wheels" "$env"/followed/*.whl
}
