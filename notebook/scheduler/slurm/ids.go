package slurm

import (
	"regexp"

	"nbferry/notebook/scheduler/internal/parse"
)

var (
	jobNumber = regexp.MustCompile(`^[1-9]\d{0,9}$`)
	// 7_3 and 7_[1,3-9:2%4]. Users may leave out the underscore before a bracket.
	arrayID = regexp.MustCompile(`^([1-9]\d{0,9})(?:_(\d+)|_?\[([\d,:-]+)(?:%\d+)?\])$`)
)

type arrayIDs struct{}

func (arrayIDs) Split(id string) (job string, tasks []int) {
	if m := arrayID.FindStringSubmatch(id); m != nil {
		if tasks = parse.Tasks(m[2] + m[3]); tasks != nil {
			return m[1], tasks
		}
	}
	return id, nil
}

// Join spells an id as scancel takes it, which is with neither a step nor a throttle.
func (arrayIDs) Join(job string, tasks []int) string {
	if len(tasks) == 1 {
		return job + "_" + parse.FormatTasks(tasks)
	}
	return job + "_[" + parse.FormatTasks(tasks) + "]"
}
