# Keeps the agent running for as long as the job does.
# shellcheck disable=SC2154

# nbf_run_agent PYTHON ARGUMENT... fails if no Python can run it. The system's comes first, as the user's own
# may be rebuilt under a running job. PYTHON is the last resort, and may be empty.
nbf_run_agent() {
  local python code
  for python in /usr/bin/python3 /usr/libexec/platform-python "$(type -P python3)" "$1"; do
    while [[ -x $python ]]; do
      # Each thread would reserve 64 MB, which some schedulers count.
      NBFERRY_AGENT=1 MALLOC_ARENA_MAX=1 "$python" -BES "${@:2}" &
      wait "$!" 2>/dev/null
      code=$?
      ((code != 0)) || return 0
      ((code > 128 || code == 70)) || break
      sleep 0.2
    done
  done
  return 1
}

# nbf_start_agent [PYTHON] does nothing if the job has one, or one is starting. One outside a container serves it too,
# as they share the node's network. It outlasts the scheduler's signal, so that open tabs can still save.
nbf_start_agent() {
  [[ ! -s $nbf_job/agent ]] && ! kill -0 "${nbf_agent_keeper-}" 2>/dev/null || return 0
  (
    trap '' TERM HUP INT USR1 USR2
    trap 'kill -URG "$!"; exit' URG
    cd / && nbf_run_agent "${1-}" "$nbf_job/agent.py" "${nbf_job%/*}/agent.pem" "$nbf_bind" "$nbf_job/agent" "$$"
  ) </dev/null &
  nbf_agent_keeper=$!
  # A `wait` in the user's lines must not wait for it.
  disown "$!"
}

# nbf_await_agent PYTHON is for an app, which is of no use without it.
nbf_await_agent() {
  local retried=''
  until [[ -s $nbf_job/agent ]]; do
    if ! kill -0 "${nbf_agent_keeper-}" 2>/dev/null; then
      [[ -z $retried ]] || { echo "nbferry: no Python here could run the agent, through which the job is reached" && return 1; }
      nbf_start_agent "$1"
      retried=1
    fi
    PATH=$nbf_original_path sleep 0.01
  done
}

nbf_end_agent() { [[ -z ${nbf_agent_keeper-} ]] || kill -URG "$nbf_agent_keeper" 2>/dev/null; }
