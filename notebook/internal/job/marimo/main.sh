# Runs marimo under the supervisor, until either ends. Its kernels are copies of itself, so it runs in the user's Python.
# shellcheck disable=SC2154

source "$nbf_job/server.sh" || exit

nbf_main() {
  nbf_prepare_app
  nbf_supervise marimo_served "$nbf_python" "$nbf_borrowed"
}
