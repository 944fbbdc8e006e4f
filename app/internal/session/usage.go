package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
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
	notMeasured   Code = "not-measured"
	neverMeasured Code = "never-measured"
)

// used is what the store keeps of a job's usage. It changes seldom, since each change rewrites the store.
type used struct {
	Kept    *notebook.Usage    `json:"measured,omitempty"`
	Account *scheduler.Account `json:"account,omitempty"`
	// OutOfMemory is the scheduler's word, which it may give for one step of a job that lives on.
	OutOfMemory bool `json:"out_of_memory,omitempty"`

	latest *notebook.Usage
	// asked is set once accounting has been asked, which a Quiet call then does not do again.
	asked bool
}

// IsZero keeps what is not stored from counting as a change.
func (u used) IsZero() bool { return u.Kept == nil && u.Account == nil && !u.OutOfMemory }

func (u used) measured() *notebook.Usage { return cmp.Or(u.latest, u.Kept) }

func (j *job) readUsage() {
	j.Used.OutOfMemory = j.Used.OutOfMemory || j.report.Ending == scheduler.OutOfMemory
	j.takeUsage(j.report.Usage)
}

func (j *job) takeUsage(u *notebook.Usage) {
	const keepEvery = 600
	if before := j.Used.measured(); u != nil && (before == nil || u.Seconds >= before.Seconds) {
		j.Used.latest = u
	}
	u = j.Used.latest
	if u != nil && (j.leaving() || j.Used.Kept == nil || u.Seconds >= j.Used.Kept.Seconds+keepEvery) {
		kept := *u
		kept.RecentCores, kept.RecentMegabytes, kept.GPUs = nil, nil, slices.Clone(u.GPUs)
		for i := range kept.GPUs {
			kept.GPUs[i].Recent = nil
		}
		j.Used.Kept = &kept
	}
}

func (k *known) terms() usage.Terms {
	return usage.Terms{
		Request: k.request(), Unscheduled: k.Scheduler.Kind().Local, NoMemory: k.Cluster.Preset().NoMemory,
		Batch: k.Batch != nil, Script: k.Batch != nil && k.Batch.Sized,
	}
}

// runs are the current job and those that it was renewed from, where anything is known of them.
func (k *known) runs() (runs []usage.Run) {
	current := k.current()
	for _, j := range k.Jobs {
		if j.Number <= current.Number && !j.Spare && (j.Used.measured() != nil || j.Used.Account != nil) {
			runs = append(runs, usage.Run{
				Request: new(k.requestOf(&j)), JobID: j.ID, Node: j.Node, Ended: j.gone(), Measured: j.Used.measured(), Account: j.Used.Account,
				OutOfMemory: j.Used.OutOfMemory || j.Verdict == scheduler.OutOfMemory || k.killedInContainer(&j),
			})
		}
	}
	return runs
}

// killedInContainer is all that shows of a plain server's limit on memory, as the container is gone with its cgroup.
func (k *known) killedInContainer(j *job) bool {
	killed := j.Number == k.current().Number && k.Ending != nil && (k.Ending.Code == workKilled || k.Ending.Code == jupyterKilled)
	return killed && k.terms().Unscheduled && j.Used.measured() != nil && k.terms().MemoryLimit(j.Used.measured()) > 0
}

func (k *known) gauges() *Gauges {
	j := k.current()
	switch {
	case j == nil:
	case k.ended():
		// The card of a start that failed has better things to say.
		if runs := k.runs(); slices.ContainsFunc(runs, usage.Run.Worked) {
			return &Gauges{Final: new(k.terms().Assess(runs))}
		}
	case j.Used.latest != nil && j.Used.latest.WorkSeconds > 0 && k.link.phase == linkUp:
		return &Gauges{Live: new(k.terms().Gauges(j.Used.latest))}
	}
	return nil
}

func (k *known) usageAlerts(t *Timing) (alerts []Alert) {
	j := k.current()
	u := j.Used.latest
	if u == nil {
		return nil
	}
	if terms := k.terms(); terms.MemoryTight(u) {
		message := i18n.Text("alert.memory-low-server")
		if limit := terms.MemoryLimit(u); limit > 0 {
			message = i18n.With("alert.memory-low", i18n.Args{"Subject": i18n.Bytes(limit)})
		}
		next := i18n.ID("alert.memory-save")
		if terms.Batch {
			next = "alert.memory-batch"
		}
		alerts = append(alerts, Alert{AlertMemoryLow, message + " " + i18n.Text(next)})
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
		alerts = append(alerts, Alert{AlertGPUUnused, i18n.With("alert.gpu-unused", i18n.Args{"Cards": usage.CardName(idle...), "Subject": i18n.Duration(wait)})})
	}
	return alerts
}

// usageRead is what a call has found out about one job.
type usageRead struct {
	job      int
	measured *notebook.Usage
	account  *scheduler.Account
	asked    bool
}

func (e usageRead) apply(k *known, _ time.Time, _ *Timing) {
	j := k.job(e.job)
	j.takeUsage(e.measured)
	j.Used.Account, j.Used.asked = cmp.Or(e.account, j.Used.Account), e.asked || j.Used.asked
}

// Usage implements Service.
func (b *Broker) Usage(ctx context.Context, caller Caller, id ID, effort Effort) (usage.Report, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return usage.Report{}, err
	}
	if r.latest.get().Attached != nil {
		return usage.Report{}, problem(neverMeasured)
	}
	var samples []notebook.Sample
	read := func(conn *connection) (err error) {
		samples, err = c.fetchUsage(r, conn, effort)
		return err
	}
	fresh := false
	if status := r.link().status.get(); effort == Thorough && r.latest.get().Jobs[0].Launched {
		if err = c.resume(r); err == nil {
			// The job may have ended while nobody was connected.
			_, _ = c.await(r, time.After(b.timing.SettleWait), func(o *outcome) bool { return o.settled() || o.session.State == Running })
			err = c.use(r.link(), read)
		}
		fresh = err == nil
	} else if effort == Quiet && status.phase == linkUp {
		fresh = read(status.connection) == nil
	}
	o := r.latest.get()
	runs := o.runs()
	switch {
	case err != nil && (runs == nil || c.ctx.Err() != nil):
		return usage.Report{}, err
	case runs == nil:
		return usage.Report{}, problem(notMeasured)
	}
	report := o.terms().Assess(runs)
	if report.JobID == o.current().ID {
		report.Samples = samples
	}
	if report.Stale = !fresh; report.Stale && !o.ended() {
		report.Notes = append(report.Notes, i18n.Text("usage.note.stale"))
	}
	return report, nil
}

// fetchUsage brings the session up to date, and returns the current job's whole run.
func (c *call) fetchUsage(r *runner, conn *connection, effort Effort) ([]notebook.Sample, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.broker.timing.Survey)
	defer cancel()
	o := r.latest.get()
	site, current := r.link().siteOf(ctx, conn, o.Scheduler), o.current()
	measured, samples, err := site.Usage(ctx, o.ref(current))
	if err != nil {
		return nil, err
	}
	r.send(usageRead{job: current.Number, measured: measured})
	for _, j := range o.Jobs {
		if j.gone() && j.ID != "" && !j.Spare && j.Used.Account == nil && (effort == Thorough || !j.Used.asked) {
			r.send(usageRead{job: j.Number, asked: true, account: c.finalAccount(ctx, site, o.ref(&j), &j)})
		}
	}
	return samples, nil
}

// finalAccount gives the scheduler's database a moment to hear of a job that has just ended.
func (c *call) finalAccount(ctx context.Context, site notebook.Site, ref notebook.Job, j *job) *scheduler.Account {
	t := &c.broker.timing
	for wait := t.Recheck; ; wait *= 2 {
		account, _ := site.Account(ctx, ref, j.ID) // The job's own figures stand in.
		if account != nil && account.Final {
			return account
		}
		if account == nil || c.broker.clock.now().Sub(j.GoneAt) > t.Cleanup || j.Node == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}
