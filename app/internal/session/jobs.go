package session

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A JobQuery says how far Jobs goes for its answer.
type JobQuery struct {
	// Unattended never signs in. It is for a list that keeps itself up to date.
	Unattended bool `json:"unattended,omitempty"`
	// Fresh takes no earlier answer. It is only for showing what is about to be cancelled.
	Fresh bool `json:"fresh,omitempty"`
}

// A JobList is the jobs that had not ended at one moment.
type JobList struct {
	Jobs []Job `json:"jobs"`
	// ListedAt is when the scheduler was asked. It is zero if it has never answered.
	ListedAt time.Time `json:"listed_at,omitzero"`
	// Local is set for a server with no scheduler, where the only jobs are those that nbferry began.
	Local bool `json:"local,omitempty"`
}

// A Job is one line of a JobList.
type Job struct {
	ID    string   `json:"job_id"`
	Name  string   `json:"name"`
	State JobState `json:"state"`
	// Reason is the scheduler's own word for why the job waits, and Status is that in plain words.
	Reason    string `json:"reason"`
	Status    string `json:"status"`
	Partition string `json:"partition"`
	Node      string `json:"node"`
	// SecondsLeft is nil where there is no limit. A job that waits has all its time left.
	SecondsLeft   *int      `json:"seconds_left"`
	ExpectedStart time.Time `json:"expected_start,omitzero"`
	// Tasks is how many of an array's tasks the line stands for.
	Tasks int `json:"tasks,omitempty"`
	// Session is set for a job of one of nbferry's sessions.
	Session ID `json:"session,omitempty"`
}

// JobState is where a Job stands.
type JobState string

// The states of a Job.
const (
	JobQueued    JobState = "queued"
	JobRunning   JobState = "running"
	JobSuspended JobState = "suspended"
	JobEnding    JobState = "ending" // over, but its node is still being cleaned
	JobUnknown   JobState = "unknown"
)

// Label names the state in the user's language.
func (s JobState) Label() string { return i18n.Text(i18n.ID("job-state." + s)) }

var jobStates = map[scheduler.Phase]JobState{
	scheduler.Pending: JobQueued, scheduler.Running: JobRunning, scheduler.Suspended: JobSuspended, scheduler.Finishing: JobEnding,
}

// JobsOffline is the problem of an unattended JobQuery with no connection.
const JobsOffline Code = "jobs-offline"

// Jobs implements Service.
func (b *Broker) Jobs(ctx context.Context, caller Caller, cluster settings.Cluster, q JobQuery) (JobList, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return JobList{}, err
	}
	since, found := c.began, l.queue.get().good
	if !q.Fresh {
		since = since.Add(-b.timing.QueuedQuery)
	}
	list := func(conn *connection) (err error) {
		found, err = l.list(c.ctx, conn, since)
		return err
	}
	if conn := l.status.get().connection; !q.Unattended {
		err = c.use(l, list)
	} else if conn == nil {
		err = problemAbout(JobsOffline, cluster.Name, "")
	} else if err = list(conn); err != nil {
		err = c.failure(err)
	}
	return JobList{Jobs: l.describe(found, unfinished(found.jobs)), ListedAt: b.clock.wall(found.began), Local: found.of.Kind().Local}, err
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
func (l *link) owners() map[string]*runner {
	owners := map[string]*runner{}
	for _, r := range l.broker.members(l) {
		if o := r.latest.get(); !o.ended() {
			for i := range o.Jobs {
				owners[o.ref(&o.Jobs[i]).Name()] = r
			}
		}
	}
	return owners
}

// describe puts some of a listing's jobs as people see them now.
func (l *link) describe(from listing, some []scheduler.Job) []Job {
	jobs, owners, age := make([]Job, len(some)), l.owners(), l.broker.clock.now().Sub(from.began)
	// Thousands of jobs wait for a handful of reasons.
	said := map[scheduler.Status]string{}
	for i, s := range some {
		j := Job{ID: s.ID, Name: oneLine(s.Name), State: cmp.Or(jobStates[s.Phase], JobUnknown), Partition: oneLine(s.Partition), Node: s.Node, Tasks: s.Tasks()}
		if j.State == JobQueued {
			why := scheduler.Status{Wait: s.Wait, Reason: oneLine(s.Reason)}
			if said[why] == "" {
				said[why] = waitStatus(why)
			}
			j.Reason, j.Status, j.ExpectedStart = why.Reason, said[why], s.ExpectedStart
		}
		if j.State == JobRunning {
			s.Left -= age
		}
		if s.Limit > 0 && j.State != JobEnding {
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

// Pick returns the jobs that the ids name, and the ids that name none. An array goes by its number, or by some of its tasks.
func (l JobList) Pick(ids []string) (chosen []Job, unknown []string) {
	lines, byID := make([]scheduler.Job, len(l.Jobs)), map[string]Job{}
	for i, j := range l.Jobs {
		lines[i].ID, lines[i].Name, byID[j.ID] = j.ID, j.ID, j
	}
	parts, unknown := scheduler.Pick(lines, ids)
	for _, part := range parts {
		j := byID[part.Name]
		j.ID, j.Tasks = part.ID, part.Tasks()
		chosen = append(chosen, j)
	}
	return chosen, unknown
}
