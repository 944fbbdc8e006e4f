# Unpacks the agent on a node, and runs it. The caller sets key, bind and archive.
# shellcheck disable=SC2154,SC1091

run_agent() {
  local folder try
  # NFS may not show a new file until its folder is listed.
  for ((try = 0; try < 90; try++)); do
    ls "${key%/*}" >/dev/null || return
    [[ ! -e $key ]] || break
    sleep 1
  done
  folder=$(mktemp -d) && base64 -d <<<"$archive" | TAR_OPTIONS='' tar -xzmof - -C "$folder" && source "$folder/agent.sh" && cd / || return
  # The job's end may leave no time to clean up, and the files are not needed once it runs.
  nbf_keep_agent '' "$folder/agent.py" "$key" "$bind" | {
    IFS= read -r try
    rm -rf "$folder"
    echo "$try"
  }
}
run_agent
