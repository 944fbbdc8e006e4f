package lsf

import (
	"regexp"

	"nbferry/notebook/scheduler"
)

const arrayVariables = `[[ -z ${nbf_task-} ]] || export LSB_JOBINDEX=$NBFERRY_INDEX`

func (l *lsf) PlanArray(name string, r scheduler.Resources, tasks scheduler.Array) scheduler.Plan {
	plan := l.plan(name+"["+tasks.List()+"]"+tasks.Limit(), r, `"$3%I.log"`)
	plan.Prelude += "nbf_array_id=$LSB_JOBID nbf_task=$LSB_JOBINDEX\n"
	return plan
}

// arrayInName is the range in a job's name, as in fit[1-20]%4.
var arrayInName = regexp.MustCompile(`^([^[]*)\[(.*)\](%\d+)?$`)

var (
	arraySize    = regexp.MustCompile(`(?i)array index too large|MAX_JOB_ARRAY_SIZE`)
	pendingLimit = regexp.MustCompile(`(?i)pending job threshold`)
)

func readArrayLimit(log string) *scheduler.ArrayLimit {
	if ofJobs := pendingLimit.MatchString(log); ofJobs || arraySize.MatchString(log) {
		return &scheduler.ArrayLimit{OfJobs: ofJobs}
	}
	return nil
}
