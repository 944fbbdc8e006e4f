package machine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A sweep is one Job, whose own folder has no status. The scheduler says when the array is over, and each task's
// folder how that task went. So the counts outlast the scheduler's memory, and are the same on any computer.

// A Task is what is known of one of a sweep's tasks. Its exported fields are stored.
type Task struct {
	// JobID is set once it has begun.
	JobID    string           `json:"job_id,omitempty"`
	Node     string           `json:"node,omitempty"`
	Files    notebook.Files   `json:"files,omitzero"`
	ExitCode *int             `json:"exit_code,omitempty"`
	Ending   *session.Problem `json:"ending,omitempty"`
	// Finished takes the place of the Ending of one that exited with 0.
	Finished        bool             `json:"finished,omitempty"`
	SchedulerEnding scheduler.Ending `json:"verdict,omitempty"`
	// Settled is set once its folder has been read late enough to hold all that it will.
	Settled bool `json:"settled,omitempty"`

	status *notebook.Status
	// overAt is when the scheduler was first seen not to have it queued or running, and exitAt when its own ending was.
	overAt, exitAt time.Time
}

func (task Task) ended() bool { return task.Finished || task.Ending != nil }

// taskReading is how the reads of the tasks' folders stand.
type taskReading struct {
	attempts
	// began is that of the last read that was answered, and askedAt when the last of all was asked for.
	began, askedAt time.Time
	// alive is set if that found a recent heartbeat.
	alive bool
}

const (
	// perTaskRead spaces the reads of a large sweep, which cost a shared file system a listing and a file for each task that runs.
	perTaskRead = 50 * time.Millisecond
	// taskReadTries is how often a read may fail before the sweep is left to end without it.
	taskReadTries = 5
)

// Sweep is nil unless the session is one.
func (r *Record) Sweep() *notebook.Sweep {
	if r.Batch == nil {
		return nil
	}
	return r.Batch.Sweep
}

// hasTasks holds for a sweep's job that may have reached the scheduler.
func (st *State) hasTasks(j *Job) bool {
	return st.Sweep() != nil && j.Launched && j.report.Submission.Refusal == "" && (j.Phase != "" || j.report.SubmitDone)
}

// beginTaskRead has the tasks read once after each read of the session's folder, at most.
func (st *State) beginTaskRead(j *Job, now time.Time) bool {
	due := st.hasTasks(j) && j.Ending == nil && st.folderReadAt.After(j.readingTasks.askedAt)
	// A stop does not wait for the pause after a large read.
	if due && j.Leaving() && j.readingTasks.failures == 0 {
		j.readingTasks.notBefore = now
	}
	if due = due && j.readingTasks.begin(now); due {
		j.readingTasks.askedAt = now
	}
	return due
}

// taskRead is the effect for that.
func (st *State) taskRead(j *Job) Effect {
	e := st.effect(OpReadTasks, j)
	e.SentAt = j.readingTasks.askedAt
	for _, number := range st.Sweep().Array().Tasks {
		if task := j.Tasks[number]; task.Settled {
			e.SettledTasks = append(e.SettledTasks, number)
		} else if !j.overAt(task).IsZero() {
			e.OverTasks = append(e.OverTasks, number)
		}
	}
	return e
}

func (j *Job) overAt(task Task) time.Time { return timing.Sooner(task.overAt, j.GoneAt) }

// applyTaskLines takes in which tasks the scheduler has. A task that it leaves out has been forgotten, or was cancelled while it waited.
func (st *State) applyTaskLines(j *Job, startedAt, now time.Time) {
	if st.Sweep() == nil {
		return
	}
	// These were those of one task.
	j.Node, j.StartedAt, j.EndsAt = "", cmp.Or(startedAt, j.StartedAt), time.Time{}
	if len(j.status.Tasks) == 0 {
		return
	}
	lines := map[int]scheduler.Status{}
	for _, line := range j.status.Tasks {
		_, numbers := st.Scheduler.Kind().Arrays.Split(line.ID)
		for _, number := range numbers {
			lines[number] = line
		}
	}
	j.ownTasks()
	for _, number := range st.Sweep().Array().Tasks {
		task := j.Tasks[number]
		line, listed := lines[number]
		if listed && line.Phase != scheduler.Finished {
			task.overAt = time.Time{}
		} else {
			setOnce(&task.overAt, now)
		}
		if line.Ending != "" && task.SchedulerEnding == "" {
			task.SchedulerEnding, task.Settled = line.Ending, false
		}
		j.Tasks[number] = task
	}
}

// ownTasks lets the job's tasks be changed, as the State before this step shares them.
func (j *Job) ownTasks() {
	if j.Tasks = maps.Clone(j.Tasks); j.Tasks == nil {
		j.Tasks = map[int]Task{}
	}
}

// TasksRead answers OpReadTasks, which was planned at Began.
type TasksRead struct {
	Job     int
	Began   time.Time
	Reports map[int]notebook.Report
	Failed  bool
}

func (e TasksRead) apply(st *State, now time.Time, t *timing.Timing) {
	j := st.Job(e.Job)
	if e.Failed {
		j.readingTasks.fail(now, t.Retry, t.Cleanup)
		return
	}
	j.readingTasks = taskReading{askedAt: e.Began, began: e.Began}
	if j.Ending != nil {
		return
	}
	j.ownTasks()
	running, wasLeft, left := 0, false, false
	for _, number := range st.Sweep().Array().Tasks {
		task := j.Tasks[number]
		if task.Settled {
			continue
		}
		report, found := e.Reports[number]
		report.Full, wasLeft = report.Full || !found, wasLeft || !task.ended()
		task = st.readTask(j, task, report, now, t)
		if left = left || !task.ended(); !task.ended() && task.status != nil {
			running++
			j.readingTasks.alive = j.readingTasks.alive || task.status.Silence < t.Alive
		}
		j.Tasks[number] = task
	}
	j.readingTasks.notBefore, j.hostKeys = now.Add(time.Duration(running)*perTaskRead), []string{}
	j.LastingNotes = slices.DeleteFunc(slices.Clone(j.report.Notes), func(n notebook.Note) bool { return !n.Kind.OutlastsJob() })
	if wasLeft && !left {
		j.recheckRequestedAt, st.changedAt = now, now
	}
}

// readTask takes in one task's folder.
func (st *State) readTask(j *Job, task Task, report notebook.Report, now time.Time, t *timing.Timing) Task {
	// The user may have deleted the folder under it.
	task.status = cmp.Or(report.Status, task.status)
	status, began := task.status, j.readingTasks.began
	if status != nil {
		task.JobID, task.Node, task.ExitCode = status.JobID, status.Node, status.ExitCode
		if status.Files.Output != "" {
			task.Files = status.Files
		}
		st.noteTaskBegun(j, status, now)
	}
	// What the scheduler has to say in a task's log may come after the task's own last word.
	lag := t.OutputLag
	if j.CancelReason != nil {
		lag = 0
	}
	switch overAt := j.overAt(task); {
	case report.Status == nil && task.ended():
		task.Settled = true
		return task
	case status != nil && status.Exit != "":
		setOnce(&task.exitAt, now)
		task.Settled = report.Full && (status.Silence > t.Alive || began.Sub(task.exitAt) >= lag || !overAt.IsZero() && began.Sub(overAt) >= lag)
	case j.Phase == "" || overAt.IsZero() || began.Sub(overAt) < lag || !report.Full:
		return task
	case status != nil && status.Silence < t.Alive && task.SchedulerEnding == "" && !j.Gone():
		// A task with a recent heartbeat is alive, whatever hides it from the scheduler's answers.
		return task
	default:
		task.Settled = true
	}
	report.Status = status
	ending := st.nameTaskEnding(j, task, report)
	if task.Finished, task.Ending = ending.Code == session.Finished, ending; task.Finished {
		task.Ending = nil
	}
	return task
}

func (st *State) noteTaskBegun(j *Job, status *notebook.Status, now time.Time) {
	j.WasReady = j.WasReady || status.Step == notebook.StepRunning || status.Exit != ""
	j.ID, j.Dir = cmp.Or(j.ID, status.JobID[:max(0, strings.LastIndexByte(status.JobID, '_'))]), cmp.Or(j.Dir, status.Dir)
	if j.Phase == "" || j.Phase == scheduler.Pending && j.runningAt.IsZero() {
		j.Phase, j.runningAt, j.recheckRequestedAt, st.changedAt = scheduler.Running, now, now, now
	}
}

// nameTaskEnding names it as that of a batch job of its own.
func (st *State) nameTaskEnding(j *Job, task Task, report notebook.Report) *session.Problem {
	alone := &Job{Request: j.Request, Phase: scheduler.Finished, ExitCode: task.ExitCode, SchedulerEnding: task.SchedulerEnding, report: report}
	if report.Status != nil {
		alone.Progress = report.Status.Progress
	}
	// As for any batch job, this counts even where a script went on and exited with 0.
	if alone.report.Ending == scheduler.OutOfMemory {
		alone.SchedulerEnding = cmp.Or(alone.SchedulerEnding, scheduler.OutOfMemory)
	}
	if exit := alone.exit(); exit == "" || exit == notebook.ExitSignal || exit == notebook.ExitStopped || exit == notebook.ExitKilled && task.SchedulerEnding == scheduler.Cancelled {
		alone.CancelReason = j.givenUp()
	}
	ending := *alone.withCell(st.withBatchHint(st.nameEnding(alone)))
	// A thousand of these are stored.
	const mostDetail = 300
	ending.Detail = strings.ToValidUTF8(ending.Detail[max(0, len(ending.Detail)-mostDetail):], "")
	return &ending
}

// givenUp is why this computer or another wanted the job gone, if one did.
func (j *Job) givenUp() *session.Problem {
	if cause := session.Code(j.report.StopCause); j.CancelReason == nil && slices.Contains(cancelCauses, cause) {
		return cause.Problem()
	}
	return j.CancelReason
}

// gaveUp reports whether a task with that ending was ended for such a reason.
func (j *Job) gaveUp(ending session.Code) bool {
	return slices.Contains(cancelCauses, ending) || j.CancelReason != nil && j.CancelReason.Code == ending
}

// mayHaveLiveTasks holds for a sweep that the scheduler has as over or does not list, until its tasks' folders agree that it is over.
func (st *State) mayHaveLiveTasks(j *Job) bool {
	unread := j.readingTasks.began.Before(timing.Later(st.Connection.Since, j.PlannedAt))
	return st.hasTasks(j) && (!j.listed || j.Phase == scheduler.Finished) && j.readingTasks.failures < taskReadTries && (unread || j.readingTasks.alive)
}

// tasksSettled holds once there is no more to learn of them, and for a job that has none.
func (st *State) tasksSettled(j *Job) bool {
	return !st.hasTasks(j) || j.Phase == "" || j.readingTasks.failures >= taskReadTries ||
		!slices.ContainsFunc(st.Sweep().Array().Tasks, func(number int) bool { return !j.Tasks[number].Settled })
}

// tasksCurrent holds once the counts rest on what was read over this connection.
func (st *State) tasksCurrent(j *Job) bool {
	return !st.hasTasks(j) || j.readingTasks.failures > 0 || !j.readingTasks.began.Before(st.Connection.Since)
}

// nameSweepEnding is nameEnding for any job. A sweep in which no task began ended as any other job would have.
func (st *State) nameSweepEnding(j *Job) *session.Problem {
	if st.Sweep() == nil {
		return st.nameEnding(j)
	}
	tasks := st.tasksOf(j, true)
	switch counts, limit := session.CountTasks(tasks), j.report.Submission.ArrayLimit; {
	case j.Launched && counts.Finished == counts.Total:
		return allFinished(counts)
	case j.givenUp() != nil:
		return j.givenUp()
	case limit != nil:
		return session.OverArrayLimit(*limit, len(st.Sweep().Array().Tasks), j.report.SubmitLog)
	case counts.Failed > 0 && slices.ContainsFunc(slices.Collect(maps.Values(j.Tasks)), func(task Task) bool { return task.JobID != "" }):
		return someFailed(tasks, counts)
	}
	return st.nameEnding(j)
}
