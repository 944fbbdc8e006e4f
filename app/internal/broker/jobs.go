package broker

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

var jobStates = map[scheduler.Phase]session.JobState{
	scheduler.Pending: session.JobQueued, scheduler.Running: session.JobRunning, scheduler.Suspended: session.JobSuspended, scheduler.Finishing: session.JobEnding,
}

// Jobs implements session.Service.
func (b *Broker) Jobs(ctx context.Context, caller session.Caller, set settings.Cluster, q session.JobQuery) (session.JobList, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	on, err := c.remote(set)
	if err != nil {
		return session.JobList{}, err
	}
	since, found := c.began, on.LastList()
	if !q.Fresh {
		since = since.Add(-b.timing.QueuedQuery)
	}
	list := func(conn *cluster.Conn) (err error) {
		found, err = conn.List(c.ctx, since)
		return err
	}
	if conn := on.Conn(); !q.Unattended {
		err = c.withConn(on, list)
	} else if conn == nil {
		err = session.JobsOffline.About(set.Name, "")
	} else if err = list(conn); err != nil {
		err = c.failure(err)
	}
	return session.JobList{
		Jobs: b.describeJobs(on, found, unfinished(found.Jobs)), ListedAt: b.clock.Wall(found.Began),
		Scheduler: found.Scheduler, Local: found.Scheduler.Kind().Local,
	}, err
}

func unfinished(all []scheduler.Job) (jobs []scheduler.Job) {
	for _, j := range all {
		if j.Phase != scheduler.Finished {
			jobs = append(jobs, j)
		}
	}
	return jobs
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
	jobs, owners, age := make([]session.Job, len(some)), b.owners(on), b.clock.Now().Sub(from.Began)
	// Thousands of jobs wait for a handful of reasons.
	statuses := map[[2]string]string{}
	for i, s := range some {
		j := session.Job{ID: s.ID, Name: oneLine(s.Name), State: cmp.Or(jobStates[s.Phase], session.JobUnknown), Partition: oneLine(s.Partition), Node: s.Node, Tasks: s.TaskCount}
		if j.State == session.JobQueued {
			j.Reason, j.ExpectedStart = oneLine(s.Reason), s.ExpectedStart
			why := [2]string{string(s.Wait), j.Reason}
			if statuses[why] == "" {
				statuses[why] = session.WaitStatus(scheduler.Status{Wait: s.Wait, Reason: j.Reason})
			}
			j.Status = statuses[why]
		}
		if j.State == session.JobRunning {
			s.Left -= age
		}
		if s.Limit > 0 && j.State != session.JobEnding {
			j.SecondsLeft = new(int(max(s.Left, 0).Seconds()))
		}
		if r := owners[s.Name]; r != nil {
			j.Session = r.id
		}
		jobs[i] = j
	}
	return jobs
}

// oneLine keeps a name from breaking a table, moving the cursor or turning the text around.
func oneLine(text string) string {
	const longest = 200
	letters := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " "))
	return string(letters[:min(len(letters), longest)])
}
