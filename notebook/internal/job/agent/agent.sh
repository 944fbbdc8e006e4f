# Keeps the agent running for as long as the job does.
# shellcheck disable=SC2154

# nbf_run_agent ARGUMENT... runs it once, in nbf_agent_python. Each thread would reserve 64 MB, which some schedulers count.
nbf_run_agent() {
  local code
  NBFERRY_AGENT=1 MALLOC_ARENA_MAX=1 "$nbf_agent_python" -BES "$@" &
  # A signal that is passed on also ends the wait.
  while wait "$!" 2>/dev/null; code=$?; ((code > 128)) && kill -0 "$!" 2>/dev/null; do :; done
  return "$code"
}

# nbf_keep_agent PYTHON ARGUMENT... fails if no Python can run it. The system's comes first, as the user's own may be rebuilt
# under a running job. PYTHON is the last resort, and may be empty. The first that names a port is run until it ends by itself.
nbf_keep_agent() {
  local nbf_agent_python pause=0.2
  for nbf_agent_python in /usr/bin/python3 /usr/libexec/platform-python "$(type -P python3)" "$1"; do
    [[ -x $nbf_agent_python ]] || continue
    nbf_run_agent "${@:2}" && return
    [[ -s ${nbf_job:+$nbf_job/agent} ]] || continue
    while sleep "$pause" && kill -0 "$$" 2>/dev/null; do
      SECONDS=0
      nbf_run_agent "${@:2}" && return
      # One that cannot start, as while its folder is out of reach, is tried less often.
      pause=$(($? == 1 && SECONDS < 2 ? 3 : 0)).2
    done
    return 0
  done
  return 1
}

# nbf_start_agent [PYTHON] does nothing if the job has one, or one is starting. One outside a container serves it too,
# as they share the node's network. It outlasts the scheduler's signal, so that open tabs can still save.
nbf_start_agent() {
  [[ ! -s $nbf_job/agent ]] && ! kill -0 "${nbf_agent_keeper-}" 2>/dev/null || return 0
  (
    trap '' TERM HUP INT USR1 USR2
    trap 'kill -URG "$!" 2>/dev/null' URG
    PATH=$PATH:$nbf_original_path
    cd / && nbf_keep_agent "${1-}" "$nbf_job/agent.py" "${nbf_job%/*}/agent.pem" "$nbf_bind" "$nbf_job/agent" "$$"
  ) </dev/null &
  nbf_agent_keeper=$!
  # A `wait` in the user's lines must not wait for it.
  disown "$!"
}

# nbf_start_inner_agent runs, in the container, what the agent is asked to run there for ssh. The job does without it.
nbf_start_inner_agent() {
  (
    cd / || exit
    for nbf_agent_python in /usr/bin/python3 /usr/libexec/platform-python "$(type -P python3)"; do
      [[ -x $nbf_agent_python ]] || continue
      while nbf_run_agent "$nbf_job/agent_ssh.py" "$$" && exit; (($? > 128)); do sleep 0.2; done
    done
  ) </dev/null &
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

# nbf_end_agent spares the job's end the second in which the agent would notice it.
nbf_end_agent() {
  kill -0 "${nbf_agent_keeper-}" 2>/dev/null && rm -f "$nbf_job/agent" && kill -URG "$nbf_agent_keeper" 2>/dev/null
}

# nbf_end_ssh ends what was left running over ssh, such as an editor's server, which a scheduler without cgroups loses track of.
# A job that was submitted from there has the first variable too, but a mark of its own.
nbf_end_ssh() {
  local signal left
  for signal in TERM 0 0 0 0 KILL; do
    left=$(grep -lszxF "NBFERRY_SSH=$nbf_job" /proc/[1-9]*/environ | xargs -r grep -lszxF "$nbf_mark" | cut -d/ -f3)
    [[ -n $left ]] || return 0
    # shellcheck disable=SC2086
    kill "-$signal" $left 2>/dev/null
    sleep 0.2
  done
}
