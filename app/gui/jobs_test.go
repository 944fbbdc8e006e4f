package gui

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/console"
)

// An answered ends a call with a result, where the call has no field for one.
type answered[T any] struct {
	result T
	err    error
}

func (answered[T]) Error() string { return "answered" }

func resultOf[T any](err error) (T, error) {
	if a, ok := err.(answered[T]); ok { //nolint:errorlint // It is never wrapped.
		return a.result, a.err
	}
	return *new(T), err
}

func (w *world) Jobs(ctx context.Context, _ session.Caller, _ settings.Cluster, q session.JobQuery) (session.JobList, error) {
	return resultOf[session.JobList](w.simple(ctx, "jobs%s", map[bool]string{true: " unattended"}[q.Unattended]))
}

func (w *world) CancelJobs(ctx context.Context, _ session.Caller, _ settings.Cluster, ids []string) ([]session.Cancellation, error) {
	return resultOf[[]session.Cancellation](w.simple(ctx, "cancel %s", strings.Join(ids, " ")))
}

func (w *world) Shell(ctx context.Context, _ session.Caller, id session.ID, _ console.Terminal, _ console.Console) (int, error) {
	return 0, w.simple(ctx, "shell %s", string(id))
}

func listOfJobs(jobs ...session.Job) answered[session.JobList] {
	return answered[session.JobList]{result: session.JobList{Jobs: jobs, ListedAt: time.Now()}}
}

func TestTheJobsViewCancelsWhatItShowed(t *testing.T) {
	laterRun(t, func(s *student) {
		busy := notebookIn(session.Ready)
		busy.Busy = true
		s.shown(busy)
		own := session.Job{ID: "4182", Name: "nbferry-a-1", State: session.JobRunning, Node: "g104", SecondsLeft: new(3600), Session: "a"}
		sweep := session.Job{ID: "4190_[1-9]", Name: "sweep", State: session.JobQueued, Status: "Others have priority.", SecondsLeft: new(7200), Tasks: 9}
		s.click("Clusters", "Jobs")
		s.sees("Asking the cluster")
		s.end(s.called("jobs"), listOfJobs(own, sweep))
		s.sees("Thesis on rorqual", "1 h left", "nbferry session a", "Queued", "Others have priority.", "9 tasks", "asks for 2 h", "As of ")

		s.click("Cancel all…")
		s.sees("Cancel these 2 jobs?", "4182 · Thesis on rorqual · Running", "4190_[1-9] · sweep · Queued", "cell")
		s.click("Keep")
		s.called()

		s.click("Cancel all…")
		s.wait(jobsInterval)
		late := session.Job{ID: "4200", Name: "late", State: session.JobQueued}
		s.end(s.called("jobs unattended"), listOfJobs(own, sweep, late))
		s.click("Cancel 2 jobs")
		s.seesNo("were cancelled")
		s.end(s.called("cancel 4182 4190_[1-9]"), answered[[]session.Cancellation]{result: []session.Cancellation{
			{JobID: own.ID, Outcome: session.CancelDone}, {JobID: sweep.ID, Outcome: session.CancelUnconfirmed, Problem: &session.Problem{Message: "No word."}},
		}})
		s.sees("No word. These may still be running: 4190_[1-9].")
		s.end(s.called("jobs unattended"), listOfJobs(late))

		s.click("Cancel…", "Cancel the job")
		s.end(s.called("cancel 4200"), answered[[]session.Cancellation]{result: []session.Cancellation{{JobID: late.ID, Outcome: session.CancelDone}}})
		s.end(s.called("jobs unattended"), listOfJobs())
		s.sees("The job was cancelled.", "You have no jobs on rorqual.")
	})
}

func TestTheJobsViewAsksOnlyInSightAndNeverTakesAFailureForNoJobs(t *testing.T) {
	laterRun(t, func(s *student) {
		down := &session.Problem{Code: "scheduler-down", Message: "It does not answer."}
		s.click("Clusters", "Jobs")
		s.end(s.called("jobs"), down)
		s.sees("It does not answer.")
		s.seesNo("no jobs")
		s.click("Try again")
		s.end(s.called("jobs"), listOfJobs())
		s.seesNo("It does not answer.")
		s.wait(jobsInterval)
		s.end(s.called("jobs unattended"), down)
		s.sees("It does not answer.", "may be out of date")
		s.seesNo("no jobs")

		s.closeWindow()
		s.wait(time.Hour)
		s.called()
		s.u.Win.Raise()
		s.wait(jobsInterval)
		s.called("jobs unattended")
		s.click("Back")
		s.wait(time.Hour)
		s.called()
	})
}

func TestThousandsOfJobsAreSearchedAndNotAllDrawn(t *testing.T) {
	laterRun(t, func(s *student) {
		var many []session.Job
		for i := range 3000 {
			many = append(many, session.Job{ID: fmt.Sprint(5000 + i), Name: fmt.Sprint("seed-", i), State: session.JobQueued})
		}
		s.click("Clusters", "Jobs")
		s.end(s.called("jobs"), listOfJobs(many...))
		s.sees("seed-39", "There are 2960 more.")
		s.u.Win.Canvas().FocusNext()
		s.u.Win.Canvas().Focused().(interface{ SetText(string) }).SetText(" SEED-299")
		s.click("Cancel the 11 found…", "Cancel 11 jobs")
		s.called("cancel 5299 7990 7991 7992 7993 7994 7995 7996 7997 7998 7999")
	})
}
