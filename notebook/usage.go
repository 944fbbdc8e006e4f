package notebook

import (
	"context"
	"encoding/json"
	"slices"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// Usage is the job's own measure of what it uses on its first node. Memory is in bytes.
type Usage struct {
	// Seconds is the whole run, WorkSeconds the part that was not set-up, and BusySeconds the part of that with computing in it.
	Seconds     float64 `json:"seconds"`
	WorkSeconds float64 `json:"work_seconds"`
	BusySeconds float64 `json:"busy_seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	// Memory is what the job holds now, and Free what more its node could give.
	Memory int64 `json:"memory"`
	Free   int64 `json:"free"`
	// OutOfMemory is set once the kernel has killed one of the job's processes for memory.
	OutOfMemory bool  `json:"out_of_memory,omitempty"`
	Peak        Peak  `json:"peak"`
	WorkPeak    Peak  `json:"work_peak"`
	Grant       Grant `json:"grant"`
	// The recent values are about five seconds apart, the newest last.
	RecentCores     []float64  `json:"recent_cores,omitempty"`
	RecentMegabytes []float64  `json:"recent_megabytes,omitempty"`
	GPUs            []GPUUsage `json:"gpus,omitempty"`
}

// A Peak is the most cores that were busy over five seconds, and the most memory at any moment.
type Peak struct {
	Cores  float64 `json:"cores"`
	Memory int64   `json:"memory"`
}

// A Grant is what the scheduler told the job that it has. What it did not say is zero.
type Grant struct {
	// Cores and Memory are on the first of Nodes, and AllCores on all of them.
	Cores    int   `json:"cores"`
	Memory   int64 `json:"memory"`
	Nodes    int   `json:"nodes"`
	AllCores int   `json:"all_cores"`
	// NodeCores and NodeMemory are the most that the job could use there.
	NodeCores  int   `json:"node_cores"`
	NodeMemory int64 `json:"node_memory"`
}

// GPUUsage is that of one of the job's cards. Loads are in per cent.
type GPUUsage struct {
	// Number is the card's on its node.
	Number string `json:"number"`
	Model  string `json:"model"`
	// Measured is false where the driver tells no load, as for a MIG slice.
	Measured   bool    `json:"measured"`
	Load       float64 `json:"load"`
	LoadMean   float64 `json:"load_mean"`
	LoadPeak   float64 `json:"load_peak"`
	MemoryPeak int64   `json:"memory_peak"`
	Memory     int64   `json:"memory"`
	// IdleSeconds is how long it has had no load, set-up left out.
	IdleSeconds float64   `json:"idle_seconds"`
	Recent      []float64 `json:"recent,omitempty"`
}

// A Sample is one stretch of a run, which ends Seconds after the run began.
type Sample struct {
	Seconds float64 `json:"seconds"`
	// Cores and the loads of the GPUs are means, and Memory is the peak.
	Cores  float64   `json:"cores"`
	Memory int64     `json:"memory_bytes"`
	GPUs   []float64 `json:"gpus,omitempty"`
	Setup  bool      `json:"setup,omitempty"`
}

// readUsage gives nil for a file that is damaged, or was written by a later release.
func readUsage(text string) *Usage {
	var file struct {
		Version int `json:"version"`
		Usage
	}
	if json.Unmarshal([]byte(text), &file) != nil || file.Version != folderVersion || !file.plausible() {
		return nil
	}
	for i := range file.GPUs {
		card := &file.GPUs[i]
		card.Number, card.Model = oneLine(card.Number), oneLine(card.Model)
	}
	return &file.Usage
}

func (u *Usage) plausible() bool {
	const mostCards = 128
	g := u.Grant
	return len(u.GPUs) <= mostCards &&
		within(1<<50, u.Memory, u.Free, u.Peak.Memory, u.WorkPeak.Memory, g.Memory, g.NodeMemory) &&
		within(1e9, u.Seconds, u.WorkSeconds, u.BusySeconds) && within(1e15, u.CPUSeconds) &&
		within(1e6, u.Peak.Cores, u.WorkPeak.Cores) && within(1e8, g.Cores, g.Nodes, g.AllCores, g.NodeCores)
}

func within[N int | int64 | float64](most N, values ...N) bool {
	return slices.Min(values) >= 0 && slices.Max(values) <= most
}

// Usage reads a job's latest figures and its whole run. Both are nil if it has measured nothing.
func (s Site) Usage(ctx context.Context, j Job) (*Usage, []Sample, error) {
	parts, err := s.callIn(ctx, remote.Usage, "usage", j.args()...)
	var run struct {
		Version int      `json:"version"`
		Points  []Sample `json:"points"`
	}
	if json.Unmarshal([]byte(byName(parts)["run"]), &run) != nil || run.Version != folderVersion {
		run.Points = nil
	}
	return readUsage(byName(parts)["usage"]), run.Points, err
}

// SchedulerUsage is the scheduler's record of what a job used, read without holding up the shell. It is nil where that keeps none.
func (s Site) SchedulerUsage(ctx context.Context, j Job, id string) (*scheduler.JobUsage, error) {
	reader, ok := s.Scheduler.(scheduler.UsageReader)
	if !ok {
		return nil, nil
	}
	return reader.Usage(ctx, s.inBackground().Shell, j.Name(), id)
}
