# Runs code-server under the supervisor, until either ends.
# shellcheck disable=SC2154

source "$nbf_job/server.sh" || exit

nbf_main() {
  nbf_prepare_app
  nbf_supervise code_server_served "$(type -P code-server)"
}
