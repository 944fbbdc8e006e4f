package scheduler

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A jobID is a job's number, with some of its tasks if it is an array. The number is 0 for text that is no id.
type jobID struct {
	number int
	tasks  []int
}

type task struct{ number, index int }

const (
	wholeJob = -1
	// mostTasks is Slurm's own limit on an array.
	mostTasks = 4_000_001
)

var (
	// 7, Slurm's 7_3 and 7_[1,3-9:2%4], and LSF's 7[3].
	idPattern    = regexp.MustCompile(`^([1-9]\d{0,9})(?:_(\d+)|_?\[([\d,:-]+)(?:%\d+)?\])?$`)
	rangePattern = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$`)
)

func readID(text string) jobID {
	m := idPattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return jobID{}
	}
	id := jobID{number: int(decimal(m[1]))}
	if m[2]+m[3] == "" {
		return id
	}
	for span := range strings.SplitSeq(m[2]+m[3], ",") {
		r := rangePattern.FindStringSubmatch(span)
		if r == nil {
			return jobID{}
		}
		first, last, step := int(decimal(r[1])), int(decimal(cmp.Or(r[2], r[1]))), max(1, int(decimal(r[3])))
		if last < first || len(id.tasks)+(last-first)/step >= mostTasks {
			return jobID{}
		}
		for index := first; index <= last; index += step {
			id.tasks = append(id.tasks, index)
		}
	}
	return id
}

func (id jobID) each() (all []task) {
	if id.number != 0 && id.tasks == nil {
		return []task{{id.number, wholeJob}}
	}
	for _, index := range id.tasks {
		all = append(all, task{id.number, index})
	}
	return all
}

// forSlurm spells an id as scancel takes it, which is with neither a step nor a throttle.
func (id jobID) forSlurm() string {
	number, tasks := strconv.Itoa(id.number), slices.Sorted(slices.Values(id.tasks))
	switch len(tasks) {
	case 0:
		return number
	case 1:
		return number + "_" + strconv.Itoa(tasks[0])
	}
	var spans []string
	for len(tasks) > 0 {
		n := 1
		for n < len(tasks) && tasks[n] == tasks[0]+n {
			n++
		}
		span := strconv.Itoa(tasks[0])
		if n > 1 {
			span += "-" + strconv.Itoa(tasks[n-1])
		}
		spans, tasks = append(spans, span), tasks[n:]
	}
	return number + "_[" + strings.Join(spans, ",") + "]"
}
