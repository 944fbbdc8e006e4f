# Tells the sampler what the job was given, also where its request left that to the site.

nbf_export_grant() {
  local run count cores=() total=0 megabytes hundredths
  local pattern='^([0-9]+)(\(x([0-9]+)\))?$' memory='[,=]mem=([0-9]+)(\.([0-9][0-9]))?([MGT])'
  for run in ${SLURM_JOB_CPUS_PER_NODE//,/ }; do
    [[ $run =~ $pattern ]] || continue
    for ((count = ${BASH_REMATCH[3]:-1}; count > 0; count--)); do
      cores+=("${BASH_REMATCH[1]}") total=$((total + BASH_REMATCH[1]))
    done
  done
  ((total > 0)) || return 0
  megabytes=$(nbf_first_amount "${SLURM_MEM_PER_NODE-}" 1 "${SLURM_MEM_PER_CPU-}" "${cores[0]}" "${SLURM_MEM_PER_GPU-}" "${SLURM_GPUS_ON_NODE-}")
  # salloc does not tell a job of the memory that it got by default. A line such as TRES=cpu=3,mem=1.50G,node=2 has it for all nodes.
  if [[ -z $megabytes && -z ${SLURM_MEM_PER_NODE-}${SLURM_MEM_PER_CPU-} &&
    $(timeout -s KILL 10 scontrol show job "$SLURM_JOB_ID" | grep -E '^ *(Alloc)?TRES=') =~ $memory ]]; then
    hundredths=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[3]:-00}))
    case ${BASH_REMATCH[4]} in
      G) hundredths=$((hundredths << 10)) ;;
      T) hundredths=$((hundredths << 20)) ;;
    esac
    megabytes=$(((hundredths * cores[0] / total + 50) / 100))
  fi
  export NBFERRY_CORES="${cores[*]}" NBFERRY_MEGABYTES=$megabytes
}

# nbf_first_amount SIZE COUNT... prints the product of the first pair of positive numbers.
nbf_first_amount() {
  local positive='^[1-9][0-9]* [1-9][0-9]*$'
  while (($# > 1)); do
    [[ "$1 $2" =~ $positive ]] && echo $(($1 * $2)) && return
    shift 2
  done
}
