package settings

import (
	"cmp"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
)

// Scheduler names one of kinds.All. A cluster with none named has it detected at each sign-in.
type Scheduler string

// SchedulerNames lists them for a message.
func SchedulerNames() (names []string) {
	for _, kind := range kinds.All() {
		names = append(names, kind.Name)
	}
	return names
}

// Kind is the first of kinds.All for a name that is none of them.
func (s Scheduler) Kind() scheduler.Kind {
	kind, _ := kinds.Named(string(s))
	return kind
}

// NamedScheduler is the one that the cluster or its preset names, if either does.
func (c Cluster) NamedScheduler() Scheduler { return cmp.Or(c.Scheduler, c.Preset().Scheduler) }

// Options are the cluster's SchedulerOptions, by name.
func (c Cluster) Options() scheduler.Options {
	options, _ := kinds.ParseOptions(c.SchedulerOptions) // Check has passed them.
	return options
}
