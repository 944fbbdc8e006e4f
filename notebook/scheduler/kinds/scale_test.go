//go:build linux

package kinds

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
)

const longQueue = 50_000

// queueOf returns a Shell on this computer, with the login shell's limit on output, where the user has that many jobs.
func queueOf(t testing.TB, count int) scheduler.Shell {
	t.Helper()
	dir := t.TempDir()
	standIn, err := filepath.Abs("testdata/long-queue.sh")
	require.NoError(t, err)
	for _, name := range []string{"squeue", "bjobs"} {
		require.NoError(t, os.Symlink(standIn, filepath.Join(dir, name)))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "count"), []byte(strconv.Itoa(count)), 0o600))
	return func(ctx context.Context, script string) (scheduler.Output, error) {
		bash := exec.CommandContext(ctx, "bash", "-c", "PATH=$0:$PATH\n"+script, dir)
		out, err := bash.Output()
		require.Less(t, len(out), 4<<20)
		return scheduler.Output{Stdout: string(out)}, err
	}
}

// recording returns a Shell that runs nothing and notes each script, which must fit in one argument of a program.
func recording(t testing.TB, scripts *[]string) scheduler.Shell {
	return func(_ context.Context, script string) (scheduler.Output, error) {
		require.Less(t, len(script), 128<<10)
		*scripts = append(*scripts, script)
		return scheduler.Output{}, nil
	}
}

func listAndCancel(t testing.TB, name string, sh scheduler.Shell) (listed []scheduler.Job, scripts []string) {
	t.Helper()
	kind, _ := Named(name)
	listed, err := kind.New(nil).List(t.Context(), sh)
	require.NoError(t, err)
	ids := make([]string, len(listed))
	for i, j := range listed {
		ids[i] = j.ID
	}
	chosen, unknown := kind.Pick(listed, ids)
	require.Empty(t, unknown)
	require.NoError(t, kind.New(nil).CancelListed(t.Context(), recording(t, &scripts), chosen, listed))
	return listed, scripts
}

func TestALongQueueIsListedAndCancelled(t *testing.T) {
	for _, name := range []string{"slurm", "lsf"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listed, scripts := listAndCancel(t, name, queueOf(t, longQueue))
			require.Equal(t, longQueue, len(listed))
			require.Equal(t, "41000000 align-sample-000000-0000000 running", fmt.Sprint(listed[0].ID, " ", listed[0].Name, " ", listed[0].Phase))
			require.Equal(t, scheduler.WaitOwnJobs, listed[longQueue-1].Wait)
			require.Equal(t, longQueue, strings.Count(strings.Join(scripts, "\n"), " 410"))
		})
	}
}

func TestLSFFindsOneJobInALongQueue(t *testing.T) {
	t.Parallel()
	const name = "align-sample-000001-0007919"
	kind, _ := Named("lsf")
	found, err := kind.New(nil).Query(t.Context(), queueOf(t, longQueue), []string{name})
	require.NoError(t, err)
	require.Equal(t, "41000001", found[name].ID)
}

func TestScatteredTasksOfALargeArrayAreCancelled(t *testing.T) {
	kind, _ := Named("slurm")
	listed := []scheduler.Job{scheduler.NewJob(kind.Arrays, scheduler.Status{ID: "7_[0-99999]"}, "sweep", "")}
	chosen, _ := kind.Pick(listed, []string{"7_[0-99999:2]"})
	var scripts []string
	require.NoError(t, kind.New(nil).CancelListed(t.Context(), recording(t, &scripts), chosen, listed))
	var cancelled []int
	for _, id := range regexp.MustCompile(`7_\[.*?\]`).FindAllString(strings.Join(scripts, "\n"), -1) {
		_, tasks := kind.Arrays.Split(id)
		cancelled = append(cancelled, tasks...)
	}
	_, want := kind.Arrays.Split("7_[0-99999:2]")
	require.Equal(t, want, cancelled)
}

// BenchmarkListAndCancel times this computer's part, and not the login node's.
func BenchmarkListAndCancel(b *testing.B) {
	for _, name := range []string{"slurm", "lsf"} {
		for _, count := range []int{longQueue / 10, longQueue} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				sh := queueOf(b, count)
				untimed := func(ctx context.Context, script string) (scheduler.Output, error) {
					b.StopTimer()
					defer b.StartTimer()
					out, err := sh(ctx, script)
					b.ReportMetric(float64(len(out.Stdout)), "B/list")
					return out, err
				}
				for b.Loop() {
					listAndCancel(b, name, untimed)
				}
			})
		}
	}
}
