package notebook_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/console"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
	"nbferry/testdata/testbed"
)

// newGPUAccount is on the Slurm with accounting, whose cards few other tests take.
func newGPUAccount(t *testing.T) *account {
	t.Helper()
	a := newAccount(t)
	a.User = a.cluster.NewUser(t, testbed.UserOptions{Accounting: true})
	return a
}

// gpuJob never has other tests' jobs queue behind it.
func gpuJob(submit scheduler.Submit, args string) scheduler.Resources {
	return scheduler.Resources{Submit: submit, Partition: "gpu", Nodes: 1, Args: append(strings.Fields(args), "--nice=10000")}
}

// Five cards are more than a socket has, and one core is on one socket.
const acrossSockets = "--gpus=a100:5 --cpus-per-task=1"

// cancel frees the job's cards, and does not wait for its end.
func (j *run) cancel() {
	j.t.Helper()
	check(j.t, j.Scheduler.Cancel(j.t.Context(), j.Shell, j.job.Name()))
}

// seenBy is probeJob for a job that is then of no more use.
func (a *account) seenBy(r scheduler.Resources, lines string) string {
	a.t.Helper()
	j, seen := a.probeJob(r, lines)
	j.cancel()
	return seen
}

// seenWhenEntered is seenBy in an allocation whose salloc has gone.
func (a *account) seenWhenEntered(r scheduler.Resources, lines string) string {
	a.t.Helper()
	r.Submit, r.Args = scheduler.SubmitInteractive, append([]string{"--no-shell"}, r.Args...)
	j := a.launch(notebook.Request{Resources: r, Setup: probing(lines)})
	id := j.await("the grant", "", func(r notebook.Report) bool { return r.SubmitDone }).Submission.ID
	check(a.t, a.StartInAllocation(a.t.Context(), j.job, id))
	defer j.cancel()
	return j.answer()
}

// seenByAScript runs lines in a script of the user's own. sbatch --wait would look only every few seconds.
func (a *account) seenByAScript(r scheduler.Resources, lines string) string {
	a.t.Helper()
	r.Submit = scheduler.SubmitBatch
	a.WriteFile(a.t, "own.sh", "#!/bin/bash\n{ "+lines+"\n} >own.new 2>&1; mv own.new own")
	a.Run(a.t, "rm -f own; "+a.Scheduler.Plan("own", r).CommandLine+" --output=/dev/null own.sh")
	return a.awaitFile("own")
}

func (a *account) awaitFile(name string) string {
	a.t.Helper()
	var text []byte
	testbed.Eventually(a.t, "the file "+name, func() bool {
		var err error
		text, err = os.ReadFile(a.Path(name))
		return err == nil
	})
	return strings.TrimSpace(string(text))
}

// grantProbe prints what a job is told of itself, and what each task of a plain srun gets. Cards' numbers differ from job to job.
const grantProbe = `env | grep -E '^SLURM_(N(TASKS|PROCS|NODES|ODELIST)|JOB_(NUM|CPUS|NODELIST)|TASKS_PER|CPUS_|MEM_PER|GPU|TRES|STEP|SRUN|OVERLAP|DISTRIB)|^PMIX?_' | sort
echo "cards ${CUDA_VISIBLE_DEVICES//[0-9]/N}, ${SLURM_JOB_GPUS//[0-9]/N}"
srun bash -c 'echo "task $SLURM_PROCID has ${CUDA_VISIBLE_DEVICES//[0-9]/N}"' | sort`

// Slurm's record of a job does not tell a count of 1 from none, nor --gpus-per-node from --gres.
var notOnRecord = regexp.MustCompile(`(?m)^SLURM_((NTASKS|NPROCS|CPUS_PER_TASK)=1|GPUS_PER_NODE=.*)\n`)

func TestAJobSeesWhatAScriptOfTheUsersOwnWould(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args, profile string
		cards         int
	}{
		"across sockets":  {args: acrossSockets, cards: 5},
		"gres":            {args: "--gres=gpu:2 --ntasks=2 --mem=1G", cards: 2},
		"per node":        {args: "--gpus-per-node=a100:2 --ntasks-per-node=2 --mem-per-cpu=300", cards: 2},
		"per task":        {args: "--gpus-per-task=1 --ntasks=2 --cpus-per-task=2", cards: 2},
		"tasks per card":  {args: "--gpus=2 --ntasks-per-gpu=2", cards: 2},
		"per socket":      {args: "--gpus-per-socket=2 --sockets-per-node=1 --ntasks=1", cards: 2},
		"shares per card": {args: "--gpus=2 --cpus-per-gpu=2 --mem-per-gpu=1G", cards: 2},
		"bound":           {args: "--gpus=2 --ntasks=2 --gpu-bind=single:1", cards: 2},
		"exported":        {args: "--ntasks=2", profile: "export {SALLOC,SBATCH}_{GPUS_PER_TASK=1,MEM_PER_GPU=1G} SLURM_MPI_TYPE=pmi2 CUDA_VISIBLE_DEVICES=7", cards: 2},
	} {
		t.Run(name, func(t *testing.T) {
			a := newGPUAccount(t)
			a.WriteFile(t, ".bash_profile", c.profile)
			want := a.seenByAScript(gpuJob("", c.args), grantProbe)
			contains(t, want, "cards N"+strings.Repeat(",N", c.cards-1)+", ", "task 0 has N")
			assert.Equal(t, want, a.seenBy(gpuJob(scheduler.SubmitInteractive, c.args), grantProbe), "under salloc")
			if testbed.All() || c.profile != "" {
				assert.Equal(t, want, a.seenBy(gpuJob(scheduler.SubmitBatch, c.args), grantProbe), "under sbatch")
			}
			entered := a.seenWhenEntered(gpuJob("", c.args), grantProbe)
			assert.Equal(t, notOnRecord.ReplaceAllString(want, ""), notOnRecord.ReplaceAllString(entered, ""), "in an empty allocation")
		})
	}
}

func TestAJobOnTwoNodesSeesWhatAScriptWould(t *testing.T) {
	a := newAccount(t)
	request := scheduler.Resources{Partition: "wide", Nodes: 2, TasksPerNode: 2, CPUsPerTask: 3, Memory: 1536}
	want := a.seenByAScript(request, grantProbe)
	contains(t, want, "SLURM_JOB_NODELIST=c[1-2]", "task 3 has")
	assert.Equal(t, want, a.seenBy(request, grantProbe), "under salloc")
	assert.Equal(t, want, a.seenWhenEntered(request, grantProbe), "in an empty allocation")
}

func TestASallocThatIsLateLeavesAnEnteredJobRunning(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".bash_profile", "export PATH=~/bin:$PATH")
	a.WriteFile(t, "bin/srun", `#!/bin/bash
		[[ $* == *--version ]] || ! mkdir ~/first 2>/dev/null || until [[ -e ~/waiting ]]; do sleep 0.1; done
		exec /usr/bin/srun "$@"`)
	j := a.launch(notebook.Request{Setup: "echo >waiting; sleep 600"})
	testbed.Eventually(t, "salloc's srun", func() bool { _, err := os.Stat(a.Path("first")); return err == nil })
	check(t, a.StartInAllocation(t.Context(), j.job, j.status().ID))
	report := j.await("that srun to give way", "step=setup", func(r notebook.Report) bool {
		return r.SubmitDone || strings.Contains(r.SubmitLog, "already running")
	})
	equal(t, "salloc has ended", report.SubmitDone, false)
	equal(t, "the job", j.status().Phase, scheduler.Running)
	j.stop()
}

func TestTheJobHasAllItsCardsOnASlurmWithNoInteractiveStep(t *testing.T) {
	a := newGPUAccount(t)
	a.WriteFile(t, ".bash_profile", "export PATH=~/bin:$PATH SLURM_MPI_TYPE=pmi2")
	a.WriteFile(t, "bin/srun", "#!/bin/bash\n"+`exec /usr/bin/srun "${@/#--interactive/--no-such-option}"`)
	equal(t, "the job", a.seenBy(gpuJob(scheduler.SubmitInteractive, acrossSockets),
		`echo "${CUDA_VISIBLE_DEVICES//[0-9]/N} ${SLURM_JOB_GPUS//[0-9]/N} ${SLURM_STEP_ID-}${PMI_FD-}$(srun hostname)"`), "N,N,N,N,N N,N,N,N,N g1")
}

// script is a Console that types its text and keeps what is printed.
type script struct {
	text    string
	typed   bool
	printed strings.Builder
}

func (s *script) Read(ctx context.Context) (console.Input, error) {
	if s.typed {
		<-ctx.Done()
	}
	s.typed = true
	return console.Input{Keys: []byte(s.text), End: true}, ctx.Err()
}

func (s *script) Write(out console.Output) error {
	_, err := s.printed.Write(out.Data)
	return err
}

// inShell runs lines in the session's shell, and returns all that they print.
func (j *run) inShell(lines string) string {
	j.t.Helper()
	r, typed := j.await("the agent", "", func(r notebook.Report) bool { return r.Agent.Port != 0 }), &script{text: lines}
	conn, err := dialer(j.Forward(j.t, testbed.Login, fmt.Sprint(r.Status.Node, ":", r.Agent.Port)))(j.t.Context())
	check(j.t, err)
	kind, _ := kinds.Named("slurm")
	command, err := notebook.ShellCommand(j.job, kind, notebook.ShellRequest{})
	check(j.t, err)
	bash, err := agent.Start(j.t.Context(), conn, r.Agent, agent.Command{Args: command, Silence: testbed.Patience})
	check(j.t, err)
	code, err := bash.Attend(j.t.Context(), typed)
	check(j.t, err)
	equal(j.t, "the shell's exit code", code, 0)
	return strings.TrimSpace(typed.printed.String())
}

// waiting returns a job that has run its set-up lines, and then costs nothing.
func (a *account) waiting(r scheduler.Resources, lines string) *run {
	a.t.Helper()
	j := a.launch(notebook.Request{Resources: r, Setup: lines + "\nsh -c 'echo >waiting; exec sleep 600'"})
	a.awaitFile("waiting")
	return j
}

func TestTheShellHasWhatTheWorkHas(t *testing.T) {
	t.Parallel()
	for _, submit := range submits {
		t.Run(string(submit), func(t *testing.T) {
			a := newGPUAccount(t)
			a.WriteFile(t, ".bash_profile", "ulimit -S -v 4000000; export SLURM_MPI_TYPE=pmi2")
			const probe = "{ " + grantProbe + "; ulimit -v -s; } </dev/null"
			j := a.waiting(gpuJob(submit, acrossSockets), "ulimit -S -s 20000; "+probe+" >work")
			assert.Equal(t, a.awaitFile("work"), j.inShell(probe))
			// Where a site confines each step to its devices, the shell can open those of the work.
			equal(t, "the steps", j.inShell("squeue --noheader --steps --jobs=$SLURM_JOB_ID | wc -l"), "1")
		})
	}
}

func TestOnAMDNodesTheCardsAreChosenOnce(t *testing.T) {
	t.Parallel()
	const probe = `echo "${ROCR_VISIBLE_DEVICES/#$SLURM_JOB_GPUS/granted} ${CUDA_VISIBLE_DEVICES-unset}"`
	request := gpuJob(scheduler.SubmitInteractive, "--gpus=2")
	t.Run("Slurm sets ROCm's variable alone", func(t *testing.T) {
		a := newGPUAccount(t)
		a.LeaveGPUsUnset(t)
		equal(t, "cards", a.seenBy(request, probe), "granted unset")
	})
	t.Run("Slurm sets every maker's", func(t *testing.T) {
		a := newGPUAccount(t)
		a.WriteFile(t, ".bash_profile", "export PATH=~/bin:$PATH")
		a.WriteFile(t, "bin/rocm-smi", "#!/bin/sh")
		// With one card taken, the job's own cannot be 0 and 1.
		a.Run(t, "salloc --no-shell --nice=10000 --partition=gpu --gpus=1")
		equal(t, "cards", a.seenBy(request, probe+`; echo "$GPU_DEVICE_ORDINAL"`), "granted 0,1\n0,1")
	})
}

func TestMPIRunsInACell(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "ranks.py", "from mpi4py import MPI\nprint(MPI.COMM_WORLD.allreduce(1), end='')")
	kernel := a.launch(notebook.Request{
		Resources: scheduler.Resources{Submit: scheduler.SubmitInteractive, Tasks: 2},
		Modules:   []string{"notebook/6"},
		// The kernel is the environment's, and the server need not be built.
		Setup: "module load conda-mpi/4; export OMPI_MCA_btl=self,tcp; python3 -m ipykernel install --user",
	}).connect().Kernel()
	equal(t, "mpirun", shell(kernel, "mpirun python3 ranks.py"), "22")
	equal(t, "the kernel's own world", kernel.Run("from mpi4py import MPI; MPI.COMM_WORLD.size"), "1")
	equal(t, "srun", shell(kernel, "srun printenv SLURM_NTASKS"), "2\n2")
}

// submitChild submits a job that asks for everything in another way than its parent, and notes what that sees.
const submitChild = `sbatch --quiet --nodes=1 --mem-per-cpu=100 --output=child.new --wrap '
env | grep -E "^(SLURM_(NTASKS|CPUS|MEM|GPU|TRES|STEP|OVERLAP|OPEN|EXPORT)|SRUN_|CUDA_V|ROCR_|OMP_|MPLBACKEND)" | sort
srun hostname; type -P sbatch; mv child.new child'`

func TestAJobThatIsSubmittedFromTheJobIsAsOneFromTheLoginNode(t *testing.T) {
	t.Parallel()
	for _, submit := range submits {
		t.Run(string(submit), func(t *testing.T) {
			a := newGPUAccount(t)
			a.WriteFile(t, ".bash_profile", "export OMP_NUM_THREADS=7")
			child := func() string {
				defer a.Run(t, "rm child")
				return a.awaitFile("child")
			}
			a.Run(t, submitChild)
			want := child()
			contains(t, want, "OMP_NUM_THREADS=7", "\nc1\n")

			j := a.waiting(gpuJob(submit, "--gpus=1 --ntasks=2 --cpus-per-task=3 --mem=1G"),
				"MPLBACKEND=module://matplotlib_inline.backend_inline "+submitChild+"\nsalloc --quiet --mem-per-cpu=100 srun hostname >allocated 2>&1 || true")
			assert.Equal(t, want, child(), "from the set-up")
			equal(t, "salloc from the set-up", a.awaitFile("allocated"), "c1")
			equal(t, "the shell's sbatch", j.inShell(submitChild), "")
			assert.Equal(t, want, child(), "from the shell")

			if submit == scheduler.SubmitBatch {
				check(t, a.Launch(t.Context(), notebook.Manifest{
					ID: a.Name + "work", Request: notebook.Request{Resources: scheduler.Resources{Submit: submit, Tasks: 2, Memory: 1024}},
					Work: &notebook.Work{Kind: notebook.WorkScript, File: "chain.sh", Text: submitChild},
				}, 1, notebook.BindAll))
				assert.Equal(t, want, child(), "from a batch job's script")
			}
		})
	}
}

func TestExportedSettingsDoNotBreakTheJobsSteps(t *testing.T) {
	a := newAccount(t)
	for _, profile := range []string{"SBATCH_EXPORT=NONE {SLURM,SRUN}_EXPORT_ENV=NONE", "SLURM_MEM_PER_CPU=100 SLURM_GPUS=1 SLURM_NTASKS=3"} {
		a.WriteFile(t, ".bash_profile", "export "+profile)
		for _, submit := range submits {
			equal(t, string(submit)+" with "+profile, a.seenBy(scheduler.Resources{Submit: submit, Memory: 1024},
				"export COURSE=ml; rm -f step.out; for _ in 1 2; do srun --output=step.out printenv COURSE; done; cat step.out"), "ml")
		}
	}
}

func TestTheLoginNodesLimitsStayThere(t *testing.T) {
	t.Parallel()
	for _, submit := range submits {
		t.Run(string(submit), func(t *testing.T) {
			a := newAccount(t)
			// These are hard limits there, and Slurm makes soft ones of them.
			a.WriteFile(t, ".bash_profile", "[[ $SLURM_JOB_ID ]] || ulimit -v 4000000 -d 4000000 -t 600 -f 100000 -u 500 -n 300 -s 20000 -c 0")
			request := scheduler.Resources{Submit: submit, Memory: 16 << 10}
			equal(t, "limits", a.seenBy(request, `srun python3 -c 'import mmap; mmap.mmap(-1, 6 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)'
				for limit in v d t f u; do [[ $(ulimit -S -$limit) == $(ulimit -H -$limit) ]] || ulimit -S -$limit; done
				echo $(($(ulimit -n) > 300)) $(ulimit -s) $(ulimit -c)`), "1 20000 0")
			if submit == scheduler.SubmitBatch {
				request.Args = []string{"--propagate=ALL"}
				equal(t, "a limit that was asked for", a.seenBy(request, "ulimit -v"), "4000000")
			}
		})
	}
}
