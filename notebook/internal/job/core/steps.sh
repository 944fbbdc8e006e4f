# How the job reports what it is doing, runs its main part, and ends.
# shellcheck disable=SC2154

# nbf_status KEY=VALUE... replaces the status file in one step. On a full disk, its time still shows that the job lives.
nbf_status() {
  local PATH=$nbf_original_path now
  printf -v now '%(%s)T' -1
  printf '%s\n' version=1 "job=$nbf_job_id" "node=$nbf_node" "beat=$now" "$@" "${nbf_extra_status[@]}" >|"$nbf_own/status.new" &&
    mv -f "$nbf_own/status.new" "$nbf_own/status" && return 0
  touch -c "$nbf_own/status"
  return 1
}

# nbf_step STEP [SUBJECT]
nbf_step() {
  nbf_current_step=$1 nbf_subject=${2-}
  nbf_status "step=$1" "subject=$nbf_subject"
}

# nbf_fail ENDING [SUBJECT] follows the command that failed.
nbf_fail() {
  # The scheduler's signal can reach that command before it reaches this shell.
  case $? in
    137) nbf_ending=killed ;;
    130 | 140 | 143) nbf_ending=signal ;;
    *) nbf_ending=$1 ;;
  esac
  nbf_subject=${2-}
  # The user's lines may have set traps of their own.
  nbf_set_traps
  exit 1
}

nbf_finish() {
  set +euf
  shopt -u failglob
  PATH=$nbf_original_path
  trap '' TERM HUP INT USR2
  nbf_end_measuring
  [[ -z ${nbf_turn-} ]] || nbf_end_turn
  grep -qs '^ending=.' "$nbf_own/status" ||
    nbf_status "step=$nbf_current_step" "subject=$nbf_subject" "choices=$nbf_choices" "ending=${nbf_ending:-$nbf_current_step}"
  [[ -n ${nbf_inside-} || ! -f $nbf_own/cleanup.sh ]] || bash "$nbf_own/cleanup.sh" >/dev/null 2>&1
  [[ -z ${nbf_script_copy-} ]] || nbf_remove_script_copy
  [[ -n ${nbf_inside-}${nbf_task-} ]] || nbf_end_ssh
  nbf_end_agent
  nbf_end_scratch
  nbf_report_container_home
  nbf_release
  [[ -n $nbf_kind && -z ${nbf_inside-} ]] || return 0
  nbf_append_exit_reason
  # The scheduler is to see the work's own exit code, also from a container.
  local line
  line=$(grep -s '^exit=' "$nbf_own/status") && exit "${line#exit=}"
}

nbf_set_traps() {
  trap nbf_finish EXIT
  trap 'nbf_ending=signal; exit 143' TERM HUP
  # LSF sends these for bkill and for the time limit, and some versions tell which only by the exit code.
  trap 'nbf_ending=signal; exit 130' INT
  trap 'nbf_ending=signal; exit 140' USR2
}

nbf_enter_folder() {
  nbf_path "${nbf_dir:-${nbf_default_dir-}}"
  [[ -z $nbf_create_dir ]] || mkdir -p -- "$nbf_resolved_path"
  cd -- "$nbf_resolved_path" || nbf_fail folder "$nbf_dir"
  [[ -n $nbf_kind && -z ${nbf_files_named-} ]] || return 0
  nbf_name_files
  nbf_place_file
}

# nbf_run takes all the steps from the user's environment to the end of the app, or of a batch job's work.
nbf_run() {
  [[ -z ${nbf_task-} ]] || nbf_take_turn
  nbf_activate
  if [[ -n $nbf_venv$nbf_conda || $nbf_user_env != "$(nbf_active_env)" ]]; then nbf_user_env=1; else nbf_user_env=''; fi
  nbf_enter_folder
  nbf_main
}
