# Runs Jupyter under the supervisor, until either ends.
# shellcheck disable=SC2154

source "$nbf_job/server.sh" || exit

nbf_main() {
  nbf_prepare_app
  nbf_supervise jupyter_served "$nbf_app_modules" "$(PATH=$nbf_original_path stat -f -c %T "$HOME")"
}
