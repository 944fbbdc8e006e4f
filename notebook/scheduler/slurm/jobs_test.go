package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/shell"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func jobsNumbered(ids string) (jobs []scheduler.Job) {
	for id := range strings.FieldsSeq(ids) {
		jobs = append(jobs, scheduler.NewJob(arrayIDs, scheduler.Status{ID: id}, "", ""))
	}
	return jobs
}

func idsOfJobs(jobs []scheduler.Job) string {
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
		chosen, unknown := Kind().Pick(listed, strings.Fields(names))
		require.Equal(t, want, fmt.Sprint(idsOfJobs(chosen), " ", unknown), names)
	}
}

func TestAnArraysTasksSurviveBeingSpelled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 30, rapid.ID).Draw(t, "tasks")
		job, read := arrayIDs.Split(arrayIDs.Join("7", tasks))
		require.Equal(t, "7", job)
		require.Equal(t, slices.Sorted(slices.Values(tasks)), read)
	})
}

func TestScancelIsGivenEachArrayOnce(t *testing.T) {
	listed := jobsNumbered("7 8_1 8_[3-9:2%2] 9_1 9_[2-1000]")
	for names, want := range map[string]string{"7 8_1 8_[5-7]": "7 '8_[1,5,7]'", "9_[1-1000] 8_3": "8_3 9"} {
		chosen, _ := Kind().Pick(listed, strings.Fields(names))
		var scripts []string
		require.NoError(t, slurm{}.CancelListed(t.Context(), func(_ context.Context, script string) (scheduler.Output, error) {
			scripts = append(scripts, strings.TrimPrefix(script, cleanEnvironment+shell.Timeout))
			return scheduler.Output{}, nil
		}, chosen, listed))
		require.Equal(t, []string{"scancel " + want}, scripts)
	}
}

func squeueList(rows ...string) scheduler.Output {
	return scheduler.Output{Stdout: "JOBID|<M>NAME<M>|STATE|NODELIST|TIME_LIMIT|TIME_LEFT|START_TIME|PARTITION|REASON\n" + strings.Join(rows, "\n") + "\n"}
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
		require.Equal(t, []scheduler.Job{
			{Status: scheduler.Status{ID: "9", Phase: scheduler.Pending, Reason: "ReqNodeNotAvail, UnavailableNodes:c[1,2]|x", Wait: scheduler.WaitNodesDown}, Name: name, Partition: "a,b"},
			{Status: scheduler.Status{ID: "12", Phase: scheduler.Running, Node: "c1,c2", Limit: time.Hour, Left: 59 * time.Minute}, Name: "mixed", Partition: "wide"},
		}, jobs)
	})
}

func TestAFailedListIsNeverAnEmptyOne(t *testing.T) {
	cut := squeueList("9|<M>half a name")
	timedOut := squeueList()
	timedOut.Stderr = "slurm_load_jobs error: Socket timed out on send/recv operation"
	for _, out := range []scheduler.Output{{}, cut, timedOut} {
		_, err := readSqueueList(out, "<M>")
		require.ErrorAs(t, err, new(*scheduler.CommandError), out)
	}
}
