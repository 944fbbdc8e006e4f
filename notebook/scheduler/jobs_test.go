package scheduler

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func jobsNumbered(ids string) (jobs []Job) {
	for id := range strings.FieldsSeq(ids) {
		jobs = append(jobs, Job{Status: Status{ID: id}})
	}
	return jobs
}

func idsOfJobs(jobs []Job) string {
	var ids []string
	for _, j := range jobs {
		ids = append(ids, j.ID)
	}
	return strings.Join(ids, " ")
}

func TestPickTakesOnlyWhatIsNamed(t *testing.T) {
	listed := jobsNumbered("7 8_1 8_2 8_[3-9,11-19:4%2] 9[1] 9[2] 70")
	for names, want := range map[string]string{
		"7":               "7 []",
		"7 7":             "7 []",
		"8":               "8_1 8_2 8_[3-9,11-19:4%2] []",
		"8_2 8_15":        "8_2 8_15 []",
		"8_[2-5] 8_19":    "8_2 8_[3-5,19] []",
		"8_[3-19]":        "8_[3-9,11-19:4%2] []",
		"9[2]":            "9[2] []",
		"9 6":             "9[1] 9[2] [6]",
		"8_12 7_1 0 -u *": " [8_12 7_1 0 -u *]",
		"7.0 7+0 8_[5-3] 8_[1-999999999] 8_[1-9:0]": " [7.0 7+0 8_[5-3] 8_[1-999999999] 8_[1-9:0]]",
	} {
		chosen, unknown := Pick(listed, strings.Fields(names))
		require.Equal(t, want, fmt.Sprint(idsOfJobs(chosen), " ", unknown), names)
	}
}

func TestAnArraysTasksSurviveBeingSpelled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 30, rapid.ID).Draw(t, "tasks")
		require.Equal(t, jobID{7, slices.Sorted(slices.Values(tasks))}, readID(jobID{7, tasks}.forSlurm()))
	})
}

func TestScancelIsGivenEachArrayOnce(t *testing.T) {
	listed := jobsNumbered("7 8_1 8_[3-9:2%2] 9_1 9_[2-1000]")
	for names, want := range map[string]string{"7 8_1 8_[5-7]": "7 '8_[1,5,7]'", "9_[1-1000] 8_3": "8_3 9"} {
		chosen, _ := Pick(listed, strings.Fields(names))
		var scripts []string
		require.NoError(t, slurm{}.CancelListed(t.Context(), func(_ context.Context, script string) (Output, error) {
			scripts = append(scripts, strings.TrimPrefix(script, slurmPlain+patience))
			return Output{}, nil
		}, chosen, listed))
		require.Equal(t, []string{"scancel " + want}, scripts)
	}
}

func squeueList(rows ...string) Output {
	return Output{Stdout: "JOBID|<M>NAME<M>|STATE|NODELIST|TIME_LIMIT|TIME_LEFT|START_TIME|PARTITION|REASON\n" + strings.Join(rows, "\n") + "\n"}
}

func TestSqueueListKeepsAnyNameAndJoinsAHeterogeneousJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.SampledFrom([]rune("a|,\n\r \x1b<é9"))).Draw(t, "name")
		jobs, err := readSqueueList(squeueList(
			"12+1|<M>part<M>|RUNNING|c2|1:00:00|59:00|1|wide|None",
			"12+0|<M>mixed<M>|RUNNING|c1|1:00:00|59:00|1|wide|None",
			"9|<M>"+name+"<M>|PENDING||UNLIMITED|UNLIMITED|N/A|a,b|ReqNodeNotAvail, UnavailableNodes:c[1,2]|x",
		), "<M>")
		require.NoError(t, err)
		require.Equal(t, []Job{
			{Status{ID: "9", Phase: Pending, Reason: "ReqNodeNotAvail, UnavailableNodes:c[1,2]|x", Wait: WaitNodesDown}, name, "a,b"},
			{Status{ID: "12", Phase: Running, Node: "c1,c2", Limit: time.Hour, Left: 59 * time.Minute}, "mixed", "wide"},
		}, jobs)
	})
}

func TestAFailedListIsNeverAnEmptyOne(t *testing.T) {
	cut := squeueList("9|<M>half a name")
	timedOut := squeueList()
	timedOut.Stderr = "slurm_load_jobs error: Socket timed out on send/recv operation"
	for _, out := range []Output{{}, cut, timedOut} {
		_, err := readSqueueList(out, "<M>")
		require.ErrorAs(t, err, new(*CommandError), out)
	}
	for _, out := range []Output{{}, {Stderr: "LSF is down. Please wait ...\n", Exit: 255}, {Stdout: "Job <7>, cut short\n"}} {
		_, err := listWithBjobs(t, out)
		require.ErrorAs(t, err, new(*CommandError), out)
	}
}

// needsLoginNodesTools is for tests that run a cluster's script on this computer.
func needsLoginNodesTools(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the script needs bash 4.2 and GNU coreutils")
	}
}

// listWithBjobs runs List's script in bash, with a bjobs that gives this answer ten minutes after the recorded job began.
func listWithBjobs(t *testing.T, answer Output) ([]Job, error) {
	t.Helper()
	needsLoginNodesTools(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"out": answer.Stdout, "err": answer.Stderr, "date": "#!/bin/sh\necho Dec 25 02:35:30 2026",
		"bjobs": fmt.Sprintf("#!/bin/sh\ncat out; cat err >&2; exit %d", answer.Exit),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	return lsfKind.New(nil).List(t.Context(), func(ctx context.Context, script string) (Output, error) {
		var stdout, stderr strings.Builder
		bash := exec.CommandContext(ctx, "bash", "-c", "PATH=$PWD:$PATH\n"+script)
		bash.Dir, bash.Stdout, bash.Stderr = dir, &stdout, &stderr
		_ = bash.Run()
		return Output{stdout.String(), stderr.String(), bash.ProcessState.ExitCode()}, nil
	})
}

func TestLSFListReadsRecordedAndWrappedOutput(t *testing.T) {
	jobs, err := listWithBjobs(t, Output{Stderr: "No job found\n", Exit: 255})
	require.NoError(t, err)
	require.Empty(t, jobs)

	long := recorded(t, "volclava", "bjobs -l 1", 0)
	long.Stdout += `------------------------------------------------------------------------------

Job <30[2]>, Job Name <a, b> RUNLIMIT[2]>, User <stu>, Project <default>, Statu
                     s <PEND>, Queue <gpu>, Command <sleep 9>
Fri Dec 25 02:25:28: Submitted from host <login1>, CWD <$HOME>;
 PENDING REASONS:
 The user has reached his/her job slot limit;

Job <4>, User <stu>, Project <default>, Status <USUSP>, Queue <normal>, Command
                      <python train.py>
`
	jobs, err = listWithBjobs(t, long)
	require.NoError(t, err)
	require.Equal(t, []Job{
		{Status{ID: "1", Phase: Running, Node: "node1", Limit: 3 * time.Hour, Left: 170 * time.Minute}, "nb-a1", "normal"},
		{Status{ID: "4", Phase: Suspended}, "python train.py", "normal"},
		{Status{ID: "30[2]", Phase: Pending, Reason: "The user has reached his/her job slot limit", Wait: WaitOwnJobs}, "a, b> RUNLIMIT[2]", "gpu"},
	}, jobs)
}

func BenchmarkListAndPickTenThousandJobs(b *testing.B) {
	var rows, ids []string
	for i := range 10000 {
		ids = append(ids, fmt.Sprint("7_", i))
		rows = append(rows, ids[i]+"|<M>sweep<M>|RUNNING|c1|1:00:00|59:00|1|main|None")
	}
	for out := squeueList(rows...); b.Loop(); {
		jobs, err := readSqueueList(out, "<M>")
		if chosen, _ := Pick(jobs, ids); err != nil || len(chosen) != len(ids) {
			b.Fatal(len(chosen), err)
		}
	}
}
