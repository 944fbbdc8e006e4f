package scheduler

import (
	"fmt"
	"strconv"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// Some sites start interactive jobs up to this long on reserved nodes.
const interactiveLimit = Duration(3 * time.Hour)

// These variables describe the allocation, until srun makes them describe its step.
const slurmShape = "SLURM_{NTASKS,NPROCS,NNODES,JOB_NUM_NODES,NTASKS_PER_NODE,TASKS_PER_NODE,CPUS_PER_TASK,TRES_PER_TASK,DISTRIBUTION} " +
	"SRUN_CPUS_PER_TASK"

// slurmStep runs its arguments as one task on the first node, with all that node's cores.
// It overlaps so that srun from a cell need not wait; as a variable, older versions ignore that.
// Where Slurm cannot bind tasks to cores, every srun would complain of being told not to.
const slurmStep = `export SLURM_OVERLAP=1 NBFERRY_SHAPE=$(declare -p ` + slurmShape + ` 2>/dev/null)
unset ` + slurmShape + `
bind=--cpu-bind=none
` + patience + `scontrol show config 2>/dev/null | grep -qE '^TaskPlugin *= (task/none|\(null\))$' && bind=
exec srun --nodes=1 --ntasks=1 --ntasks-per-node=1 $bind --export=ALL --input=none --job-name=nbferry "$@"`

var slurmStepCommand = "bash -c " + shellescape.Quote(slurmStep) + " step"

// These would make several jobs, or one that cannot be found again. The account carries over
// between salloc and sbatch, because the user does not choose which of them runs.
const slurmSubmitPrelude = `unset SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_CLUSTERS SALLOC_CLUSTERS
account=${SALLOC_ACCOUNT:-${SBATCH_ACCOUNT-}}
[[ -z $account ]] || export SALLOC_ACCOUNT=$account SBATCH_ACCOUNT=${SBATCH_ACCOUNT:-$account}
`

const slurmPrelude = "nbf_job_id=$SLURM_JOB_ID nbf_node=$SLURMD_NODENAME nbf_mark=SLURM_JOB_ID=$SLURM_JOB_ID\n"

// slurmShare needs the variables of the allocation. One task with no cores named has all that the node gave.
// srun in 22.05 and 23.02 takes the cores of each task only from a variable of its own.
const slurmShare = `nbf_cores=${SLURM_CPUS_PER_TASK:-$((${SLURM_NTASKS:-1} > ${SLURM_JOB_NUM_NODES:-1} ? 1 : ${SLURM_CPUS_ON_NODE:-1}))}
[[ -z ${SLURM_CPUS_PER_TASK-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
nbf_gpus=${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-${GPU_DEVICE_ORDINAL-}}}
[[ -z ${SLURM_GPUS-}${SLURM_GPUS_ON_NODE-} ]] || nbf_gpus=${nbf_gpus:-${CUDA_VISIBLE_DEVICES-}}
`

// srun and mpirun in a cell get the whole allocation, as they do in a batch job.
// salloc would release the allocation, but it may have died with its login node.
// scancel is looked up now, before modules and set-up lines change PATH.
const slurmStepPrelude = slurmPrelude + `unset ` + slurmShape + `
eval "${NBFERRY_SHAPE-}"
unset NBFERRY_SHAPE
` + slurmShare + `nbf_scancel=$(command -v scancel)
nbf_release() { unset "${!SCANCEL_@}"; "$nbf_scancel" "$nbf_job_id"; }
`

func (slurm) Plan(name string, r Resources) Plan {
	// The name is how the job is found again. It comes last, to beat the user's
	// arguments, and twice, in case the last of those takes the next word as its value.
	args := shellescape.QuoteCommand(append(slurmArgs(r), "--job-name="+name, "--job-name="+name))
	if !r.interactive() {
		return Plan{
			Submit: slurmSubmitPrelude + "exec sbatch " + args +
				` --no-requeue --open-mode=append --output="${3//%/%%}" --error="${3//%/%%}" "$1" "$2"`,
			Shown:   shellescape.QuoteCommand(append([]string{"sbatch"}, slurmArgs(r)...)),
			Prelude: slurmPrelude + slurmShare + "nbf_release() { :; }\n",
		}
	}
	return Plan{
		Submit:      slurmSubmitPrelude + "exec salloc " + args + " " + slurmStepCommand + ` bash "$1" "$2"`,
		Shown:       shellescape.QuoteCommand(append([]string{"salloc"}, slurmArgs(r)...)),
		Interactive: true,
		Prelude:     slurmStepPrelude,
	}
}

func (r Resources) interactive() bool {
	return r.Submit == SubmitInteractive || r.Submit != SubmitBatch && r.Time <= interactiveLimit
}

func slurmArgs(r Resources) []string {
	var args []string
	add := func(flag, value string) {
		if value != "" {
			args = append(args, "--"+flag+"="+value)
		}
	}
	count := func(flag string, n int) {
		if n > 0 {
			add(flag, strconv.Itoa(n))
		}
	}
	add("account", r.Account)
	add("partition", r.Partition)
	add("qos", r.QOS)
	count("time", r.Time.minutes())
	count("nodes", r.Nodes)
	if r.Nodes == 0 && r.Tasks == 0 && r.TasksPerNode == 0 {
		// Otherwise several GPUs may come on several nodes, where Jupyter sees only the first.
		count("nodes", 1)
	}
	count("ntasks", r.Tasks)
	count("ntasks-per-node", r.TasksPerNode)
	count("cpus-per-task", r.CPUsPerTask)
	add("mem", r.Memory.String())
	add("mem-per-cpu", r.MemoryPerCPU.String())
	add("gpus", r.GPUs.String())
	add("gres", r.GRES)
	add("constraint", r.Constraint)
	add("reservation", r.Reservation)
	if r.Exclusive {
		args = append(args, "--exclusive")
	}
	return append(args, r.Args...)
}

func (slurm) Enter(id string) string {
	return fmt.Sprintf(`%s --jobid=%s bash "$1" "$2"`, slurmStepCommand, shellescape.Quote(id))
}
