package model

import (
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// This file has what happens to jobs without the app, and what tests see of them.

// Job panics unless the scheduler has given that id.
func (c *Cluster) Job(id string) *Job {
	defer c.lock()()
	return c.jobs[slices.IndexFunc(c.jobs, func(j *Job) bool { return j.status.ID == id })]
}

// LastJob is the one that was launched last.
func (c *Cluster) LastJob() *Job {
	defer c.lock()()
	return c.jobs[len(c.jobs)-1]
}

// Live has the ids of the jobs that wait or run, oldest first.
func (c *Cluster) Live() (ids []string) {
	defer c.lock()()
	for _, j := range c.jobs {
		if j.live() {
			ids = append(ids, j.status.ID)
		}
	}
	return ids
}

// Sbatch queues a job of the user's own, which stays in the queue.
func (c *Cluster) Sbatch(name string) *Job {
	defer c.lock()()
	j := c.newJob(name)
	j.Request.Time = scheduler.Duration(time.Hour)
	j.enqueue()
	return j
}

// ID is empty until the scheduler has the job.
func (j *Job) ID() string {
	defer j.cluster.lock()()
	return j.status.ID
}

// Interactive reports whether it was submitted so.
func (j *Job) Interactive() bool {
	defer j.cluster.lock()()
	return j.report.Interactive
}

// Port is its Jupyter's.
func (j *Job) Port() int {
	defer j.cluster.lock()()
	return j.report.Server.Port
}

// Saves are when its tabs have saved.
func (j *Job) Saves() []time.Time {
	defer j.cluster.lock()()
	return slices.Clone(j.saves)
}

// End is the scheduler's doing. A node that fails leaves no word in the folder.
func (j *Job) End(ending scheduler.Ending) {
	defer j.cluster.lock()()
	if ending == scheduler.NodeFailure {
		j.finish(ending, "")
	}
	j.finish(ending, notebook.ExitSignal)
}

// Exit is the script's own doing.
func (j *Job) Exit(exit notebook.Exit) {
	defer j.cluster.lock()()
	j.finish("", exit)
}

// Finish ends a batch job's work. Unless recorded is set, only the scheduler gets the exit code, as when home is full.
func (j *Job) Finish(code int, recorded bool) {
	defer j.cluster.lock()()
	if j.exitCode = &code; recorded {
		j.finish("", notebook.ExitDone)
	}
	j.finish("", "")
}

// KillScript leaves the allocation with nothing in it.
func (j *Job) KillScript() {
	defer j.cluster.lock()()
	j.endScript()
}

// KillSubmitter is SIGKILL for the submit command. A script that has begun goes on.
func (j *Job) KillSubmitter() {
	defer j.cluster.lock()()
	j.report.SubmitDone = true
}

// Reap is a login node that signals the submit command, which ends an interactive job.
func (j *Job) Reap() {
	defer j.cluster.lock()()
	j.report.SubmitDone, j.report.SubmitKilled = true, true
	j.finish("", notebook.ExitSignal)
}

// Suspend stops the job's processes until resume.
func (j *Job) Suspend() (resume func()) {
	set := func(phase scheduler.Phase, silentAt time.Time) {
		defer j.cluster.lock()()
		j.status.Phase, j.silentAt = phase, silentAt
	}
	set(scheduler.Suspended, time.Now())
	return func() { set(scheduler.Running, time.Time{}) }
}

// Freeze stops Jupyter alone until thaw.
func (j *Job) Freeze() (thaw func()) {
	set := func(frozenAt time.Time) {
		defer j.cluster.lock()()
		j.frozenAt = frozenAt
	}
	set(time.Now())
	return func() { set(time.Time{}) }
}

// SetLimit changes the job's whole time.
func (j *Job) SetLimit(limit time.Duration) {
	defer j.cluster.lock()()
	j.status.Limit = limit
}

// Print adds to the job's output.
func (j *Job) Print(text string) {
	defer j.cluster.lock()()
	j.output += text
}

// Write changes what the job's folder says. It must replace the report's usage and notes, not edit them.
func (j *Job) Write(change func(*notebook.Report)) {
	defer j.cluster.lock()()
	change(&j.report)
}
