package session

import (
	"nbferry/app/internal/session/usage"
)

// Gauges are what a job uses, against what it asked for. One field is set.
type Gauges struct {
	Live *usage.Gauges `json:"live,omitempty"`
	// Final is that of a session that has ended, without its samples.
	Final *usage.Report `json:"final,omitempty"`
}

// The alerts on what a job uses, with the action that each offers.
const (
	AlertMemoryLow AlertKind = "memory-low" // Open, or Usage for a batch job
	AlertGPUUnused AlertKind = "gpu-unused" // Usage
)

const (
	NotMeasured   Code = "not-measured"
	NeverMeasured Code = "never-measured"
)
