# shellcheck shell=bash
# The wrapper's steps that fit the job to its node.
# shellcheck disable=SC2154,SC2034

# nbf_show_cards makes cuda:0 the job's first card where the site has not: it may neither set
# CUDA_VISIBLE_DEVICES nor hide the node's other cards. Where it hides them it also renumbers
# ours, and their numbers on the node would then name nothing.
nbf_show_cards() {
  local visible commas=${nbf_gpus//[^,]/}
  [[ $nbf_gpus =~ ^[0-9]+(,[0-9]+)*$ ]] || return 0
  # CUDA would otherwise count the fastest card first.
  export CUDA_DEVICE_ORDER=${CUDA_DEVICE_ORDER:-PCI_BUS_ID}
  [[ -z ${CUDA_VISIBLE_DEVICES-} ]] || return 0
  visible=$(timeout 20 nvidia-smi -L 2>/dev/null | grep -c '^GPU ')
  ((visible > 0 && visible <= ${#commas} + 1)) || export CUDA_VISIBLE_DEVICES=$nbf_gpus
}
