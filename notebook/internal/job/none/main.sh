# Holds the job's environment for an editor, which comes in through the agent.
# shellcheck disable=SC2154

source "$nbf_job/server.sh" || exit

nbf_main() {
  nbf_prepare_app
  nbf_supervise none_served
}
