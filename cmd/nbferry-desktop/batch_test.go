//go:build linux && !ci

package main

import (
	"slices"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func TestABatchJobFromTheWindowToItsNotification(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	l.choose("Run as a batch job")
	l.fill("Command", "echo epoch 1; until test -e done; do sleep 0.2; done; exit 3")
	l.fill("How long may it run?", "12")
	l.click("Submit")
	l.sees("12 needs a unit")
	l.shot("batch-form-no-unit")
	l.fill("How long may it run?", "20 min")
	l.shot("batch-form")
	l.click("Submit")
	l.sees("Running · ", "CPU ")
	l.seesFacts("Output in " + user.Home + "/c1-")
	l.shot("row-batch-running")
	l.trayHas("Show output of")
	l.click("Show output")
	l.sees("\nepoch 1")
	l.click("Back")
	user.Run(t, "touch done")
	l.sees("The job ended with exit code 3.", "[Run again]")
	testbed.Eventually(t, "a notification with the exit code", func() bool {
		return slices.ContainsFunc(l.Notifications(), func(note testbed.Notification) bool { return strings.Contains(note.Body, "exit code 3") })
	})
	l.shot("row-batch-failed")
	l.browsedNothing()
}

func TestANotebookRunsOvernightInThreeClicksAndItsRowFollowsTheCells(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	cell := func(source string) string {
		return `{"cell_type": "code", "metadata": {}, "execution_count": null, "outputs": [], "source": "` + source + `"}`
	}
	user.WriteFile(t, "my thesis/modèle.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [`+
		cell("import os, time")+", "+cell("while not os.path.exists('go'): time.sleep(0.1)")+", "+cell("1 / 0")+"]}")
	l.click("Edit")
	l.fill("Modules", "jupyterlab/4")
	l.click("Save")

	l.click("Run overnight")
	l.click("modèle.ipynb")
	l.click("Run")
	l.sees("Running · cell 2 of 3")
	user.Run(t, "touch 'my thesis/go'")
	l.sees("The notebook failed at cell 3 of 3.")
}
