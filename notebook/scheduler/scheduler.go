// Package scheduler has what all batch schedulers share: the interface that each implements, the types of
// requests and answers, and fitting a request to a cluster. Each scheduler has a package below this one, and
// package kinds lists them. It knows no scheduler's commands, and nothing of SSH or Jupyter.
package scheduler

import "context"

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
	// It may define two functions for that script: nbf_unset_step_variables, which runs before it takes
	// the work's environment, and nbf_fit_shell_to_scheduler, which runs after.
	Join(id, node string, terminal bool) string
	// ReadEnding finds the scheduler's message on why it ended a job, in the tail of its output.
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

// A Plan is the scheduler's part of a job, as bash.
type Plan struct {
	// Submit runs on the login node, with the job's script in $1, that script's
	// one argument in $2 and the file for its output in $3.
	Submit string
	// Files are put beside the job's script, by name.
	Files map[string]string
	// CommandLine is the submit command with its options, for people to read.
	CommandLine string
	// Interactive is set where Submit keeps running for as long as the job does.
	Interactive bool
	// Prelude runs first in the job, and is all that the job's scripts know of the scheduler. It sets or defines:
	//
	//	nbf_job_id, nbf_node
	//	nbf_mark     a NAME=VALUE that the job's processes inherit, and no others
	//	nbf_cores    the cores of one task, or empty
	//	nbf_gpus     the node's numbers of the job's cards, joined by commas
	//	nbf_release  a function that gives the allocation back
	//
	// and, where they apply:
	//
	//	nbf_tmpdir            the job's own temporary folder
	//	nbf_step_command      the program that starts work on the job's other nodes
	//	nbf_ending_pattern    matches the lines of the submit log that say why the job was ended
	//	nbf_fit_to_scheduler  a function that corrects the environment, once the modules are loaded
	//	nbf_export_grant      a function that exports NBFERRY_CORES, the cores of each node from the
	//	                      first on, and NBFERRY_MEGABYTES, the memory on the first
	Prelude string
}

// A Submission is the result of a submit command. With neither field set it is
// not known yet, or the reply was lost, and only Query can tell.
type Submission struct {
	ID string
	// Cluster is where the job went, or the list that it was chosen from. It is empty for the login node's own.
	Cluster string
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

// A StepRunner is a Scheduler that can run a small program beside the work of a running job.
type StepRunner interface {
	// StepCommand is the start of a shell command for the login node. The words that follow run on that
	// node of the job, take nothing from the work, and have the command's input and output.
	StepCommand(id, node string) string
}
