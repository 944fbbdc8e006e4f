package model

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// ReadTasks is the Call for the folders of a sweep's tasks, and TaskFolder counts each that it opens.
const ReadTasks, TaskFolder Call = "read tasks", "open a task's folder"

// A task is one of an array's.
type task struct {
	phase  scheduler.Phase
	ending scheduler.Ending
	// status is nil until it runs, and logged is what the scheduler has written into its log.
	status  *notebook.Status
	logged  scheduler.Ending
	output  string
	endedAt time.Time
}

func (j *Job) isArray() bool { return j.Work != nil && j.Work.Sweep != nil }

// enqueueTasks follows enqueue.
func (j *Job) enqueueTasks() {
	if !j.isArray() {
		return
	}
	j.tasks = map[int]*task{}
	for _, number := range j.Work.Sweep.Array().Tasks {
		j.tasks[number] = &task{phase: scheduler.Pending}
	}
}

// startTasks starts as many as may run, and ends the array after its last.
func (j *Job) startTasks() bool {
	array, running := j.Work.Sweep.Array(), 0
	for _, number := range array.Tasks {
		t := j.tasks[number]
		if t.phase == scheduler.Pending && (array.AtOnce == 0 || running < array.AtOnce) {
			id := fmt.Sprintf("%s_%d", j.status.ID, number)
			t.phase, t.output = scheduler.Running, "task "+id+" began\n"
			t.status = &notebook.Status{JobID: id, Node: "c1", Step: notebook.StepRunning, Files: notebook.Files{Output: Home + "/c1-" + id + ".out"}}
			j.cluster.rules.Files[t.status.Files.Output] = t.output
		}
		if t.phase == scheduler.Running {
			running++
		}
	}
	if j.status.Phase = scheduler.Running; running == 0 {
		j.finish("", "")
	}
	return true
}

func (t *task) end(ending scheduler.Ending, exit notebook.Exit) {
	if t.phase == scheduler.Finished {
		return
	}
	if t.status != nil && exit != "" {
		t.status.Exit, t.logged = exit, ending
	}
	t.phase, t.ending, t.endedAt = scheduler.Finished, ending, time.Now()
}

// FinishTask ends a running task's work.
func (j *Job) FinishTask(number, code int) {
	defer j.cluster.lock()()
	j.tasks[number].status.ExitCode = &code
	j.tasks[number].end("", notebook.ExitDone)
	j.then(queueTakes, j.startTasks)
}

// EndTask is the scheduler's doing. A node that fails leaves no word in the task's folder.
func (j *Job) EndTask(number int, ending scheduler.Ending) {
	defer j.cluster.lock()()
	if ending == scheduler.NodeFailure {
		j.tasks[number].end(ending, "")
	}
	j.tasks[number].end(ending, notebook.ExitSignal)
	j.then(queueTakes, j.startTasks)
}

// taskLines are the array's in the queue. As in Slurm, a task that is cancelled while others wait leaves no line.
func (j *Job) taskLines(whole scheduler.Status) (lines []scheduler.Job) {
	for _, number := range slices.Sorted(maps.Keys(j.tasks)) {
		t, line := j.tasks[number], whole
		if t.phase == scheduler.Finished && (time.Since(t.endedAt) > listedFor || t.status == nil && j.live()) {
			continue
		}
		line.ID, line.Array, line.TaskCount, line.Phase, line.Ending = fmt.Sprintf("%s_%d", whole.ID, number), whole.ID, 1, t.phase, t.ending
		lines = append(lines, scheduler.Job{Status: line, Name: j.name})
	}
	return lines
}

func (c *Cluster) tasksOf(session string) map[int]*task {
	all := map[int]*task{}
	if f := c.folders[session]; f != nil {
		for _, j := range f.jobs {
			maps.Copy(all, j.tasks)
		}
	}
	return all
}

func (s site) ReadTasks(ctx context.Context, session string, settled, _ []int) (map[int]notebook.Report, error) {
	return ask(ctx, s.conn, ReadTasks, func() (map[int]notebook.Report, error) {
		reports := map[int]notebook.Report{}
		for number, t := range s.tasksOf(session) {
			if t.status == nil || slices.Contains(settled, number) {
				continue
			}
			s.counts[TaskFolder]++
			r := notebook.Report{Full: true, Status: new(*t.status)}
			if t.phase == scheduler.Finished {
				r.Status.Silence, r.Ending, r.Output = time.Since(t.endedAt), t.logged, t.output
			}
			reports[number] = r
		}
		return reports, nil
	})
}

func (s site) TaskOutput(ctx context.Context, session string, number int, offset int64) (notebook.Output, error) {
	return ask(ctx, s.conn, Output, func() (notebook.Output, error) {
		var text string
		if t := s.tasksOf(session)[number]; t != nil {
			text = t.output
		}
		return partOf(text, offset), nil
	})
}
