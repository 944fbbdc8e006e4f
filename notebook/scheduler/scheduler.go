// Package scheduler speaks to batch schedulers: what to run to submit a job, and
// what their answers mean. It knows nothing of SSH or Jupyter.
package scheduler

import (
	"context"
	"strings"
	"time"
)

// A Shell runs a bash script in the user's login environment on the cluster.
// The error is for a script that could not be run, not for one that failed.
type Shell func(ctx context.Context, script string) (Output, error)

// Output is what a script printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Exit           int
}

// A Scheduler knows jobs by their unique names, since an id can get lost with
// the reply that carried it.
type Scheduler interface {
	// Plan says how to submit a job.
	Plan(name string, r Resources) Plan
	// ReadSubmission reads what a plan's Submit has printed so far.
	ReadSubmission(log string) Submission
	// Query returns those of the named jobs that the scheduler still knows.
	// An error says nothing about any of them.
	Query(ctx context.Context, sh Shell, names []string) (map[string]Status, error)
	// Cancel asks for the job to end. Only Query can confirm that it has.
	Cancel(ctx context.Context, sh Shell, name string) error
	// List returns all of the user's jobs, whoever submitted them, in one query. It has those that
	// Query would, so some are Finished. An error says nothing about any of them.
	List(ctx context.Context, sh Shell) ([]Job, error)
	// CancelListed asks for the chosen jobs, which Pick took from listed, to end. Only List can confirm that they have.
	CancelListed(ctx context.Context, sh Shell, chosen, listed []Job) error
	// Join is bash for the login node. It runs the script whose text is in $1 beside what a running job does on a
	// node, with its own streams and exit code, and never ends that job. $2 is the job's folder, from home.
	Join(id, node string, terminal bool) string
	// ReadEnding finds the scheduler's last words in the end of a job's output.
	ReadEnding(output string) Ending
	// Version names the scheduler, and fails where it is missing or does not answer.
	Version(ctx context.Context, sh Shell) (string, error)
}

// An Allocator is a Scheduler whose interactive jobs can hold nodes with nothing running on them.
type Allocator interface {
	// Empty reports whether nothing runs in the allocation.
	Empty(ctx context.Context, sh Shell, id string) (bool, error)
	// Enter is like a plan's Submit, but runs the job in an allocation that exists.
	Enter(id string) string
}

// A Historian is a Scheduler that can tell what has happened to a job.
type Historian interface {
	History(ctx context.Context, sh Shell, id string) (History, error)
}

// A History is a job's timeline, and the time that it has spent in each state.
type History struct {
	Events []Event `json:"events"`
	Spent  []Spent `json:"spent"`
}

// An Event is in the scheduler's own words, and by its own clock.
type Event struct {
	When string `json:"when"`
	What string `json:"what"`
}

// Spent is the time in one Phase.
type Spent struct {
	Phase   Phase `json:"phase"`
	Seconds int   `json:"seconds"`
}

// A Plan is the scheduler's part of a job, as bash.
type Plan struct {
	// Submit runs on the login node, with the job's script in $1, that script's
	// one argument in $2 and the file for its output in $3.
	Submit string
	// Files are put beside the job's script, by name.
	Files map[string]string
	// Shown is the heart of Submit, for people to read.
	Shown string
	// Interactive is set where Submit keeps running for as long as the job does.
	Interactive bool
	// Prelude runs first in the job. It sets nbf_job_id, nbf_node and nbf_mark, a
	// NAME=VALUE that the job's processes inherit and no others. It sets nbf_cores,
	// for one task or else empty, and nbf_gpus, the node's numbers of the job's cards joined by
	// commas. It defines nbf_release, which gives the allocation back.
	Prelude string
}

// A Submission is what became of a submit command. With neither field set it is
// not known yet, or the reply was lost, and only Query can tell.
type Submission struct {
	ID      string
	Refusal Refusal
}

// Refusal is the reason why no job was made.
type Refusal string

// The reasons for a refusal.
const (
	RefusedAccount     Refusal = "account"
	RefusedPartition   Refusal = "partition"
	RefusedAccess      Refusal = "access"
	RefusedGPUs        Refusal = "gpus"
	RefusedSize        Refusal = "size"
	RefusedTime        Refusal = "time"
	RefusedReservation Refusal = "reservation"
	RefusedPolicy      Refusal = "policy"
	RefusedDown        Refusal = "down"    // the scheduler could not be reached
	RefusedMissing     Refusal = "missing" // the submit command is not there
	RefusedOther       Refusal = "other"
)

// Phase is where a job stands with the scheduler.
type Phase string

// The phases of a job.
const (
	Unknown   Phase = "unknown"
	Pending   Phase = "pending"
	Running   Phase = "running"
	Suspended Phase = "suspended"
	Finishing Phase = "finishing" // over, but the node is still being cleaned
	Finished  Phase = "finished"
)

// Status is the scheduler's word on one job.
type Status struct {
	ID    string
	Phase Phase
	Node  string
	// Limit is the job's whole time and Left what remains; both are zero where there is no limit.
	Limit, Left   time.Duration
	ExpectedStart time.Time
	// Reason is the scheduler's own word for why a job is pending, and Wait its meaning.
	Reason string
	Wait   Wait
	// Hopeless is set for a pending job that is certain never to start.
	Hopeless Refusal
	Ending   Ending
}

// Wait is why a job is pending.
type Wait string

// The reasons for waiting.
const (
	WaitUndecided   Wait = "undecided" // the scheduler has not looked at the job yet
	WaitPriority    Wait = "priority"
	WaitResources   Wait = "resources"
	WaitLater       Wait = "later"
	WaitOwnJobs     Wait = "own-jobs"
	WaitGroupLimit  Wait = "group-limit"
	WaitNodesDown   Wait = "nodes-down"
	WaitHeld        Wait = "held"
	WaitBooting     Wait = "booting"
	WaitMaybeAlways Wait = "maybe-always"
	WaitOther       Wait = "other"
)

// Ending is why the scheduler ended a job. It is empty where the job ended by itself, or nothing says.
type Ending string

// The ways in which a scheduler ends a job.
const (
	TimeLimit   Ending = "time-limit"
	OutOfMemory Ending = "out-of-memory"
	Preempted   Ending = "preempted"
	NodeFailure Ending = "node-failure"
	Cancelled   Ending = "cancelled-elsewhere"
	Restarted   Ending = "server-restarted"
	// SubmitterKilled means that the login node ended an interactive job's submit command.
	SubmitterKilled Ending = "login-ended-salloc"
)

// A CommandError is a scheduler command that ran and failed.
type CommandError struct {
	// Missing is set where the command is not installed.
	Missing bool
	// Words is the first 4 KB of what it printed.
	Words string
}

func (e *CommandError) Error() string { return "the scheduler's command failed: " + e.Words }

// patience goes before a command, since one that waits for a dead server would hold up the shared shell.
const patience = "timeout 20 "

// run makes a CommandError of a script that fails.
func run(ctx context.Context, sh Shell, script string) (Output, error) {
	out, err := sh(ctx, script)
	if err == nil && out.Exit != 0 {
		const notFound = 127
		err = &CommandError{Missing: out.Exit == notFound, Words: firstWords(out.Stderr)}
	}
	return out, err
}

func firstWords(text string) string {
	text = strings.TrimSpace(text)
	return strings.ToValidUTF8(text[:min(len(text), 4<<10)], "")
}

// sectionsOf reads the lines under each @NAME line.
func sectionsOf(text string) map[string][]string {
	sections := map[string][]string{}
	for _, section := range strings.Split(text, "\n@")[1:] {
		lines := strings.FieldsFunc(section, func(c rune) bool { return c == '\n' || c == '\r' })
		if len(lines) > 0 {
			sections[lines[0]] = lines[1:]
		}
	}
	return sections
}
