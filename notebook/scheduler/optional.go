package scheduler

import (
	"context"
	"time"
)

// A Locator is a Scheduler on which a live job may no longer be found by its name: someone renames
// it, or the user's shell comes to point at another cluster. It is still found by its id.
type Locator interface {
	// Locate returns those of the user's jobs that have these ids. cluster is their Submission's.
	// An error says nothing about any of them.
	Locate(ctx context.Context, sh Shell, cluster string, ids []string) ([]Located, error)
	// CancelAt is Cancel for a job that Locate has found.
	CancelAt(ctx context.Context, sh Shell, at Address) error
}

// An Address is what a scheduler knows a job by.
type Address struct{ Cluster, ID, Name string }

// Located is a job that has a given id. Ids are reused, so it comes with what identifies the job.
type Located struct {
	Job
	// Age is how long ago it was submitted. It begins anew when the job is requeued.
	Age time.Duration
	// Command holds the path of its script, where the scheduler keeps that.
	Command string
}

// An Allocator is a Scheduler whose interactive jobs can hold nodes with nothing running on them.
type Allocator interface {
	// Empty reports whether nothing runs in the allocation.
	Empty(ctx context.Context, sh Shell, id string) (bool, error)
	// Enter is like a plan's Submit, but runs the job in an allocation that exists.
	Enter(id string) string
}

// A StepRunner is a Scheduler that can run a small program beside the work of a running job.
type StepRunner interface {
	// StepCommand is the start of a shell command for the login node. The words that follow run on that
	// node of the job, share all that it has there, and have the command's input and output.
	StepCommand(id, node string) string
}

// An OutcomeReader is a Scheduler that keeps how a job's script ended.
type OutcomeReader interface {
	// Outcome is nil where there is no record of the job's end, or none yet.
	Outcome(ctx context.Context, sh Shell, job Address) (*Outcome, error)
}

// An Outcome is how a job ended.
type Outcome struct {
	Ending Ending
	// ExitCode is nil unless the script exited by itself.
	ExitCode *int
}

// A UsageReader is a Scheduler that may keep a record of what jobs have used.
type UsageReader interface {
	// Usage is nil where there is no record of the job.
	Usage(ctx context.Context, sh Shell, name, id string) (*JobUsage, error)
}

// A JobUsage is what a job had and used, on all its nodes. Memory is in bytes.
type JobUsage struct {
	// Final is set once the job and all its steps are on record as ended. Until then the use is incomplete.
	Final       bool    `json:"final"`
	Nodes       int     `json:"nodes"`
	Cores       int     `json:"cores"`
	Memory      int64   `json:"memory"`
	Seconds     float64 `json:"seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	MemoryPeak  int64   `json:"memory_peak"`
	OutOfMemory bool    `json:"out_of_memory,omitempty"`
}

// A HistoryReader is a Scheduler that can tell what has happened to a job.
type HistoryReader interface {
	History(ctx context.Context, sh Shell, id string) (History, error)
}

// A History is a job's timeline, and the time that it has spent in each state.
type History struct {
	Events []Event `json:"events"`
	Spent  []Spent `json:"spent"`
}

// An Event is in the scheduler's own words, and by its own clock.
type Event struct {
	When string `json:"when"`
	What string `json:"what"`
}

// Spent is the time in one Phase.
type Spent struct {
	Phase   Phase `json:"phase"`
	Seconds int   `json:"seconds"`
}

// A ReservationReader is a Scheduler that ends a job with its reservation, whatever time the job has left.
type ReservationReader interface {
	// ReservationWindow is nil where there is no such reservation. cluster is a Submission's.
	ReservationWindow(ctx context.Context, sh Shell, cluster, reservation string) (*ReservationWindow, error)
}

// A ReservationWindow is when the jobs of a reservation may run, counted from now.
type ReservationWindow struct {
	Name string
	// Opens is zero once it has begun. Closes is zero if jobs may outlast it for as long as they like.
	Opens, Closes time.Duration
}
