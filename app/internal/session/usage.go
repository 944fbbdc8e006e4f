package session

import "time"

// UsageService is the part of Service that tells what a job has used.
type UsageService interface{}

// Gauges are what a job uses, against what it asked for.
type Gauges struct{}

// used is what the store keeps of a job's usage.
type used struct{}

func (k *known) gauges() *Gauges { return nil }

func (k *known) usageAlerts(time.Time, *Timing) []Alert { return nil }

func (j *job) readUsage(time.Time) {}
