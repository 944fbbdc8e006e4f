# Starts the agent that serves files on this login node, and tells a job of its project. It follows folders.sh.
# shellcheck disable=SC2154

# start_files ARCHIVE KEY prints what the agent has said once it names a port or ends. It works with a full home folder, and leaves nothing behind.
start_files() {
  local work pid
  work=$(mktemp -d 2>/dev/null || mktemp -d "$HOME/.nbferry.XXXXXX") || return
  if printf %s "$1" | base64 -d | TAR_OPTIONS='' tar -xzmof - -C "$work" && printf %s "$2" >"$work/key"; then
    # shellcheck disable=SC2016
    (umask "$users_umask" && cd / && exec setsid nohup bash -c 'source "$0/agent.sh" && nbf_keep_agent "" "$0/files_agent.py" "$0/key"' "$work") </dev/null >"$work/log" 2>&1 &
    pid=$!
    while kill -0 "$pid" 2>/dev/null && ! grep -qs '^nbferry-agent ' "$work/log"; do sleep 0.01; done
    print_tail log "$work/log"
  fi
  rm -rf "$work"
}

# mark_project ID SENT. The mark that lets the job go on is empty, so a full disk allows it.
mark_project() {
  if [[ -n $2 ]]; then : >"$root/$1/project-sent"; else printf '%s\n' "$now" >"$root/$1/project-sending"; fi
}
