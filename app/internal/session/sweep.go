package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// What can be wrong with a sweep.
const (
	// SweepFailed is the ending of one in which some tasks did not finish.
	SweepFailed    Code = "sweep-failed"
	SweepNoArrays  Code = "sweep-no-arrays"
	SweepFromZero  Code = "sweep-from-zero"
	SweepTooHigh   Code = "sweep-number-too-high"
	SweepTooMany   Code = "sweep-too-many-jobs"
	SweepNoRange   Code = "sweep-no-range"
	SweepNotOneJob Code = "sweep-not-one-job"
	NotASweep      Code = "not-a-sweep"
	UnknownTask    Code = "unknown-task"
	RetryTooEarly  Code = "retry-too-early"
	RetryNeedless  Code = "retry-needless"
	RetriedAlready Code = "retried-already"
)

// A Sweep is a batch job's work that is run many times, and how far that has got.
type Sweep struct {
	Each []notebook.Variable `json:"each,omitempty"`
	// Range was given for this run, and ScriptRange by the script's directive.
	Range       string     `json:"range,omitempty"`
	ScriptRange string     `json:"script_range,omitempty"`
	Counts      TaskCounts `json:"counts"`
	// Cause is the Ending of the most tasks that have failed.
	Cause Code `json:"cause,omitempty"`
}

// Asked is what the user gave, from which the sweep can be run anew.
func (s *Sweep) Asked() *notebook.Sweep {
	if s == nil || len(s.Each) == 0 && s.Range == "" {
		return nil
	}
	return &notebook.Sweep{Each: s.Each, Range: s.Range}
}

// TaskCounts are how many tasks there are in all, and in each TaskState.
type TaskCounts struct {
	Total    int `json:"total"`
	Queued   int `json:"queued"`
	Running  int `json:"running"`
	Finished int `json:"finished"`
	Failed   int `json:"failed"`
	Stopped  int `json:"stopped"`
}

// CountTasks counts them.
func CountTasks(tasks []Task) TaskCounts {
	in := map[TaskState]int{}
	for _, task := range tasks {
		in[task.State]++
	}
	return TaskCounts{len(tasks), in[TaskQueued], in[TaskRunning], in[TaskFinished], in[TaskFailed], in[TaskStopped]}
}

// String reads like "12 of 20 finished, 1 failed, 4 running, 3 waiting".
func (c TaskCounts) String() string {
	some := func(state TaskState, n int) string {
		return i18n.When(n > 0, i18n.Count(i18n.ID("sweep.count."+state), n))
	}
	finished := i18n.With("sweep.count.finished", i18n.Args{"Done": strconv.Itoa(c.Finished), "Total": strconv.Itoa(c.Total)})
	return i18n.Join(", ", finished, some(TaskFailed, c.Failed), some(TaskStopped, c.Stopped), some(TaskRunning, c.Running), some(TaskQueued, c.Queued))
}

// A TaskState is where one task stands.
type TaskState string

// The states of a task. One is stopped if its sweep was stopped or refused before it could end by itself.
const (
	TaskQueued   TaskState = "queued"
	TaskRunning  TaskState = "running"
	TaskFinished TaskState = "finished"
	TaskFailed   TaskState = "failed"
	TaskStopped  TaskState = "stopped"
)

// Label is the state's name for people.
func (s TaskState) Label() string { return i18n.Text(i18n.ID("sweep.state." + s)) }

// A Task is one run of a Sweep's work.
type Task struct {
	// TaskPlan has its values with their secrets hidden.
	notebook.TaskPlan
	State TaskState `json:"state"`
	// Status says more than State, where there is more to say.
	Status string `json:"status,omitempty"`
	// JobID is empty until it has begun.
	JobID string `json:"job_id,omitempty"`
	Node  string `json:"node,omitempty"`
	notebook.Files
	ExitCode *int `json:"exit_code,omitempty"`
	// Problem is why it failed.
	Problem *Problem `json:"problem,omitempty"`
}

// Over reports whether nothing more will come of the task.
func (t Task) Over() bool { return t.State != TaskQueued && t.State != TaskRunning }

// TaskID stands for one of a session's tasks in Logs and ReadJobFile.
func (id ID) TaskID(number int) ID { return id + "_" + ID(strconv.Itoa(number)) }

// SplitTask is the reverse of TaskID.
func (id ID) SplitTask() (whole ID, number int, isTask bool) {
	before, after, _ := strings.Cut(string(id), "_")
	number, err := strconv.Atoi(after)
	return ID(before), number, err == nil
}

// Sweep is nil unless the session is one.
func (s Session) Sweep() *Sweep {
	if s.Work == nil {
		return nil
	}
	return s.Work.Sweep
}

// OfTask shows one of a sweep's tasks as a batch job of its own, whose output and files can be read.
func (s Session) OfTask(t Task) Session {
	work := *s.Work
	work.Sweep, work.Files, work.Task = nil, t.Files, &t.TaskPlan
	s.ID, s.Work, s.JobID, s.Node, s.ExitCode, s.Alerts = s.ID.TaskID(t.Number), &work, t.JobID, t.Node, t.ExitCode, nil
	s.Status, s.Problem = cmp.Or(t.Status, t.State.Label()), t.Problem
	switch t.State {
	case TaskFinished:
		s.State, s.Ending = Ended, Finished
	case TaskFailed:
		s.State, s.Ending = Ended, t.Problem.Code
	case TaskStopped:
		s.State, s.Ending = Ended, Stopped
	default:
	}
	return s
}

// ParseSweep reads each NAME=A,B,C and a range as they were typed. It gives nil where all are blank.
func ParseSweep(each []string, tasks string) (*notebook.Sweep, error) {
	sweep := &notebook.Sweep{Range: strings.TrimSpace(settings.PlainSpaces(tasks))}
	for _, text := range each {
		if text = strings.TrimSpace(settings.PlainSpaces(text)); text == "" {
			continue
		}
		v, err := notebook.ParseVariable(text)
		if err != nil {
			return nil, err
		}
		sweep.Each = append(sweep.Each, v)
	}
	if sweep.Each == nil && sweep.Range == "" {
		return nil, nil
	}
	return sweep, sweep.Check()
}

// SweepObjection is why a sweep, which may be nil, cannot be given to a scheduler. Its script's directives must have been read.
func SweepObjection(sweep *notebook.Sweep, name settings.Scheduler) *Problem {
	if sweep == nil {
		return nil
	}
	if err := sweep.Check(); err != nil {
		return BadRequest.About(err.Error(), "")
	}
	_, hasArrays := name.Kind().New(nil).(scheduler.ArrayPlanner)
	switch tasks := sweep.Array().Tasks; {
	case !hasArrays:
		return SweepNoArrays.Problem()
	case len(tasks) == 0:
		return SweepNoRange.Problem()
	case slices.Min(tasks) < name.Kind().Arrays.Lowest:
		return SweepFromZero.Problem()
	}
	return nil
}

// OverArrayLimit is the refusal of a sweep of that many tasks.
func OverArrayLimit(limit scheduler.ArrayLimit, tasks int, detail string) *Problem {
	if limit.OfJobs {
		return SweepTooMany.About(strconv.Itoa(tasks), detail)
	}
	return SweepTooHigh.About(i18n.When(limit.Highest > 0, strconv.Itoa(limit.Highest)), detail)
}

// CanRetry holds for a sweep that has ended with tasks left to do, once it or the one that it retries has reached the queue.
func (s Session) CanRetry() bool {
	return s.Sweep() != nil && s.State == Ended && s.Ending != Finished && (s.JobID != "" || s.Sweep().Counts.Finished > 0)
}

// Retry is the request that runs again those of an ended sweep's tasks that did not finish, with a change to what they ask for.
// It reads the work's file again if that is on this computer.
func (s Session) Retry(cluster settings.Cluster, change settings.Change) (r RunRequest, err error) {
	w := s.Work
	if s.Sweep() == nil {
		return r, NotASweep.About(string(s.ID), "")
	}
	r = RunRequest{Retries: s.ID, Given: w.Given.With(change), Work: notebook.Work{Kind: w.Kind, Command: w.Command, File: w.File, Arguments: w.Arguments}}
	// A file on this computer takes the place of these.
	delete(r.Given, "requirements")
	delete(r.Given, "requirements-text")
	r.Cluster, r.Profile, r.Request = cluster, s.Profile, s.Request
	// A script's directives are read again, and lead on from the same folder.
	r.Request.Dir = cmp.Or(w.StartDir, s.Request.Dir)
	if r.Request, err = change.Apply(r.Request); err != nil {
		return r, BadRequest.About(err.Error(), "")
	}
	if r.Request, err = WithLocalFiles(r.Request); err != nil || w.Source == "" {
		return r, err
	}
	// A file of the same path on the cluster would be another one.
	if r, err = r.WithFile(w.Source); err == nil && r.Source == "" {
		err = WorkUnread.About(w.Source, "")
	}
	return r, err
}
