package scheduler

import "context"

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
