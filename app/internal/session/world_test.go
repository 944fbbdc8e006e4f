package session

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A world is a model of a cluster around one state machine, with a clock of its own.
type world struct {
	timing  Timing
	now     time.Time
	k       known
	pending []effect
	jobs    map[int]*modelJob
	// schedulerUp is false while queries and cancels fail.
	schedulerUp bool
	queries     int
	// cancels are the jobs that were cancelled while they were live.
	cancels []int
	// objection is what the checks of a changed request find.
	objection *Problem
}

// A modelJob is a job's folder, and the job itself.
type modelJob struct {
	launchedAt time.Time
	stopCause  string
	stage      stage
	ending     scheduler.Ending
	exit       notebook.Exit
	ran        bool
	beatAt     time.Time
	request    *notebook.Request
	// saves are when its Jupyter was asked to have its tabs save.
	saves []time.Time
}

type stage int

const (
	forbidden stage = iota // stopped before it was launched
	beingSubmitted
	inQueue
	settingUp
	serving
	cleaningUp
	finished
	forgotten
)

func (m *modelJob) live() bool { return m.stage >= beingSubmitted && m.stage <= serving }

func newWorld() *world {
	w := &world{timing: DefaultTiming(), now: time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC), jobs: map[int]*modelJob{}, schedulerUp: true}
	w.k.record = record{ID: "model1", CreatedAt: w.now, Jobs: []job{{Number: 1, PlannedAt: w.now}}}
	w.setLink(linkUp)
	w.apply(cleared{})
	return w
}

func (w *world) clock() time.Time {
	w.now = w.now.Add(time.Millisecond)
	return w.now
}

func (w *world) apply(e event) {
	var effects []effect
	w.k, effects = step(w.k, e, w.clock(), &w.timing)
	w.pending = append(w.pending, effects...)
}

func (w *world) session() Session { return w.k.view(w.now, &w.timing) }

func (w *world) setLink(phase linkPhase) {
	// What was under way on the old connection fails with it.
	for len(w.pending) > 0 && w.k.link.phase == linkUp {
		w.k.link.phase = linkDown
		for len(w.pending) > 0 {
			w.perform(0, notDone)
		}
	}
	w.apply(linkChanged{linkState{phase: phase, since: w.clock()}})
}

// restart keeps only what the store would.
func (w *world) restart() {
	text, err := json.Marshal(w.k.record)
	w.k, w.pending = known{}, nil
	if err := errors.Join(err, json.Unmarshal(text, &w.k.record)); err != nil {
		panic(err)
	}
	w.apply(linkChanged{linkState{phase: linkDown, since: w.clock()}})
}

// A fate is what becomes of an effect.
type fate int

const (
	answered fate = iota
	replyLost
	notDone
)

func (w *world) perform(index int, f fate) {
	e := w.pending[index]
	w.pending = slices.Delete(w.pending, index, index+1)
	m, lost := w.jobs[e.job], problem(connectionLost)
	switch e.op {
	case opLaunch:
		if m == nil && f != notDone {
			w.jobs[e.job] = &modelJob{launchedAt: w.now, stage: beingSubmitted, request: new(w.k.submitted(w.k.job(e.job)))}
		}
		w.apply(launched{job: e.job, done: f == answered})
	case opCancel, opAbort:
		answer := cancelled{job: e.job, failure: lost}
		if f != notDone {
			if result := w.cancel(e.job); f == answered {
				answer = result
			}
		}
		w.apply(answer)
	case opProbe:
		answer := probed{job: e.job, since: w.k.link.since, way: way{"direct", "c1"}}
		if m.stage != serving || f != answered {
			answer = probed{job: e.job, since: answer.since, failure: lost}
		}
		w.apply(answer)
	case opSave:
		if f != notDone && m.stage == serving {
			m.saves = append(m.saves, w.now)
		}
		w.apply(tabsSaved{job: e.job, sentAt: w.k.job(e.job).tabs.sentAt, lost: f != answered})
	case opPreflight:
		answer := preflightDone{job: e.job, failure: w.objection}
		if f != answered {
			answer.failure = lost
		}
		w.apply(answer)
	case opClose:
		w.apply(closed{done: f == answered})
	default:
		panic("a batch job has no " + e.op)
	}
}

func (w *world) cancel(number int) cancelled {
	if w.jobs[number] == nil {
		w.jobs[number] = &modelJob{stage: forbidden}
	}
	m := w.jobs[number]
	if m.stopCause == "" {
		m.stopCause = w.k.job(number).stopCause()
	}
	if m.live() {
		w.cancels = append(w.cancels, number)
	}
	answer := cancelled{job: number, unlaunched: m.stage == forbidden}
	switch {
	case !w.schedulerUp:
		answer.failure = problem(schedulerDown)
	case m.live() && m.stage != beingSubmitted:
		m.end(scheduler.Cancelled, notebook.ExitSignal)
	}
	return answer
}

func (m *modelJob) end(ending scheduler.Ending, exit notebook.Exit) {
	m.stage, m.ending, m.exit = cleaningUp, ending, exit
}

// progress moves a job on by itself. One that serves stays so.
func (w *world) progress(m *modelJob) {
	if m.stage == forbidden || m.stage == serving || m.stage == forgotten {
		return
	}
	if m.stage++; m.stage == settingUp {
		m.ran, m.beatAt = true, w.now
	}
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	for _, m := range w.jobs {
		if m.stage == serving {
			m.beatAt = w.now
		}
	}
	w.apply(ticked{})
}

func (w *world) look(full bool) {
	began := w.clock()
	folder := notebook.Folder{Token: "secret-token", Jobs: map[int]notebook.Report{}}
	for number, m := range w.jobs {
		r := notebook.Report{Launched: m.stage != forbidden, Age: w.now.Sub(m.launchedAt), SubmitDone: m.stage > beingSubmitted, StopCause: m.stopCause, Full: full}
		if m.ran {
			r.Status = &notebook.Status{JobID: "7", Node: "c1", Step: notebook.StepSetup, Silence: w.now.Sub(m.beatAt), Exit: m.exit}
			if m.stage >= serving {
				r.Status.Step = notebook.StepServing
			}
		}
		if full && r.SubmitDone {
			r.Submission.ID = "7"
		}
		if full && m.stage >= serving && m.ran {
			r.Server = &notebook.Server{Hosts: []string{"c1"}, Port: 8888, Base: "/"}
		}
		if full && number > 1 {
			r.Request = m.request
		}
		if full && m.ran {
			r.Ending = m.ending
		}
		folder.Jobs[number] = r
	}
	w.apply(looked{began: began, folder: folder})
}

func (w *world) query(names []string) {
	w.queries++
	answer := queried{began: w.clock(), names: names, jobs: map[string]scheduler.Status{}}
	phases := map[stage]scheduler.Phase{
		inQueue: scheduler.Pending, settingUp: scheduler.Running, serving: scheduler.Running,
		cleaningUp: scheduler.Finishing, finished: scheduler.Finished,
	}
	for number, m := range w.jobs {
		if phase := phases[m.stage]; phase != "" {
			name := notebook.Job{Session: string(w.k.ID), Number: number}.Name()
			answer.jobs[name] = scheduler.Status{ID: "7", Phase: phase, Wait: scheduler.WaitPriority, Ending: m.ending}
		}
	}
	if !w.schedulerUp {
		answer.jobs, answer.failure = nil, problem(schedulerDown)
	}
	w.apply(answer)
}

// poll does what is due, as a link would.
func (w *world) poll() {
	if wish := w.k.wish(&w.timing); !wish.lookAt.IsZero() && !wish.lookAt.After(w.now) {
		w.look(wish.full)
	}
	if wish := w.k.wish(&w.timing); !wish.queryAt.IsZero() && !wish.queryAt.After(w.now) {
		w.query(wish.names)
	}
}

// run lets time pass with every effect answered, and no job moving on by itself.
func (w *world) run(d time.Duration) {
	for until := w.now.Add(d); w.now.Before(until); w.pass(w.timing.Tick) {
		w.poll()
		for len(w.pending) > 0 {
			w.perform(0, answered)
		}
	}
}

// settle also lets every job go as far as it will.
func (w *world) settle() {
	for range forgotten {
		for _, m := range w.jobs {
			w.progress(m)
		}
		w.run(w.timing.RunningQuery)
	}
}

func (w *world) liveJobs() (numbers []int) {
	for number, m := range w.jobs {
		if m.live() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}
