# LSF's part of a job's prelude.
# shellcheck disable=SC2034,SC2154

nbf_job_id=$LSB_JOBID nbf_node=${LSB_MCPU_HOSTS:-${LSB_HOSTS:-$HOSTNAME}} nbf_mark=LSB_JOBID=$LSB_JOBID
nbf_node=${nbf_node%% *} nbf_gpus=${CUDA_VISIBLE_DEVICES_ORIG:-${CUDA_VISIBLE_DEVICES-}}
nbf_release() { :; }

# The variable lists each host and then its slots.
nbf_export_grant() {
  local word position=0
  export NBFERRY_CORES=''
  for word in ${LSB_MCPU_HOSTS-}; do
    ((++position % 2)) || NBFERRY_CORES+="$word "
  done
}

# A queue may run a job again after its node has failed. The session has ended with the first run.
[[ -n ${nbf_inside-} ]] || ! grep -qsx "job=$LSB_JOBID" "$nbf_job/status" || exit 1
