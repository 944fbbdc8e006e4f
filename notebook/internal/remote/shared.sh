# A class's shared environments, as seen from the login node. The job's shared_folder.py has their layout.
# It follows modes.sh and environments.sh.
# shellcheck disable=SC2154,SC2034

# shared_build ENVIRONMENT succeeds for a shared one. It sets shared to its build, and own_shared to that if it is this user's.
shared_build() {
  shared='' own_shared=''
  [[ -L $1/shared ]] && shared=$(readlink "$1/shared") || return
  [[ ! -O $shared || -L $shared || $shared != */nbferry-envs/"${1##*/}" ]] || own_shared=$shared
  return 0
}

require_own_shared() {
  [[ -n $own_shared ]] || { echo "nbferry: only its owner can change the shared environment in $shared" >&2 && return 1; }
}

# retire_shared has the owner's next job build anew. The class uses the old build until then, and running jobs for longer.
retire_shared() { require_own_shared && : >"$own_shared/retired"; }

# remove_shared ENVIRONMENT
remove_shared() {
  # What is the user's in there goes to the nbferry-files beside this.
  local nbf_job=$1 file
  # The record goes first, so that no job starts to use what is half removed.
  require_own_shared && rm -f "$own_shared/shared.json" && nbf_clear_build "$own_shared" &&
    nbf_move_out "$own_shared" "environment-${1##*/}" origin.json || return
  for file in "${own_shared%/*}"/for.*; do [[ $(head -c 64 "$file") != "${1##*/}" ]] || rm -f "$file"; done
  rmdir "${own_shared%/*}" 2>/dev/null
  rm -rf "$1"/{shared,users,about,profile.*,.new.*} && nbf_move_out "$1" "environment-${1##*/}"
}

# describe_folder PATH prints a shared folder by its real path, and each folder on the way to its builds.
describe_folder() {
  local at='' name names
  folder=$(readlink -m -- "$1") || return
  part folder "$folder"
  IFS=/ read -ra names <<<"${folder#/}/nbferry-envs"
  for name in "${names[@]}"; do
    [[ -d $at/$name ]] || break
    at+=/$name
    print_mode step "$at"
  done
  [[ ! -w $at/ || -e $at/$name && ! -d $at/$name ]] || part writable
}

# sharing FOLDER REQUEST REQUIREMENTS DIR
sharing() {
  local folder record build
  part user "$(id -un)"
  nbf_path "$1"
  describe_folder "$nbf_resolved_path" || return
  record=$folder/nbferry-envs/for.$2
  [[ -f $record && -r $record ]] || return 0
  if [[ -n $3 ]]; then
    nbf_path "$4"
    nbf_path "$3" "$nbf_resolved_path"
    [[ ! $nbf_resolved_path -nt $record ]] || return 0
  fi
  build=$folder/nbferry-envs/$(head -c 64 "$record")
  [[ $build == */ || -f $build/shared.json && -f $build/pyvenv.cfg && ! -e $build/retired ]] && part built
  return 0
}

# project_folders NAME describes a folder of that name in each place where groups keep their files, and then in home.
project_folders() {
  local folder place
  part user "$(id -un)"
  for place in "${PROJECT-}" "$HOME"/{,links/}projects/* "$HOME/project" "/project/$USER" "${WORK-}" "/work/$USER" "$HOME"; do
    [[ ! -d $place || ! -w $place ]] || describe_folder "$place/$1"
  done
  return 0
}

# shared_suffices REQUEST REQUIREMENTS PROGRAMS OWNER asks the job's own programs, in the Python that the job will have.
shared_suffices() {
  local draft
  draft=$(mktemp -d) || return
  (
    trap 'rm -rf "$draft"' EXIT
    unpack "$3" && put requirements.txt "$2" && put_user_id shared-owner "$4" || exit
    nbf_job=$draft nbf_only_shared=1
    enter_request "$1" "$draft"
    nbf_user_env=$nbf_venv$nbf_conda${nbf_conda_file:+1}
    nbf_find_app
    nbf_run_environments '' --shared-suffices
  ) >&2 && part suffices
  return 0
}
