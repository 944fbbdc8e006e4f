package broker

import (
	"context"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Usage implements session.Service.
func (b *Broker) Usage(ctx context.Context, caller session.Caller, id session.ID, effort session.Effort) (usage.Report, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (usage.Report, error) {
		if r.Latest().Kind() == machine.KindAttached {
			return usage.Report{}, session.NeverMeasured.Problem()
		}
		var samples []notebook.Sample
		var err error
		read := func(conn *cluster.Conn) ([]notebook.Sample, error) { return c.fetchUsage(r, conn, effort) }
		fresh := false
		if conn := r.remote().Conn(); effort == session.Thorough && r.Latest().Jobs[0].Launched {
			if err = c.reconnect(r); err == nil {
				// The job may have ended while nobody was connected.
				_, _ = c.await(r, time.After(b.timing.SettleWait), func(o *machine.Snapshot) bool { return o.Settled() || o.Session.State == session.Running })
				samples, err = fromConn(c, r.remote(), read)
			}
			fresh = err == nil
		} else if effort == session.Quiet && conn != nil {
			found, failure := read(conn)
			samples, fresh = found, failure == nil
		}
		o := r.Latest()
		runs := o.UsageRuns()
		switch {
		case err != nil && (runs == nil || c.ctx.Err() != nil):
			return usage.Report{}, err
		case runs == nil:
			return usage.Report{}, session.NotMeasured.Problem()
		}
		report := o.UsageTerms().Assess(runs)
		if report.JobID == o.Current().ID {
			report.Samples = samples
		}
		if report.Stale = !fresh; report.Stale && !o.Ended() {
			report.Notes = append(report.Notes, i18n.Text("usage.note.stale"))
		}
		return report, nil
	})
}

// fetchUsage brings the session up to date, and returns the current job's whole run.
func (c *call) fetchUsage(r *runner, conn *cluster.Conn, effort session.Effort) ([]notebook.Sample, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.broker.timing.Survey)
	defer cancel()
	o := r.Latest()
	site, current := conn.Site(ctx, o.Scheduler), o.Current()
	measured, samples, err := site.Usage(ctx, o.Ref(current))
	if err != nil {
		return nil, err
	}
	r.Send(machine.UsageRead{Job: current.Number, Measured: measured})
	for _, j := range o.Jobs {
		if j.Gone() && j.ID != "" && !j.NeverServed && j.Used.Account == nil && (effort == session.Thorough || !j.Used.AccountAsked) {
			r.Send(machine.UsageRead{Job: j.Number, Asked: true, Account: c.finalAccount(ctx, site, o.Ref(&j), &j)})
		}
	}
	return samples, nil
}

// finalAccount gives the scheduler's database a moment to hear of a job that has just ended.
func (c *call) finalAccount(ctx context.Context, site cluster.Site, ref notebook.Job, j *machine.Job) *scheduler.JobUsage {
	t := &c.broker.timing
	for wait := t.Recheck; ; wait *= 2 {
		account, _ := site.SchedulerUsage(ctx, ref, j.ID) // The job's own figures stand in.
		if account != nil && account.Final {
			return account
		}
		if account == nil || c.broker.clock.Now().Sub(j.GoneAt) > t.Cleanup || j.Node == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}
