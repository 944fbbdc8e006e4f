package broker_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func (l *laptop) sweep(tasks string, each ...string) session.RunRequest {
	request := l.batch().WithCommand([]string{"fit"})
	var err error
	request.Work.Sweep, err = session.ParseSweep(each, tasks)
	l.NoError(err)
	return request
}

func (l *laptop) sweeps(tasks string, each ...string) session.Session {
	l.Helper()
	s, err := l.run(l.sweep(tasks, each...))
	l.NoError(err)
	return l.await(s.ID, session.Running)
}

func (l *laptop) awaitCounts(id session.ID, want string) session.Session {
	l.Helper()
	return l.until(id, want, func(s session.Session) bool { return s.Sweep() != nil && s.Sweep().Counts.String() == want })
}

// endings has each task's, or else its state.
func (l *laptop) endings(id session.ID) (all []string) {
	tasks, err := l.broker.Tasks(l.ctx(), id)
	l.NoError(err)
	for _, task := range tasks {
		if all = append(all, string(task.State)); task.Problem != nil {
			all[len(all)-1] = string(task.Problem.Code)
		}
	}
	return all
}

func (l *laptop) retry(s session.Session, change settings.Change) (session.Session, error) {
	request, err := s.Retry(l.cluster, change)
	l.NoError(err)
	return l.run(request)
}

func TestASweepsCountsOutlastTheSchedulersMemoryAndTheBroker(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.sweeps("%2", "rate=0.1,0.01,0.001", "model=a,b")
		job := l.site.Job(s.JobID)
		s = l.awaitCounts(s.ID, "0 of 6 finished, 2 running, 4 waiting")
		job.FinishTask(1, 0)
		job.FinishTask(2, 3)
		job.EndTask(6, scheduler.Cancelled)
		l.awaitCounts(s.ID, "1 of 6 finished, 2 failed, 2 running, 1 waiting")
		l.Zero(l.session(s.ID).EndsAt, "one task's time is not the sweep's")

		// These end while no computer looks, and are then forgotten.
		l.quit()
		job.EndTask(3, scheduler.TimeLimit)
		job.EndTask(4, scheduler.NodeFailure)
		time.Sleep(time.Hour)
		other := l.otherComputer()
		l.restart()
		want := []string{"finished", "work-failed", "time-limit", "node-failure", "running", "cancelled-elsewhere"}
		for _, on := range []*laptop{l, other} {
			on.awaitCounts(s.ID, "1 of 6 finished, 4 failed, 1 running")
			l.Equal(want, on.endings(s.ID))
		}

		job.FinishTask(5, 3)
		s = l.awaitEnding(s.ID, session.SweepFailed)
		l.Equal("5 of 6 tasks failed. Task 2: The job ended with exit code 3.", s.Status)
		l.Equal(session.WorkFailed, s.Sweep().Cause)
		l.restart()
		l.Equal(s.Sweep(), l.session(s.ID).Sweep())
		l.Equal("task "+s.JobID+"_5 began\n", l.printed(s.ID.TaskID(5)))
		l.problem(errorOf(l.broker.Logs(l.ctx(), l.caller(), s.ID.TaskID(7), 0)), session.UnknownTask)
		l.Equal(1, l.site.Count(model.Submit))
	})
}

func TestARetryRunsWhatDidNotFinishOnceAndTakesTheRow(t *testing.T) {
	simulate(t, func(l *laptop) {
		first := l.sweeps("", "rate=1,2,3", "API_KEY=hunter2hunter2")
		l.problem(errorOf(l.retry(first, nil)), session.RetryTooEarly)
		job := l.site.Job(first.JobID)
		job.FinishTask(1, 0)
		job.EndTask(2, scheduler.TimeLimit)
		l.awaitCounts(first.ID, "1 of 3 finished, 1 failed, 1 running")
		l.stop(first.ID)
		first = l.awaitCounts(first.ID, "1 of 3 finished, 1 failed, 1 stopped")

		// One that is refused costs the first nothing.
		l.site.Set(func(r *model.Rules) { r.RefuseJobs = "Not today" })
		refused, err := l.retry(first, nil)
		l.problem(err, "refused-other")
		l.site.Set(func(r *model.Rules) { r.RefuseJobs = "" })
		l.True(refused.CanRetry())
		l.Len(l.snapshot().Sessions, 2)

		again := inBackground(func() error {
			time.Sleep(time.Millisecond)
			return errorOf(l.retry(refused, nil))
		})
		second, err := l.retry(refused, settings.Change{"time": "2h"})
		l.NoError(err)
		l.problem(again(), session.RetriedAlready)
		l.Len(l.snapshot().Sessions, 1)
		job = l.site.Job(second.JobID)
		l.Equal([]any{[]int{2, 3}, scheduler.Duration(2 * time.Hour)}, []any{job.Work.Sweep.Array().Tasks, job.Request.Time})
		l.otherComputer().awaitCounts(second.ID, "1 of 3 finished, 2 running")
		job.FinishTask(2, 0)
		job.FinishTask(3, 0)
		second = l.awaitEnding(second.ID, session.Finished)
		l.problem(errorOf(l.retry(second, nil)), session.RetryNeedless)

		// The first's folder stays for as long as the row does.
		time.Sleep(30 * 24 * time.Hour)
		l.signIn()
		l.Equal("task "+first.JobID+"_1 began\n", l.printed(second.ID.TaskID(1)))
		saved, err := results.Job{Broker: session.ServiceOf(l.broker), Caller: l.caller(), ID: second.ID}.Download(l.ctx(), second, l.TempDir())
		l.NoError(err)
		l.Equal([]string{"1-output.txt", "2-output.txt", "3-output.txt", "tasks.csv"}, saved.Files)
		table, _ := os.ReadFile(filepath.Join(saved.Folder, "tasks.csv"))
		l.Contains(string(table), "task,rate,API_KEY,state,exit_code,result,output\n1,1,")
		l.Contains(string(table), ",finished,0,,3-output.txt\n")
		l.NotContains(string(table), "hunter2")
	})
}

func TestASweepIsSubmittedOnceWhateverIsLost(t *testing.T) {
	simulateEach(t, map[string]func(*model.Rules){
		"the launch's reply": func(r *model.Rules) { r.CutAfter = model.Launch },
		"the submit's reply": func(r *model.Rules) { r.LoseSubmitReplies = true },
		"a read of tasks":    func(r *model.Rules) { r.CutAfter = model.ReadTasks },
	}, func(l *laptop, _ string, lose func(*model.Rules)) {
		l.site.Set(lose)
		s := l.sweeps("0-4:2")
		for number := 0; number <= 4; number += 2 {
			l.site.Job(s.JobID).FinishTask(number, 0)
		}
		l.Equal("All 3 tasks have finished.", l.awaitEnding(s.ID, session.Finished).Status)
		l.Equal(1, l.site.Count(model.Submit))
	})
}

func TestASweepsStopWaitsForTheScheduler(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.sweeps("1-9%1")
		l.site.Set(func(r *model.Rules) { r.IgnoreCancels = true })
		l.problem(errorOf(l.broker.Stop(l.ctx(), l.caller(), s.ID)), session.StopUnconfirmed)
		l.wantJobs(s.JobID)
		l.site.Set(func(r *model.Rules) { r.IgnoreCancels = false })
		l.Equal("0 of 9 finished, 9 stopped", l.awaitEnding(s.ID, session.Stopped).Sweep().Counts.String())
		l.wantJobs()
	})
}

func TestALargeSweepAsksTheSchedulerNoMoreThanOneJobDoes(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.sweeps("1-1000%100")
		job := l.site.Job(s.JobID)
		time.Sleep(time.Minute)
		const minutes = 10
		queries, folders := l.site.Count(model.Query, model.List, model.Outcome), l.site.Count(model.TaskFolder)
		for number := 1; number <= minutes*30; number++ {
			job.FinishTask(number, number%2)
			time.Sleep(2 * time.Second)
		}
		l.LessOrEqual(l.site.Count(model.Query, model.List, model.Outcome)-queries, minutes)
		l.LessOrEqual(l.site.Count(model.TaskFolder)-folders, minutes*60*20)
		l.awaitCounts(s.ID, "150 of 1000 finished, 150 failed, 100 running, 600 waiting")
	})
}

func TestASweepThatCannotRunIsRefusedBeforeTheQueue(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.problem(errorOf(l.run(l.sweep("%4"))), session.SweepNoRange)
		l.problem(errorOf(l.run(l.withWork(notebook.WorkScript, "a.sh", "#SBATCH --array=1-5000\ntrue\n"))), session.BadRequest)
		l.problem(errorOf(l.run(l.withWork(notebook.WorkScript, "a.sh", "#SBATCH --array=1-$N\ntrue\n"))), session.BadRequest)
		for name, want := range map[string]session.Code{"lsf": session.SweepFromZero, "none": session.SweepNoArrays} {
			l.cluster.Scheduler = settings.Scheduler(name)
			l.problem(errorOf(l.run(l.withWork(notebook.WorkScript, "a.sh", "#SBATCH -a 0-3\ntrue\n"))), want)
		}
		l.Zero(l.site.Count(model.Launch))
	})
}
