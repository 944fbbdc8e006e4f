package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// Jobs implements session.Service.
func (b *Broker) Jobs(ctx context.Context, caller session.Caller, set settings.Cluster, q session.JobQuery) (session.JobList, error) {
	return onCluster(ctx, b, caller, set, func(c *call, on *remote) (session.JobList, error) {
		var err error
		since, found := c.began, on.LastList()
		if !q.Fresh {
			since = since.Add(-b.timing.QueuedQuery)
		}
		list := func(conn *cluster.Conn) (err error) {
			found, err = conn.List(c.ctx, since)
			return err
		}
		if conn := on.Conn(); !q.Unattended {
			_, err = c.withConn(on, list)
		} else if conn == nil {
			err = session.JobsOffline.About(set.Name, "")
		} else if err = list(conn); err != nil {
			err = c.failure(err)
		}
		return session.JobList{
			Jobs: b.describeJobs(on, found, found.Unfinished()), ListedAt: b.clock.Wall(found.Began),
			Scheduler: found.Scheduler, Local: found.Scheduler.Kind().Local,
		}, err
	})
}

// owners finds the live session of each job's name.
func (b *Broker) owners(on *remote) map[string]*runner {
	owners := map[string]*runner{}
	for _, r := range b.runnersOn(on.Cluster) {
		if o := r.Latest(); !o.Ended() {
			for i := range o.Jobs {
				owners[o.Ref(&o.Jobs[i]).Name()] = r
			}
		}
	}
	return owners
}

// describeJobs puts some of a listing's jobs as people see them now.
func (b *Broker) describeJobs(on *remote, from cluster.Listing, some []scheduler.Job) []session.Job {
	jobs, owners := session.DescribeJobs(some, b.clock.Now().Sub(from.Began)), b.owners(on)
	for i, j := range some {
		if r := owners[j.Name]; r != nil {
			jobs[i].Session = r.id
		}
	}
	return jobs
}
