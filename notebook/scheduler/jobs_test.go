package scheduler

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler/internal/parse"
)

// serverIDs are a made-up scheduler's: 123.pbs01 is a job, 123[].pbs01 an array, and 123[4].pbs01 one of its tasks.
var serverIDs = ArrayIDs{Split: splitServerID, Join: joinServerID}

var serverTask = regexp.MustCompile(`^(\d+)\[(.+)\](\.\w+)$`)

func splitServerID(id string) (string, []int) {
	if m := serverTask.FindStringSubmatch(id); m != nil && parse.Tasks(m[2]) != nil {
		return m[1] + "[]" + m[3], parse.Tasks(m[2])
	}
	return id, nil
}

func joinServerID(job string, tasks []int) string {
	return strings.Replace(job, "[]", "["+parse.FormatTasks(tasks)+"]", 1)
}

func line(id, name string, phase Phase) Job {
	return NewJob(serverIDs, Status{ID: id, Phase: phase}, name, "")
}

func lines(ids string) (jobs []Job) {
	for id := range strings.FieldsSeq(ids) {
		jobs = append(jobs, line(id, "", Running))
	}
	return jobs
}

func idsOf(jobs []Job) string {
	var ids []string
	for _, j := range jobs {
		ids = append(ids, j.ID)
	}
	return strings.Join(ids, " ")
}

func TestIDsAreTheSchedulersOwnText(t *testing.T) {
	listed, err := Listing(serverIDs, lines("123[5-9].pbs01 122.pbs02 123[10].pbs01 99.pbs01 123[4].pbs01 122.pbs01"))
	require.NoError(t, err)
	require.Equal(t, "99.pbs01 122.pbs01 122.pbs02 123[4].pbs01 123[5-9].pbs01 123[10].pbs01", idsOf(listed))
	for ids, want := range map[string]string{
		"122.pbs01":                   "122.pbs01 []",
		"123[4].pbs01":                "123[4].pbs01 []",
		"123[].pbs01":                 "123[4].pbs01 123[5-9].pbs01 123[10].pbs01 []",
		"123[6].pbs01 123[8-9].pbs01": "123[6,8-9].pbs01 []",
		"122 123[3].pbs01 123_4":      " [122 123[3].pbs01 123_4]",
	} {
		chosen, unknown := Kind{Arrays: serverIDs}.Pick(listed, strings.Fields(ids))
		require.Equal(t, want, fmt.Sprint(idsOf(chosen), " ", unknown), ids)
	}
	chosen, unknown := Kind{}.Pick(listed, []string{"99.pbs01", "99"})
	require.Equal(t, "99.pbs01 [99]", fmt.Sprint(idsOf(chosen), " ", unknown), "with no arrays")
}

func TestAnArraysLinesAreOneJob(t *testing.T) {
	done, killed := line("123[1].pbs01", "sweep", Finished), line("123[2].pbs01", "sweep", Finished)
	waiting, running := line("123[5-9].pbs01", "sweep", Pending), line("123[4].pbs01", "sweep", Running)
	killed.Ending, running.Node = TimeLimit, "c1"
	require.Equal(t, Status{
		ID: "123[].pbs01", Array: "123[].pbs01", Phase: Running, Node: "c1", TaskCount: 8,
		Tasks: []Status{done.Status, waiting.Status, running.Status, killed.Status},
	}, ByName([]Job{done, waiting, running, killed})["sweep"])

	over := ByName([]Job{done, killed, line("123[3].pbs01", "sweep", Finished)})["sweep"]
	require.Equal(t, Finished, over.Phase)
	require.Equal(t, TimeLimit, over.Ending)
}

func TestAJobThatIsOverNeverHidesALiveOneOfItsName(t *testing.T) {
	for _, over := range []Phase{Finished, Finishing} {
		old, live := line("7.pbs01", "n", over), line("8.pbs01", "n", Pending)
		require.Equal(t, live.Status, ByName([]Job{old, live})["n"], over)
		require.Equal(t, live.Status, ByName([]Job{live, old})["n"], over)
	}
}

func TestOnlyUnfinishedJobsCountTowardsTheLimit(t *testing.T) {
	jobs := make([]Job, MaxJobs+1)
	_, err := Listing(serverIDs, jobs)
	require.ErrorIs(t, err, ErrTooManyJobs)
	jobs[0].Phase = Finished
	_, err = Listing(serverIDs, jobs)
	require.NoError(t, err)
}
