package gui

import (
	"context"
	"fmt"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/work"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

var sweptValues = []notebook.Variable{{Name: "rate", Values: []string{"0.1", "0.01", "0.001"}}, {Name: "seed", Values: []string{"1", "2", "3", "4", "5", "6", "7", "8"}}}

// sweptTasks are those of a sweep with these counts. The failed ones come second.
func sweptTasks(sweep *session.Sweep) (tasks []session.Task) {
	left := sweep.Counts
	for i, plan := range (&notebook.Sweep{Each: sweep.Each}).Tasks() {
		t := session.Task{TaskPlan: plan, JobID: fmt.Sprint("4182_", plan.Number), Files: notebook.Files{Result: fmt.Sprintf("/home/ada/train-4182_%d.ipynb", plan.Number)}}
		switch {
		case i > 0 && left.Failed > 0:
			t.State, t.Problem, left.Failed = session.TaskFailed, session.WorkFailed.About("1", "ValueError: loss = nan"), left.Failed-1
			t.Status = t.Problem.Message
		case left.Finished > 0:
			t.State, left.Finished = session.TaskFinished, left.Finished-1
		case left.Running > 0:
			t.State, t.Status, left.Running = session.TaskRunning, i18n.With("sweep.cell", i18n.Args{"Cell": "3", "Cells": "9"}), left.Running-1
		default:
			t = session.Task{TaskPlan: plan, State: session.TaskQueued}
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func (w *world) Tasks(context.Context, session.ID) ([]session.Task, error) {
	return sweptTasks(runningSweep().Sweep()), nil
}

func runningSweep() session.Session {
	s := batchIn(session.Running)
	counts := session.TaskCounts{Total: 24, Finished: 2, Failed: 2, Running: 4, Queued: 16}
	s.Status, s.Node = counts.String()+".", ""
	s.Work = &session.Work{Kind: notebook.WorkNotebook, File: "train.ipynb", Sweep: &session.Sweep{Each: sweptValues, Counts: counts}}
	return s
}

// endedSweep has 3 tasks that ended so.
func endedSweep(id session.ID, cause *session.Problem) session.Session {
	s := runningSweep()
	s.ID, s.State, s.EndedAt, s.Sweep().Counts = id, session.Ended, batchIn(session.Ended).EndedAt, session.TaskCounts{Total: 24, Finished: 21}
	if s.Ending, s.Status = cause.Code, cause.Message; cause.Code == session.Stopped {
		s.Sweep().Counts.Stopped = 3
		return s
	}
	args := i18n.Args{"Subject": "3", "Most": "24", "Name": "2", "Why": cause.Message}
	s.Problem = session.NewProblem(session.SweepFailed, args, cause.Detail)
	s.Problem.Message += " " + i18n.With("sweep.example", args)
	s.Ending, s.Status, s.Sweep().Cause, s.Sweep().Counts.Failed = session.SweepFailed, s.Problem.Message, cause.Code, 3
	return s
}

func failedSweep() session.Session {
	return endedSweep("failed", session.WorkFailed.About("1", "ValueError: loss = nan"))
}

func sweepScenes() []scene {
	return []scene{
		{"sweep-rows", usual, func(v *tourist) {
			v.shown(runningSweep(), failedSweep(), endedSweep("late", session.TimeLimit.Problem()))
			v.sees(msg.Text("sweep.retry-time"))
		}},
		{"sweep-tasks", usual, func(v *tourist) {
			v.shown(runningSweep())
			v.do(func() { work.ShowOutput(v.u.Frame, v.u.actions, runningSweep()) })
			v.sees("rate=0.1, seed=2")
		}},
		{"sweep-form", usual, func(v *tourist) {
			v.shown(failedSweep())
			v.do(func() { batch.Again(v.u.Frame, v.u.actions, failedSweep(), nil) })
			v.sees(msg.Count("sweep.makes", 24))
		}},
	}
}
