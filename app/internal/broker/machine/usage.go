package machine

import (
	"cmp"
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// used is what the store keeps of a job's usage. It changes seldom, since each change is written to disk.
type used struct {
	Kept    *notebook.Usage     `json:"measured,omitempty"`
	Account *scheduler.JobUsage `json:"account,omitempty"`
	// OutOfMemory is the scheduler's report, which it may give for one step of a job that lives on.
	OutOfMemory bool `json:"out_of_memory,omitempty"`

	latest *notebook.Usage
	// AccountAsked is set once accounting has been asked, which a Quiet call then does not do again.
	AccountAsked bool `json:"-"`
}

// IsZero keeps what is not stored from counting as a change.
func (u used) IsZero() bool { return u.Kept == nil && u.Account == nil && !u.OutOfMemory }

func (u used) measured() *notebook.Usage { return cmp.Or(u.latest, u.Kept) }

func (j *Job) applyUsage(u *notebook.Usage) {
	const keepEvery = 600
	if before := j.Used.measured(); u != nil && (before == nil || u.Seconds >= before.Seconds) {
		j.Used.latest = u
	}
	u = j.Used.latest
	if u != nil && (j.Leaving() || j.Used.Kept == nil || u.Seconds >= j.Used.Kept.Seconds+keepEvery) {
		kept := *u
		kept.RecentCores, kept.RecentMegabytes, kept.GPUs = nil, nil, slices.Clone(u.GPUs)
		for i := range kept.GPUs {
			kept.GPUs[i].Recent = nil
		}
		j.Used.Kept = &kept
	}
}

// UsageTerms are what the session's usage is measured against.
func (st *State) UsageTerms() usage.Terms {
	return usage.Terms{
		Request: st.request(), Unscheduled: st.Scheduler.Kind().Local, NoMemory: st.Cluster.Preset().NoMemory,
		Batch: st.Kind() == KindBatch, Script: st.Kind() == KindBatch && st.Batch.Sized,
	}
}

// UsageRuns are the current job and those that it was renewed from, where anything is known of them.
func (st *State) UsageRuns() (runs []usage.Run) {
	current := st.Current()
	for _, j := range st.Jobs {
		if j.Number <= current.Number && !j.NeverServed && (j.Used.measured() != nil || j.Used.Account != nil) {
			runs = append(runs, usage.Run{
				Request: new(st.RequestOf(&j)), JobID: j.ID, Node: j.Node, Ended: j.Gone(), Measured: j.Used.measured(), Account: j.Used.Account,
				OutOfMemory: j.Used.OutOfMemory || j.SchedulerEnding == scheduler.OutOfMemory || st.killedInContainer(&j),
			})
		}
	}
	return runs
}

// killedInContainer is all that shows of a plain server's limit on memory, as the container is gone with its cgroup.
func (st *State) killedInContainer(j *Job) bool {
	killed := j.Number == st.Current().Number && st.Ending != nil && (st.Ending.Code == session.WorkKilled || st.Ending.Code == session.JupyterKilled)
	return killed && st.UsageTerms().Unscheduled && j.Used.measured() != nil && st.UsageTerms().MemoryLimit(j.Used.measured()) > 0
}

func (st *State) gauges() *session.Gauges {
	j := st.Current()
	switch {
	case j == nil:
	case st.Ended():
		// The row of a start that failed has better things to say.
		if runs := st.UsageRuns(); slices.ContainsFunc(runs, usage.Run.Worked) {
			return &session.Gauges{Final: new(st.UsageTerms().Assess(runs))}
		}
	case j.Used.latest != nil && j.Used.latest.WorkSeconds > 0 && st.Connection.Phase == Connected:
		return &session.Gauges{Live: new(st.UsageTerms().Gauges(j.Used.latest))}
	}
	return nil
}

func (st *State) usageAlerts(t *timing.Timing) (alerts []session.Alert) {
	j := st.Current()
	u := j.Used.latest
	if u == nil {
		return nil
	}
	if terms := st.UsageTerms(); terms.MemoryTight(u) {
		message := i18n.Text("alert.memory-low-server")
		if limit := terms.MemoryLimit(u); limit > 0 {
			message = i18n.With("alert.memory-low", i18n.Args{"Subject": i18n.Bytes(limit)})
		}
		next := i18n.ID("alert.memory-save")
		if terms.Batch {
			next = "alert.memory-batch"
		}
		alerts = append(alerts, session.Alert{Kind: session.AlertMemoryLow, Message: message + " " + i18n.Text(next)})
	}
	// A notebook that is wholly idle has an alert of its own.
	if j.report.Status != nil && j.report.Status.Idle >= t.Idle {
		return alerts
	}
	var idle []string
	wait := t.Idle / 2
	for _, card := range u.GPUs {
		if card.Measured && card.IdleSeconds >= wait.Seconds() {
			idle = append(idle, card.Number)
		}
	}
	if idle != nil {
		alerts = append(alerts, session.Alert{Kind: session.AlertGPUUnused, Message: i18n.With("alert.gpu-unused", i18n.Args{"Cards": usage.CardName(idle...), "Subject": i18n.Duration(wait)})})
	}
	return alerts
}

// UsageRead is what a call has found out about one job.
type UsageRead struct {
	Job      int
	Measured *notebook.Usage
	Account  *scheduler.JobUsage
	Asked    bool
}

func (e UsageRead) apply(st *State, _ time.Time, _ *timing.Timing) {
	j := st.Job(e.Job)
	j.applyUsage(e.Measured)
	j.Used.Account, j.Used.AccountAsked = cmp.Or(e.Account, j.Used.Account), e.Asked || j.Used.AccountAsked
}
