package scheduler

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/wording"
)

// An Array is the tasks of one job array.
type Array struct {
	// Tasks are their numbers, in rising order.
	Tasks []int
	// AtOnce is the most that may run at the same time, or 0 for any number.
	AtOnce int
}

// An ArrayPlanner is a Scheduler that has job arrays.
type ArrayPlanner interface {
	// PlanArray is Plan for a batch job with those tasks. The scheduler's own output for task N goes to the file "${3}N.log".
	// The Prelude also sets nbf_array_id and nbf_task, and nbf_own_ids where each task has a nbf_job_id of its own.
	PlanArray(name string, r Resources, tasks Array) Plan
}

// An ArrayLimit is a limit of the site's that refused a job array.
type ArrayLimit struct {
	// OfJobs is set for one on how many jobs may be in the queue. Any other is on the numbers of the tasks.
	OfJobs bool
	// Highest is the highest number that a task may have, where that is known.
	Highest int
}

var (
	// Pages and word processors put these into a range.
	rangeNoise = strings.NewReplacer("–", "-", "—", "-", "−", "-", "[", "", "]", "")
	rangeGap   = regexp.MustCompile(`[\s\p{Zs}]*([-,:%])[\s\p{Zs}]*`)
)

// ParseArray reads a range such as 1,5,10-20:2%4. With only its last part, or with no text, there are no Tasks.
func ParseArray(text string) (Array, error) {
	list, limit, limited := strings.Cut(rangeGap.ReplaceAllString(strings.TrimSpace(rangeNoise.Replace(text)), "$1"), "%")
	tasks := parse.Tasks(list)
	slices.Sort(tasks)
	atOnce, err := strconv.ParseUint(limit, 10, 31)
	if tasks == nil && list != "" || limited && err != nil {
		return Array{}, wording.Errorf("%.40q is not a range of tasks; write it like 1-20, or 1,5,9, or 0-100:10, and add %%4 to run 4 at a time", text)
	}
	return Array{Tasks: slices.Compact(tasks), AtOnce: int(atOnce)}, nil
}

// List spells the tasks alone.
func (a Array) List() string { return parse.FormatTasks(a.Tasks) }

// Limit spells AtOnce as it follows a list.
func (a Array) Limit() string {
	if a.AtOnce == 0 {
		return ""
	}
	return "%" + strconv.Itoa(a.AtOnce)
}
