package scheduler

import (
	"cmp"
	"slices"
)

// A Job is one line of a user's queue. The waiting tasks of a Slurm array share one, with an ID such as 7_[3-9].
type Job struct {
	Status
	Name, Partition string
}

// Tasks is how many of an array's tasks the job stands for, or 0 if it is no part of one.
func (j Job) Tasks() int { return len(readID(j.ID).tasks) }

// ByName is what Query would have said of the listed jobs.
func ByName(listed []Job) map[string]Status {
	named := map[string]Status{}
	for _, j := range listed {
		if earlier, twice := named[j.Name]; !twice || earlier.Phase == Finished {
			named[j.Name] = j.Status
		}
	}
	return named
}

// Pick returns what the ids name of the listed jobs, and the ids that name nothing. An array's number names
// all of its tasks. Where only some of a line's tasks are named, its ID is narrowed to those.
func Pick(listed []Job, ids []string) (chosen []Job, unknown []string) {
	wanted, found := map[task]bool{}, map[task]bool{}
	for _, id := range ids {
		for _, t := range readID(id).each() {
			wanted[t] = true
		}
	}
	for _, j := range listed {
		id := readID(j.ID)
		part := jobID{number: id.number}
		whole := wanted[task{id.number, wholeJob}]
		for _, index := range id.tasks {
			if t := (task{id.number, index}); wanted[t] {
				found[t], part.tasks = true, append(part.tasks, index)
			}
		}
		if !whole && part.tasks == nil {
			continue
		}
		if !whole && len(part.tasks) < len(id.tasks) {
			j.ID = part.forSlurm()
		}
		found[task{id.number, wholeJob}], chosen = true, append(chosen, j)
	}
	for _, id := range ids {
		if !slices.ContainsFunc(readID(id).each(), func(t task) bool { return found[t] }) {
			unknown = append(unknown, id)
		}
	}
	return chosen, unknown
}

// sortJobs puts the oldest first, so that a line keeps its place from one list to the next.
func sortJobs(jobs []Job) []Job {
	first := make(map[string]task, len(jobs))
	for _, j := range jobs {
		if tasks := readID(j.ID).each(); tasks != nil {
			first[j.ID] = tasks[0]
		}
	}
	slices.SortStableFunc(jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(first[a.ID].number, first[b.ID].number), cmp.Compare(first[a.ID].index, first[b.ID].index))
	})
	return jobs
}

// inTurns runs a command on a few hundred ids at a time, so that none holds the shared shell for long.
// One that fails, as it does for a job that has just ended, does not keep the rest from running.
func inTurns(ids []string, run func([]string) error) (failure error) {
	for some := range slices.Chunk(ids, 200) {
		failure = cmp.Or(failure, run(some))
	}
	return failure
}
