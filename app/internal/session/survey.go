package session

import (
	"slices"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Offerings are what a cluster has for one user.
type Offerings struct {
	Cluster   string             `json:"cluster"`
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
	// SurveyedAt is zero if it has never been asked, and all below is then empty.
	SurveyedAt time.Time `json:"surveyed_at,omitzero"`
	scheduler.Inventory
	notebook.Software
}

// Effort is how far a Survey goes for its answer.
type Effort string

// The efforts of a Survey.
const (
	Remembered Effort = "remembered" // answers at once with what is kept
	Quiet      Effort = "quiet"      // asks again if that is old, and there is a connection
	Thorough   Effort = "thorough"   // signs in if need be, and asks again
)

// WithGPU returns r with so many cards of a model, their partition, and their share of the node.
func (o Offerings) WithGPU(r notebook.Request, gpu scheduler.GPUModel, count int, site settings.Site) notebook.Request {
	r.Resources = r.WithGPUs(scheduler.GPUs{Model: gpu.Model, Count: count})
	if len(gpu.Partitions) > 0 && !site.PicksPartition && !slices.Contains(gpu.Partitions, r.Partition) {
		r.Partition = gpu.Partitions[0]
		// The best one may be for short jobs only.
		for _, name := range slices.Backward(gpu.Partitions) {
			if slices.ContainsFunc(o.Partitions, func(p scheduler.Partition) bool {
				return p.Name == name && p.Usable && (p.MaxTime == 0 || p.MaxTime >= r.Time)
			}) {
				r.Partition = name
			}
		}
	}
	nodes := max(r.Nodes, 1)
	if r.GPUs.Count > 0 {
		count = (count + nodes - 1) / nodes
	}
	if gpu.Cores > 0 {
		r.CPUsPerTask = max(1, gpu.Cores*count/max(r.TasksPerNode, r.Tasks/nodes, 1))
	}
	if gpu.Memory > 0 && !site.NoMemory {
		r.Memory, r.MemoryPerCPU = gpu.Memory*scheduler.Memory(count), 0
	}
	return r
}
