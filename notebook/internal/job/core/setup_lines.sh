# What counts as a failure of the user's set-up lines. The wrapper runs them, with this as its trap.
# shellcheck disable=SC2154

# nbf_source_succeeded LAST_WORD COMMAND succeeds if `source` found its file, unless that is one that activates an environment.
nbf_source_succeeded() {
  local file
  read -r _ file _ <<<"${2//\"/}"
  nbf_path "$file" "$PWD"
  [[ -f $1 ]] && file=$1 || file=$nbf_resolved_path
  [[ -f $file && -r $file && ${file##*/} != activate ]]
}

# nbf_line_failed CODE FILE LINE LAST_WORD COMMAND ends the job for a line of the user's, but not for one in a file
# that it sources. Such a file's status is that of its last test, which says nothing of how it went.
nbf_line_failed() {
  local lines=() sourced=${nbf_sourced_at-} shown=$nbf_job/setup.shown
  nbf_sourced_at=''
  [[ $2 == "$nbf_job/setup.sh" ]] || return 0
  [[ $sourced == "$2:$3" && $1 -le 128 ]] && nbf_source_succeeded "$4" "$5" && return
  # Lines that hold a secret come with a copy that does not. A batch job's log ends up in a file that others may read.
  [[ -f $shown ]] || shown=$2
  mapfile -t -s "$(($3 - 1))" -n 1 lines <"$shown"
  echo "nbferry: set-up line $3 ended with status $1: ${lines[*]}"
  (exit "$1") || nbf_fail setup "$3"
}

# nbf_lines_exited is the trap for lines that leave the shell, as by `exit`, and may have printed nothing.
nbf_lines_exited() {
  local code=$?
  [[ -n ${nbf_ending-} ]] || echo "nbferry: the set-up lines exited with status $code, which ends the job"
  nbf_finish
}
