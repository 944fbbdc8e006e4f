package notebook

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// taskFolder begins the name of a task's folder, which is beside its job's.
const taskFolder = "task-"

// plan says how to submit a job, which for a sweep is an array.
func (s Site) plan(m Manifest, number int) (scheduler.Plan, error) {
	name := Job{m.ID, number}.Name()
	if m.Work == nil {
		return s.Scheduler.Plan(name, m.Request.Resources), nil
	}
	// The scheduler's own output is kept apart, as the work's output goes on in a file of the user's.
	if m.Work.Sweep == nil {
		plan := s.Scheduler.Plan(name, m.Request.Resources)
		plan.Submit = `set -- "$1" "$2" "$2/submit.log"` + "\n" + plan.Submit
		return plan, nil
	}
	planner, ok := s.Scheduler.(scheduler.ArrayPlanner)
	if !ok {
		return scheduler.Plan{}, errors.New("this scheduler has no job arrays")
	}
	if err := m.Work.Sweep.Check(); err != nil {
		return scheduler.Plan{}, err
	}
	plan := planner.PlanArray(name, m.Request.Resources, m.Work.Sweep.Array())
	plan.Submit = `set -- "$1" "$2" "${2%/*}/` + taskFolder + `"` + "\n" + plan.Submit
	plan.Prelude += m.Work.Sweep.variables()
	return plan, nil
}

// text is what the job runs, where that is not a file on the cluster.
func (w *Work) text() string {
	if w.Sweep != nil && w.Command != "" {
		return withVariables(w.Command, w.Sweep.Names())
	}
	return cmp.Or(w.Command, w.Text)
}

// ReadTasks reads the folders of a sweep's tasks, by their numbers. It passes over those that are settled, and those that have
// left nothing yet. A Report has only its Status, and what the logs say of a task that has ended or is over.
// It is not Full where those are left for later.
func (s Site) ReadTasks(ctx context.Context, session string, settled, over []int) (map[int]Report, error) {
	script := remote.New(remote.Tasks)
	script.Buffered = true
	script.Call("read_tasks", session, strings.Join(spelled(settled), " "), strings.Join(spelled(over), " "))
	parts, err := s.run(ctx, script)
	if err != nil {
		return nil, err
	}
	own, reports := byName(parts), map[int]Report{}
	for _, task := range groups(parts, "task") {
		if number, err := strconv.Atoi(task[0].Text); err == nil {
			_, later := byName(task)["later"]
			reports[number] = s.parseReport(task, oneLine(own["token"]), "", unixTime(own["now"]), !later)
		}
	}
	return reports, nil
}

// TaskOutput is Output for one task of a sweep.
func (s Site) TaskOutput(ctx context.Context, session string, task int, offset int64) (Output, error) {
	return s.output(ctx, session, taskFolder+strconv.Itoa(task), offset)
}
