//go:build linux

package slurm

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test cluster has one version of Slurm, and others spell a job's record differently.
func TestAJobsVariablesAreReadFromItsRecord(t *testing.T) {
	t.Parallel()
	for record, want := range map[string]string{
		"NumNodes=1 NumCPUs=8 NumTasks=2 CPUs/Task=4 MinMemoryNode=1.50G TresBind=gres/gpu:per_task:1 TresPerTask=cpu=4,gres/gpu:h100=1": "CPUS_PER_TASK=4 " +
			"GPUS_PER_TASK=h100:1 JOB_NUM_NODES=1 MEM_PER_NODE=1536 NNODES=1 NPROCS=2 NTASKS=2 TASKS_PER_NODE=2 TRES_BIND=gres/gpu:per_task:1",
		"NumNodes=1 NumCPUs=192 NumTasks=1 CPUs/Task=1 MinMemoryNode=2T TresPerJob=gpu:4": "GPUS=4 JOB_NUM_NODES=1 MEM_PER_NODE=2097152 NNODES=1",
		"NumTasks=N/A CPUs/Task=N/A MinMemoryNode=0 TresPerJob=gres/shard:2":              "",
		"": "",
	} {
		cmd := exec.CommandContext(t.Context(), "bash", "-c", recordScript+
			`record=" $0 "; export_tasks; export_gpus; export_memory; for name in "${!SLURM_@}"; do echo "${name#SLURM_}=${!name}"; done`, record)
		cmd.Env = []string{}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(strings.Fields(string(out)), " "), record)
	}
}
