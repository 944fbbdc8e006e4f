package machine

import (
	"cmp"
	"strconv"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Tasks are what people see of each of a sweep's tasks.
func (st *State) Tasks() []session.Task { return st.tasksOf(st.Current(), st.Ended()) }

// tasksOf lists the tasks of a job, of which none waits or runs if it is over.
func (st *State) tasksOf(j *Job, over bool) []session.Task {
	kept := map[int]notebook.KeptTask{}
	for _, task := range st.Sweep().Kept {
		kept[task.Number] = task
	}
	plans := st.Sweep().Masked().Tasks()
	tasks := make([]session.Task, len(plans))
	for i, plan := range plans {
		task := j.Tasks[plan.Number]
		if earlier, isKept := kept[plan.Number]; isKept {
			task = Task{JobID: earlier.JobID, Files: earlier.Files, ExitCode: new(0), Finished: true}
		}
		shown := session.Task{TaskPlan: plan, JobID: task.JobID, Node: task.Node, Files: task.Files, ExitCode: task.ExitCode}
		switch {
		case task.Finished:
			shown.State = session.TaskFinished
		case task.Ending != nil && !j.gaveUp(task.Ending.Code):
			shown.State, shown.Status, shown.Problem = session.TaskFailed, task.Ending.Message, task.Ending
		case task.Ending != nil || over:
			shown.State = session.TaskStopped
		case task.JobID != "":
			shown.State, shown.Status = session.TaskRunning, task.describe(st.words())
		default:
			shown.State = session.TaskQueued
		}
		tasks[i] = shown
	}
	return tasks
}

// describe is what a running task does, unless that is simply its work.
func (task Task) describe(words session.Words) string {
	switch s := task.status; {
	case s == nil:
	case s.Step != notebook.StepRunning:
		return describeStep(words, s)
	case s.Progress.Cell > 0:
		return i18n.With("sweep.cell", (&Job{Progress: s.Progress}).cellArgs())
	}
	return ""
}

// sweep is nil for any other session.
func (st *State) sweep() *session.Sweep {
	asked := st.Sweep()
	if asked == nil {
		return nil
	}
	tasks := st.Tasks()
	shown := &session.Sweep{Each: asked.Each, Range: asked.Range, ScriptRange: asked.ScriptRange, Counts: session.CountTasks(tasks)}
	if shown.Counts.Failed > 0 {
		shown.Cause = typicalFailure(tasks).Problem.Code
	}
	return shown
}

// typicalFailure is the first of the tasks that failed in the most common way. One must have failed.
func typicalFailure(tasks []session.Task) (typical session.Task) {
	counts, most := map[session.Code]int{}, 0
	for _, task := range tasks {
		if task.Problem != nil {
			counts[task.Problem.Code]++
		}
	}
	for _, task := range tasks {
		if task.Problem != nil && counts[task.Problem.Code] > most {
			typical, most = task, counts[task.Problem.Code]
		}
	}
	return typical
}

// describeSweep has the counts speak for a sweep whose work has begun, and the first task for one that is setting up.
func (st *State) describeSweep(j *Job, state session.State, status string) (session.State, string) {
	if st.Sweep() == nil || j.Leaving() || j.Phase == "" || j.Phase == scheduler.Suspended {
		return state, status
	}
	if j.WasReady && !st.tasksCurrent(j) {
		return session.Reconnecting, status
	}
	tasks := st.Tasks()
	counts := session.CountTasks(tasks)
	if j.WasReady {
		waits := counts.Running == 0 && counts.Queued > 0 && j.Phase == scheduler.Pending
		return session.Running, i18n.Join(" ", counts.String()+".", i18n.When(waits, session.WaitStatus(j.status)))
	}
	for _, task := range tasks {
		if task.State == session.TaskRunning {
			return session.Starting, cmp.Or(task.Status, status)
		}
	}
	return state, status
}

func allFinished(counts session.TaskCounts) *session.Problem {
	p := session.Finished.Problem()
	p.Message = i18n.Count("sweep.finished", counts.Total)
	return p
}

// someFailed gives the cause that most of them share, with what would mend that.
func someFailed(tasks []session.Task, counts session.TaskCounts) *session.Problem {
	typical := typicalFailure(tasks)
	args := i18n.Args{"Subject": strconv.Itoa(counts.Failed), "Most": strconv.Itoa(counts.Total), "Name": strconv.Itoa(typical.Number)}
	p := session.NewProblem(session.SweepFailed, args, typical.Problem.Detail)
	args["Why"] = strings.TrimSpace(typical.Problem.Message)
	p.Message = i18n.Join(" ", p.Message, i18n.With("sweep.example", args))
	p.Offers, p.Field = typical.Problem.Offers, typical.Problem.Field
	return p
}
