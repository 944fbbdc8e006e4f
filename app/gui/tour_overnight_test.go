package gui

import (
	"context"
	"path/filepath"
	"slices"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func overnightScenes() []scene {
	open := func(v *tourist) { v.do(func() { batch.ShowOvernight(v.u.Frame, v.u.actions, thesis) }) }
	listed := func(v *tourist) {
		putNotebooks(v.t, v.onCluster("~"), "figures.ipynb", "ResNet50_ablation_WMT_2026_final_v2.ipynb", "clean-data.ipynb", "baseline.ipynb")
		putNotebooks(v.t, filepath.Join(v.home, "Downloads"), "lab-3.ipynb", "lab-2.ipynb")
		v.shown(notebookJob(session.Running))
		open(v)
		v.answer("notebooks", nil)
		v.sees("[baseline.ipynb]")
		v.sees("[lab-2.ipynb]")
	}
	picked := func(name string) func(*tourist) {
		return func(v *tourist) {
			listed(v)
			v.clickOn(name)
		}
	}
	withPlaces := func(w *world) {
		usual(w)
		w.offerings.Folders = []string{"$SCRATCH", "~/projects/def-lovelace/ada"}
		w.putOnCluster("thesis/", "course/", "requirements.txt", "2026-12-01_WMT_BENCHMARK_RESULTS_MEAN_MEDIAN_MAXIMUM_v2.csv")
	}
	return []scene{
		{"overnight", usual, listed},
		{"overnight-cluster", usual, picked("figures.ipynb")},
		{"overnight-laptop", usual, picked("lab-3.ipynb")},
		{"overnight-running", usual, func(v *tourist) {
			picked("train.ipynb")(v)
			v.click("overnight.run")
			v.sees(msg.Text("overnight.second"))
		}},
		{"overnight-row", usual, func(v *tourist) {
			running := with(notebookJob(session.Running), i18n.With("batch.running-cell", i18n.Args{"Cell": "3", "Cells": "5"}), func(s *session.Session) {
				s.Work.Progress = notebook.Progress{Cell: 3, Cells: 5}
			})
			v.shown(running)
			v.sees(msg.With("overnight.cell", i18n.Args{"Cell": "3", "Cells": "5"}))
		}},
		{"overnight-none", usual, func(v *tourist) {
			open(v)
			v.answer("notebooks", context.Canceled)
			v.sees(msg.Text("overnight.retry"))
			v.click("overnight.run")
		}},
		{"files-cluster-folder", withPlaces, func(v *tourist) {
			v.do(func() { forms.ChooseOnCluster(v.u.Frame, rorqual, forms.WantFolder, "", nil) })
			v.sees("[thesis]")
			v.clickOn("scratch")
			v.sees(msg.Text("files.hint"))
		}},
		{"files-either", withPlaces, func(v *tourist) {
			download(v.t, v.home)
			v.do(func() { forms.ChooseOnEither(v.u.Frame, rorqual, nil) })
			v.sees("[def-lovelace]")
			// Both computers have a Home, and the cluster's comes just before its scratch.
			view := v.view()
			v.tap(view[slices.IndexFunc(view, func(t sight.Thing) bool { return t.Words == "scratch" })-1].Object)
			v.sees("[requirements.txt]")
		}},
	}
}
