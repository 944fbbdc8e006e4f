# Shows the job its own GPUs, and no others of the node's.
# shellcheck disable=SC2154,SC2034

# nbf_set_visible_gpus makes cuda:0 the job's first card where the site has not: it may neither set
# CUDA_VISIBLE_DEVICES nor hide the node's other cards. Where it hides them it also renumbers
# ours, and their numbers on the node would then name nothing.
nbf_set_visible_gpus() {
  [[ $nbf_gpus =~ ^[0-9]+(,[0-9]+)*$ ]] || return 0
  if ! type -P nvidia-smi >/dev/null && nbf_has_amd_gpus; then
    nbf_set_visible_amd_gpus
    return
  fi
  # CUDA would otherwise count the fastest card first.
  export CUDA_DEVICE_ORDER=${CUDA_DEVICE_ORDER:-PCI_BUS_ID}
  [[ -n ${CUDA_VISIBLE_DEVICES-} ]] || nbf_only_job_gpus_visible '^GPU ' nvidia-smi -L || export CUDA_VISIBLE_DEVICES=$nbf_gpus
}

# nbf_only_job_gpus_visible PATTERN COMMAND... counts the cards that the command lists, by their lines.
nbf_only_job_gpus_visible() {
  local visible commas=${nbf_gpus//[^,]/}
  visible=$(timeout 20 "${@:2}" 2>/dev/null | grep -c "$1")
  ((visible > 0 && visible <= ${#commas} + 1))
}

# Slurm sets every vendor's variable unless it has been configured with the GPUs' vendor.
nbf_has_amd_gpus() {
  [[ -n ${ROCR_VISIBLE_DEVICES-} && -z ${CUDA_VISIBLE_DEVICES-} || -e /dev/kfd ]] || [[ -n $(type -P rocm-smi rocminfo) ]]
}

# ROCm picks cards by ROCR_VISIBLE_DEVICES, and then picks among those, counted from 0, by the other variables.
nbf_set_visible_amd_gpus() {
  local name count=0 numbers=''
  if [[ -z ${ROCR_VISIBLE_DEVICES-} ]]; then
    [[ -n ${CUDA_VISIBLE_DEVICES-}${HIP_VISIBLE_DEVICES-} ]] || nbf_only_job_gpus_visible 'Device Type: *GPU' rocminfo ||
      export CUDA_VISIBLE_DEVICES=$nbf_gpus
    return 0
  fi
  for _ in ${ROCR_VISIBLE_DEVICES//,/ }; do numbers+=,$((count++)); done
  for name in {CUDA,HIP}_VISIBLE_DEVICES GPU_DEVICE_ORDINAL; do
    [[ ${!name-} != "$ROCR_VISIBLE_DEVICES" ]] || export "$name=${numbers#,}"
  done
}
