package gui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// putNotebooks makes files that are each an hour older than the one before.
func putNotebooks(t *testing.T, folder string, names ...string) {
	t.Helper()
	for i, name := range names {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		write(t, path, `{"nbformat": 4, "cells": []}`)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(i+1)*time.Hour)))
	}
}

// notebookJob runs ~/thesis/train.ipynb on the cluster.
func notebookJob(state session.State) session.Session {
	s := batchIn(state)
	s.ID, s.Request.Dir, s.Request.Time = "b", "/home/ada/thesis", scheduler.Duration(8*time.Hour)
	s.Work = &session.Work{Kind: notebook.WorkNotebook, File: "train.ipynb"}
	return s
}

func (s *student) opensOvernight() *call {
	s.t.Helper()
	profile := thesis
	profile.Request.Dir = "thesis"
	batch.ShowOvernight(s.u.Frame, s.u.actions, profile)
	s.settle()
	return s.called("notebooks thesis")
}

func (s *student) placeOf(label string) fyne.Position {
	s.t.Helper()
	s.layOut()
	return s.app.Driver().AbsolutePositionForObject(s.button(label).(fyne.CanvasObject))
}

func TestANotebookOnTheClusterRunsOvernightInThreeClicks(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.onCluster("~"), "new.ipynb", "new-4182.ipynb", "g104-4182.out", "lab-2.ipynb", "notes.txt")
		s.click("Run overnight")
		s.end(s.called("notebooks ~"), nil)
		require.Regexp(s.t, `(?s)\[new.ipynb\].*\[lab-2.ipynb\]`, s.view().String())
		s.seesNo("4182")
		s.sees("<12 h>", "It asks for 1 core · 2 GB · 12 h.", "ends by itself", "close this computer")
		s.click("Run")
		s.sees("First choose a notebook")

		s.click("new.ipynb")
		s.sees("new.ipynb runs from its first cell, as it is saved when the job starts.")
		run := s.button("Run")
		run.Tapped(nil)
		run.Tapped(nil)
		s.settle()
		c := s.called("run")
		require.Equal(s.t, notebook.Work{Kind: notebook.WorkNotebook, File: "~/new.ipynb"}, c.run.Work)
		require.Equal(s.t, "12h", c.run.Request.Time.String())
		require.Equal(s.t, thesis.Request.Memory, c.run.Request.Memory)

		// The page outlasts a double click, which would otherwise land on a row.
		c.caller.Progress(notebookJob(session.Connecting))
		s.settle()
		s.sees("(Run)")
		s.wait(doubleClickTime)
		s.sees("[Start notebook]")
	})
}

func TestANotebookOnTheLaptopIsSentAlone(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.home, "Downloads/lab.ipynb", "Documents/course/week 1/old.ipynb", "Documents/.ipynb_checkpoints/hidden.ipynb")
		search := s.opensOvernight()
		s.end(search, context.Canceled)
		s.sees("listed once you have signed in.", "[Try again]", "~/Downloads\n[old.ipynb]")
		s.seesNo("hidden")
		s.click("lab.ipynb")
		s.sees("Only lab.ipynb is sent", "must already be on rorqual, where it runs in thesis.")

		s.fill("Time limit", "8")
		s.press(fyne.KeyReturn)
		s.sees("8 needs a unit")
		s.fill("Time limit", "")
		s.click("Run")
		s.sees("Say how long it may run")
		s.fill("Time limit", "8 h")
		s.click("Run")
		c := s.called("run")
		require.Equal(s.t, filepath.Join(s.home, "Downloads", "lab.ipynb"), c.run.Source)
		require.Contains(s.t, c.run.Work.Text, "nbformat")
		require.Equal(s.t, settings.Change{"time": "8h"}, c.run.Given)

		s.end(c, &session.Problem{Message: "Too long.", Offers: []session.Offer{{Label: "Use 3 h", Change: settings.Change{"time": "180"}}}})
		s.click("Use 3 h")
		c = s.called("run")
		require.Equal(s.t, "3h", c.run.Request.Time.String())

		s.end(c, errors.New("no"))
		require.NoError(s.t, os.Remove(c.run.Source))
		s.click("Run")
		s.sees("is no longer on this computer.")
		s.called()
	})
}

func TestALateListMovesNothingAndARunningNotebookTakesAChoice(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.onCluster("thesis"), "newer.ipynb", "train.ipynb")
		putNotebooks(s.t, s.home, "mine.ipynb")
		s.shown(notebookJob(session.Running))
		search := s.opensOvernight()
		places := func() []fyne.Position {
			return []fyne.Position{s.placeOf("train.ipynb"), s.placeOf("mine.ipynb"), s.placeOf("Browse"), s.placeOf("Run")}
		}
		before := places()
		s.end(search, nil)
		s.click("train.ipynb")
		require.Equal(s.t, before, places())
		require.Regexp(s.t, `\[train.ipynb\]\nRunning now.*\n\[newer.ipynb\]\n.*\nOn this computer`, s.view().String())

		s.click("Run")
		s.sees("train.ipynb is already running")
		s.press(fyne.KeyReturn)
		s.called()
		s.click("Run", "Run a second one")
		s.called("run")
	})
}

func TestTheNightIsCutToWhatThePartitionAllows(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.home, "mine.ipynb")
		search := s.opensOvernight()
		s.click("mine.ipynb", "Run")
		s.sees("Asking rorqual how much time it allows")
		s.called()

		s.offerings = session.Offerings{SurveyedAt: time.Now()}
		s.offerings.Partitions = []scheduler.Partition{{Name: "short", Default: true, Usable: true, MaxTime: scheduler.Duration(3 * time.Hour)}}
		s.end(search, nil)
		s.sees("<3 h>", "The most that this profile is allowed is 3 h.")
		require.Equal(s.t, "3h", s.called("run").run.Request.Time.String())
	})
}

func TestAnyOtherNotebookIsBrowsedForOrDropped(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.onCluster("thesis"), "old/first.ipynb", "old/data.csv")
		s.end(s.opensOvernight(), nil)
		s.sees("No notebook was found in thesis.", "No notebook was found in the usual folders.")
		s.click("Browse", "old")
		s.seesNo("data.csv")
		s.click("first.ipynb")
		s.press(fyne.KeyReturn)
		require.Equal(s.t, "~/thesis/old/first.ipynb", s.called("run").run.Work.File)
		s.click("Back")

		elsewhere := s.t.TempDir()
		putNotebooks(s.t, elsewhere, "dropped.ipynb")
		batch.ShowOvernightFile(s.u.Frame, s.u.actions, thesis, filepath.Join(elsewhere, "dropped.ipynb"))
		s.settle()
		s.end(s.called("notebooks ~"), nil)
		s.press(fyne.KeyReturn)
		require.Equal(s.t, "dropped.ipynb", s.called("run").run.Work.File)
	})
}

func TestAnEndedNotebookIsOfferedAgainAsItWas(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := notebookJob(session.Ended)
		ended.Work.Given = settings.Change{"mem": "8G"}
		s.shown(ended)
		batch.Again(s.u.Frame, s.u.actions, ended, nil)
		s.settle()
		s.called("notebooks /home/ada/thesis")
		s.sees("[train.ipynb]\nLast run", "<8 h>", "8 GB")
		s.press(fyne.KeyReturn)
		r := s.called("run").run
		require.Equal(s.t, "/home/ada/thesis/train.ipynb", r.Work.File)
		require.Equal(s.t, settings.Change{"mem": "8G", "time": "8h"}, r.Given)
	})
}

func TestAChangeRunsTheJobsOwnRequestAgainWithNoForm(t *testing.T) {
	script := filepath.Join(t.TempDir(), "job.sh")
	write(t, script, "#SBATCH --time=0-03:00 --mem-per-cpu=1G -c 3 -D train\nls\n")
	for _, change := range []settings.Change{{"time": "6h"}, {"mem": "16G"}} {
		laterRun(t, func(s *student) {
			ended := batchIn(session.Ended)
			ended.Work = &session.Work{Kind: notebook.WorkScript, File: "job.sh", Source: script, Directed: true, StartDir: "course", Given: settings.Change{"mem-per-cpu": "2G"}}
			ended.Request.Dir, ended.Request.Account, ended.Request.Memory, ended.Request.MemoryPerCPU = "course/train", "def-pi", 0, 2048
			for range 2 {
				batch.Again(s.u.Frame, s.u.actions, ended, change)
				s.settle()
			}
			s.seesNo("[Back]")
			c := s.called("run")

			// This is what the broker makes of it.
			directed, err := profileio.Direct(c.run.Work.Text, c.run.Request, c.run.Given, "slurm")
			require.NoError(s.t, err)
			want, err := settings.Change{"time": "3h", "cpus-per-task": "3"}.Apply(ended.Request)
			require.NoError(s.t, err)
			want, err = change.Apply(want)
			require.NoError(s.t, err)
			require.Empty(s.t, settings.Between(want, directed.Request))

			s.end(c, &session.Problem{Message: "No such account.", Offers: []session.Offer{{Label: "Use mine", Change: settings.Change{"account": "mine"}}}})
			s.sees("The job was not submitted", "No such account.")
			s.click("Use mine")
			require.Subset(s.t, s.called("run").run.Given, change)
		})
	}
}

func TestTheBatchFormBrowsesBothComputers(t *testing.T) {
	laterRun(t, func(s *student) {
		s.putOnCluster("work/job.sh")
		ended := batchIn(session.Ended)
		ended.Work = &session.Work{Kind: notebook.WorkScript, File: "old.sh", Directed: true}
		batch.Again(s.u.Frame, s.u.actions, ended, nil)
		browse := func(field string) {
			s.settle()
			button, found := s.view().Chooser(field)
			require.True(s.t, found, s.view().String())
			button.Object.(fyne.Tappable).Tapped(nil)
			s.settle()
		}
		browse("Working folder")
		s.click("work", "Choose this folder")
		s.offerings.Folders = []string{"~/work"}
		browse("File")
		s.click("work", "job.sh", "Submit")
		r := s.called("run").run
		require.Equal(s.t, []string{"~/work", "~/work/job.sh"}, []string{r.Request.Dir, r.Work.File})
	})
}
