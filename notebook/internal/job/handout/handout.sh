# The job's part in handing a course out. The login node has most often made the copy, and only its news is left to pass on.
# The job makes it where the folder is a node's own, comes from set-up lines, or first had to get a project's files.
# Nothing here ends the job.
# shellcheck disable=SC2154

# nbf_is_handed_out FOLDER succeeds if this session has had its copy, there or in a folder above that a script has left.
nbf_is_handed_out() {
  local folder=${1%/}
  while [[ $folder == /* ]]; do
    [[ $(cat "$folder/.nbferry-handout/session" 2>/dev/null) != "$nbf_handout_session" ]] || return 0
    folder=${folder%/*}
  done
  return 1
}

# nbf_tell_news FILE passes it on to the session's alerts and the job's output.
nbf_tell_news() {
  local kind name
  [[ -f $1 ]] || return 0
  sort -u "$1" | while IFS='=' read -r kind name; do
    [[ $kind != handout-kept ]] || echo "nbferry: a file that you had changed is as you left it, and the course's new version is $name"
    [[ $kind != handout-skipped ]] || echo "nbferry: this file of the course could not be copied: $name"
  done
  cat "$1" >>"$nbf_job/notes" && rm -f "$1"
}

nbf_hand_out() (
  local folder source python answer said fetched=${nbf_job%/*/*/*}/handouts/$nbf_handout_key
  nbf_path "$nbf_dir" && folder=$nbf_resolved_path
  nbf_path "$nbf_handout" && source=$nbf_resolved_path
  PATH+=:$nbf_original_path
  if [[ -n $nbf_handout_is_git ]]; then
    [[ -d $fetched ]] || fetched=$HOME/.nbferry/handouts/$nbf_handout_key
    source=$fetched/current
    said=$(cat "$fetched/failure" 2>/dev/null)
  fi
  if ! nbf_is_handed_out "$folder"; then
    if python=$(nbf_handout_python); then
      answer=$(nbf_run_handout "$python" "$nbf_job" --source="$source" --origin="$nbf_handout_key" --folder="$folder" \
        --session="$nbf_handout_session") || answer="failure=status $?"
    fi
    said+=$(sed -n 's/^\(failure\|detail\)=/ /p' <<<"${answer-failure=python3}")
  fi
  if [[ -n ${said-} ]]; then
    said=${said//$'\n'/ }
    echo "nbferry: the course's files could not be brought up to date: ${said# }"
    echo "handout-stale=$nbf_handout" >>"$nbf_job/notes"
  fi
  nbf_tell_news "$folder/.nbferry-handout/news"
)

source "$nbf_job/handout_request.sh" && source "$nbf_job/handout_run.sh" && nbf_hand_out
