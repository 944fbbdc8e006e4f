# What the main.sh of every app shares.
# shellcheck disable=SC2154

# nbf_prepare_app makes sure of all that the app needs.
nbf_prepare_app() {
  if [[ -n $nbf_app_program ]] && ! type -P "$nbf_app_program" >/dev/null; then
    echo "nbferry: there is no program $nbf_app_program on PATH"
    nbf_fail no-app "$nbf_app_program"
  fi
  nbf_make_socket_folder || nbf_fail disk
  nbf_find_app
  nbf_prepare '' ${nbf_app_optional:+--optional}
}

# nbf_supervise MODULE [ARGUMENT...] runs that module's app until the session ends.
nbf_supervise() {
  local python=${nbf_server_python:-$nbf_python}
  nbf_step jupyter
  nbf_await_agent "$python" || nbf_fail jupyter
  "$python" -B "$nbf_job/supervisor.py" --app="$1" --job-id="$nbf_job_id" --node="$nbf_node" --mark="$nbf_mark" --bind="$nbf_bind" \
    --step-command="${nbf_step_command-}" --gpus="$nbf_gpus" --idle-stop="$nbf_idle_stop" "${@:2}" || nbf_fail jupyter
}
