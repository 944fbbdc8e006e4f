package machine

import (
	"pgregory.net/rapid"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// In the world, a sweep's first task goes as a job does. Its second finishes as soon as the first has begun, and the scheduler forgets it.

func (w *world) taskReports(m *modelJob) map[int]notebook.Report {
	if m == nil || !m.ran {
		return nil
	}
	first := &notebook.Status{JobID: "7_1", Node: "c1", Step: notebook.StepRunning, Silence: w.now.Sub(m.beatAt), Exit: m.exit}
	second := &notebook.Status{JobID: "7_2", Node: "c1", Step: notebook.StepRunning, Exit: notebook.ExitDone, ExitCode: new(0)}
	return map[int]notebook.Report{1: {Full: true, Status: first, Ending: m.ending}, 2: {Full: true, Status: second}}
}

func (w *world) withTasks(whole scheduler.Status) scheduler.Status {
	if line := whole; w.st.Sweep() != nil {
		if line.ID = "7_[1-2]"; w.jobs[1].ran {
			line.ID = "7_1"
		}
		whole.Tasks = []scheduler.Status{line}
	}
	return whole
}

func (r *randomRun) checkCounts(t *rapid.T, s session.Session) {
	m := r.jobs[1]
	if s.Sweep() == nil || m == nil {
		return
	}
	switch tasks := r.st.Tasks(); {
	case m.live() && tasks[0].Over():
		t.Fatalf("a task that lives is shown as %+v", tasks[0])
	case tasks[0].State == session.TaskFinished || !m.ran && tasks[1].State == session.TaskFinished:
		t.Fatalf("a task is shown as finished that did not: %+v", tasks)
	case m.ran && (tasks[1].Over() || s.State == session.Ended) && tasks[1].State != session.TaskFinished:
		t.Fatalf("a task that finished is shown as %+v", tasks[1])
	}
}
