# Classifies the variables that Slurm sets and reads. Its commands take many of them as options.

# nbf_slurm_names KIND... sets nbf_names to the names of the variables of these kinds. Not all of them are set.
nbf_slurm_names() {
  local kind
  nbf_names=()
  for kind; do
    case $kind in
      shape) # What an allocation has. srun asks for the same again.
        nbf_names+=("${!SLURM_NTASKS@}" "${!SLURM_CPUS_PER_@}" "${!SLURM_MEM_PER_@}" "${!SLURM_GPUS_PER_@}" "${!SLURM_TRES_@}"
          SLURM_{NPROCS,NODELIST,NNODES,JOB_NUM_NODES,TASKS_PER_NODE,GPUS,GPU_BIND,GPU_FREQ,GRES_FLAGS}
          SLURM_{DISTRIBUTION,DIST_PLANESIZE,THREADS_PER_CORE,OVERCOMMIT} SRUN_CPUS_PER_TASK)
        ;;
      step) # What a step's task has and a batch script has not. MPI libraries take it to mean that srun launched them.
        nbf_names+=("${!SLURM_STEP@}" "${!SLURM_SRUN_@}" "${!SLURM_PTY_@}" "${!SLURM_CPU_BIND@}" "${!SLURM_PMI@}"
          SLURM_{LAUNCH_NODE_IPADDR,UMASK} SRUN_DEBUG PMI_{FD,JOBID,RANK,SIZE})
        ;;
      settings) # What users export for an srun of their own.
        nbf_names+=(SLURM_{LABELIO,STD{IN,OUT,ERR}MODE,OPEN_MODE,EXPORT_ENV,GRES,CONSTRAINT,EXACT,EXCLUSIVE,OVERLAP,TIMELIMIT}
          SLURM_{HINT,CPU_BIND,MEM_BIND,MPI_TYPE,BCAST,NCORES_PER_SOCKET,NSOCKETS_PER_NODE} SRUN_{EXPORT_ENV,INPUT,OUTPUT,ERROR})
        ;;
      job) # The rest of what belongs to one job.
        nbf_names+=("${!SLURM_JOB@}" "${!SLURM_NODE@}" "${!SLURM_TOPOLOGY_@}" "${!SLURM_ARRAY_@}"
          SLURM_{{CPUS,GPUS,SHARDS}_ON_NODE,PROCID,LOCALID,GTIDS,TASK_PID,TMPDIR,OPEN_MODE,OVERLAP}
          {CUDA,ROCR}_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK)
        ;;
    esac
  done
}
