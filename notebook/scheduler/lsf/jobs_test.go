package lsf

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
)

// needsLoginNodesTools is for tests that run a cluster's script on this computer.
func needsLoginNodesTools(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the script needs bash 4.2 and GNU coreutils")
	}
}

// listWithBjobs runs List's script in bash, with a bjobs that gives this answer ten minutes after the recorded job began.
func listWithBjobs(t *testing.T, answer scheduler.Output) ([]scheduler.Job, error) {
	t.Helper()
	needsLoginNodesTools(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"out": answer.Stdout, "err": answer.Stderr, "date": "#!/bin/sh\necho Dec 25 02:35:30 2026",
		"bjobs": fmt.Sprintf("#!/bin/sh\ncat out; cat err >&2; exit %d", answer.Exit),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	return Kind().New(nil).List(t.Context(), func(ctx context.Context, script string) (scheduler.Output, error) {
		var stdout, stderr strings.Builder
		bash := exec.CommandContext(ctx, "bash", "-c", "PATH=$PWD:$PATH\n"+script)
		bash.Dir, bash.Stdout, bash.Stderr = dir, &stdout, &stderr
		_ = bash.Run()
		return scheduler.Output{Stdout: stdout.String(), Stderr: stderr.String(), Exit: bash.ProcessState.ExitCode()}, nil
	})
}

func TestLSFListReadsRecordedAndWrappedOutput(t *testing.T) {
	jobs, err := listWithBjobs(t, scheduler.Output{Stderr: "No job found\n", Exit: 255})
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
	require.Equal(t, []scheduler.Job{
		{Status: scheduler.Status{ID: "1", Phase: scheduler.Running, Node: "node1", Limit: 3 * time.Hour, Left: 170 * time.Minute}, Name: "nb-a1", Partition: "normal"},
		{Status: scheduler.Status{ID: "4", Phase: scheduler.Suspended}, Name: "python train.py", Partition: "normal"},
		{Status: scheduler.Status{ID: "30[2]", Array: "30", TaskCount: 1, Phase: scheduler.Pending, Reason: "The user has reached his/her job slot limit", Wait: scheduler.WaitOwnJobs}, Name: "a, b> RUNLIMIT[2]", Partition: "gpu"},
	}, jobs)
}

func TestAFailedListIsNeverAnEmptyOne(t *testing.T) {
	for _, out := range []scheduler.Output{{}, {Stderr: "LSF is down. Please wait ...\n", Exit: 255}, {Stdout: "Job <7>, cut short\n"}} {
		_, err := listWithBjobs(t, out)
		require.ErrorAs(t, err, new(*scheduler.CommandError), out)
	}
}
