# Starts and ends the measuring of what the job uses.
# shellcheck disable=SC2154

# nbf_begin_measuring does nothing once the job has a sampler. One outside a container sees into it.
nbf_begin_measuring() {
  [[ ! -d $nbf_job/measuring ]] || return 0
  (
    trap '' TERM HUP INT USR1 USR2
    cd / || exit
    export NBFERRY_SAMPLER=1 NBFERRY_STEP_COMMAND=${nbf_step_command-}
    if declare -F nbf_export_grant >/dev/null; then nbf_export_grant; fi
    # The system's Python comes first, as the user's own may be rebuilt under a running job.
    for python in /usr/bin/python3 /usr/libexec/platform-python "$(type -P python3 || type -P python)"; do
      "$python" -ES -c 'import sys; sys.exit(sys.version_info < (3, 6))' &&
        exec "$python" -BES "$nbf_job/sampler.py" "$$" "$nbf_mark" "$nbf_gpus"
    done
  ) </dev/null >/dev/null 2>&1 &
  nbf_samplers+=("$!")
  # A `wait` in the user's lines must not wait for it.
  disown "$!"
}

# nbf_end_measuring waits for the last reading. A sampler that is still starting ignores the signal, so it is repeated.
nbf_end_measuring() {
  local try
  for ((try = 0; try < 150; try++)); do
    kill -URG "${nbf_samplers[@]}" 2>/dev/null || break
    sleep 0.01
  done
}
