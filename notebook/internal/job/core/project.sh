# Waits for the files of a project, which the user's computer sends while the job queues.
# shellcheck disable=SC2154

# The job gives up once that computer has shown no sign of sending for this many seconds, as the allocation is being charged.
nbf_project_patience=600

nbf_await_project() {
  local PATH=$nbf_original_path session=${nbf_job%/*} sign='' last='' since=$SECONDS tries
  [[ -n $nbf_project && ! -e $session/project-sent ]] || return 0
  nbf_step project
  # NFS may not show a new file until its folder is listed.
  for ((tries = 0; ; tries++)); do
    ls "$session" >/dev/null 2>&1
    [[ ! -e $session/project-sent ]] || return 0
    [[ ! -e $nbf_job/stop ]] || nbf_fail stopped
    read -r sign 2>/dev/null <"$session/project-sending"
    [[ $sign == "$last" ]] || last=$sign since=$SECONDS
    ((SECONDS - since < nbf_project_patience)) || nbf_fail project
    sleep "$((tries < 50 ? 0 : 1)).05"
  done
}
