package lsf

import (
	"regexp"
	"strings"

	"nbferry/notebook/scheduler/internal/parse"
)

var (
	jobNumber = regexp.MustCompile(`^[1-9]\d{0,9}$`)
	// 7[3] and 7[1,3-9:2]. Users may put an underscore after the number.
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

func (arrayIDs) Join(job string, tasks []int) string {
	return job + "[" + parse.FormatTasks(tasks) + "]"
}

// isJobID guards bkill, to which 0 means every job.
func isJobID(id string) bool {
	number, _ := arrayIDs{}.Split(id)
	return jobNumber.MatchString(number)
}

// arrayName is the name that a job was submitted under. LSF adds the index to each task's.
func arrayName(name string) string {
	if at := strings.LastIndexByte(name, '['); at > 0 && strings.HasSuffix(name, "]") {
		return name[:at]
	}
	return name
}
