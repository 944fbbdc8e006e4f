# Runs Jupyter under its supervisor, until either ends.
# shellcheck disable=SC2154

nbf_main() {
  nbf_make_socket_folder
  nbf_find_jupyter
  nbf_prepare
  nbf_step jupyter
  nbf_await_agent "$nbf_server_python" || nbf_fail jupyter
  "$nbf_server_python" -B "$nbf_job/supervisor.py" \
    --job-id="$nbf_job_id" --node="$nbf_node" --mark="$nbf_mark" --interface="$nbf_interface" --bind="$nbf_bind" \
    --step-command="${nbf_step_command-}" --gpus="$nbf_gpus" --idle-stop="$nbf_idle_stop" \
    --home-filesystem="$(PATH=$nbf_original_path stat -f -c %T "$HOME")" || nbf_fail jupyter
}
