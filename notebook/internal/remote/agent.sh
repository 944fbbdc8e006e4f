# Starts an agent on a node whose job has none. It follows folders.sh.
# shellcheck disable=SC2154

# open_session ID is for a folder that must be there already.
open_session() { [[ -d $root/$1 ]] && session "$1"; }

# start_agent NODE HOST_KEYS STEP_COMMAND SCRIPT has bash run the script on the node, and prints what that has
# said once it names a port or ends. The script goes as input, since the user's login shell may be of any kind.
start_agent() {
  local work enter=() pid
  work=$(mktemp -d) || return
  if [[ -n $3 ]]; then
    enter=(bash -c "$3"' "$@"' nbferry)
  elif [[ $1 != 127.0.0.1 && ${1%%.*} != "${HOSTNAME%%.*}" ]]; then
    enter=(ssh -T -a -x -o BatchMode=yes -o StrictHostKeyChecking=yes -o ControlPath=none -o ConnectTimeout=20 -o LogLevel=ERROR)
    if [[ -n $2 ]]; then
      printf 'node %s\n' "${2//$'\n'/$'\n'node }" >"$work/known-hosts"
      enter+=(-o HostKeyAlias=node -o "UserKnownHostsFile=$work/known-hosts" -o CheckHostIP=no)
    fi
    enter+=(-- "$1")
  fi
  (umask "$users_umask" && exec setsid nohup "${enter[@]}" bash -s) <<<"key=$(printf %q "$dir/agent.pem") $4" >"$work/log" 2>&1 &
  pid=$!
  while kill -0 "$pid" 2>/dev/null && ! grep -q '^nbferry-agent ' "$work/log"; do sleep 0.05; done
  print_tail log "$work/log"
  print_file key "$dir/agent.pem"
  rm -rf "$work"
}
