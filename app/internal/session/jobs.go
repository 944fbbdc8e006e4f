package session

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A Cancellation is what came of cancelling one job.
type Cancellation struct {
	JobID   string        `json:"job_id"`
	Name    string        `json:"name"`
	Session ID            `json:"session,omitempty"`
	Outcome CancelOutcome `json:"outcome"`
	// Problem says why it is unconfirmed.
	Problem *Problem `json:"problem,omitempty"`
}

// CancelOutcome is the scheduler's word on a Cancellation.
type CancelOutcome string

// The outcomes of a Cancellation.
const (
	CancelDone        CancelOutcome = "cancelled"
	CancelNeedless    CancelOutcome = "already-ended" // it was no longer among the user's jobs
	CancelUnconfirmed CancelOutcome = "unconfirmed"   // so it may still be running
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
	// Scheduler is the one that listed them, and whose ids they have.
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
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

// Pick returns the jobs that the ids name, and the ids that name none. An array goes by its own id, or by some of its tasks.
func (l JobList) Pick(ids []string) (chosen []Job, unknown []string) {
	lines, byID := make([]scheduler.Job, len(l.Jobs)), map[string]Job{}
	for i, j := range l.Jobs {
		lines[i].ID, lines[i].Name, lines[i].TaskCount, byID[j.ID] = j.ID, j.ID, j.Tasks, j
	}
	parts, unknown := l.Scheduler.Kind().Pick(lines, ids)
	for _, part := range parts {
		j := byID[part.Name]
		j.ID, j.Tasks = part.ID, part.TaskCount
		chosen = append(chosen, j)
	}
	return chosen, unknown
}

var jobStates = map[scheduler.Phase]JobState{
	scheduler.Pending: JobQueued, scheduler.Running: JobRunning, scheduler.Suspended: JobSuspended, scheduler.Finishing: JobEnding,
}

// DescribeJobs puts jobs as people see them, age after the scheduler listed them. It names no session.
func DescribeJobs(listed []scheduler.Job, age time.Duration) []Job {
	jobs := make([]Job, len(listed))
	// Thousands of jobs wait for a handful of reasons.
	statuses := map[[2]string]string{}
	for i, s := range listed {
		j := Job{ID: s.ID, Name: oneLine(s.Name), State: cmp.Or(jobStates[s.Phase], JobUnknown), Partition: oneLine(s.Partition), Node: s.Node, Tasks: s.TaskCount}
		if j.State == JobQueued {
			j.Reason, j.ExpectedStart = oneLine(s.Reason), s.ExpectedStart
			why := [2]string{string(s.Wait), j.Reason}
			if statuses[why] == "" {
				statuses[why] = WaitStatus(scheduler.Status{Wait: s.Wait, Reason: j.Reason})
			}
			j.Status = statuses[why]
		}
		if j.State == JobRunning {
			s.Left -= age
		}
		if s.Limit > 0 && j.State != JobEnding {
			j.SecondsLeft = new(int(max(s.Left, 0).Seconds()))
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
