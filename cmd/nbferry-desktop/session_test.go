//go:build linux && !ci

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// signedIn is a laptop at the main screen, with a new user of the cluster.
func signedIn(t *testing.T) (*laptop, *testbed.User) {
	t.Helper()
	user := testbed.Cluster(t).NewUser(t, testbed.UserOptions{})
	return signedInAs(t, user), user
}

func signedInAs(t *testing.T, user *testbed.User) *laptop {
	t.Helper()
	l := newLaptop(t, testbed.DesktopOptions{})
	l.knowCluster(testbed.Cluster(t).Endpoint, user)
	l.launch()
	l.signInByAlias()
	return l
}

func TestFailedStartsAreExplainedAndCancelLeavesNoJob(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	const refusal = "Your account has no allocation this year"
	allow := user.RefuseJobs(t, refusal)
	l.click("Start notebook")
	l.sees(refusal, "[Edit profile]")
	l.shot("row-refused")
	allow()

	l.click("Edit profile")
	l.addOption("Stop when idle for")
	l.fill("Modules", "broken/1")
	l.fill("Memory", "16")
	l.fill("Stop when idle", "12")
	l.click("Save")
	l.sees("16 needs a unit", "12 needs a unit")
	l.shot("editor-mistake")
	l.fill("Stop when idle", "12 h")
	l.fill("Memory", "1 GB")
	l.addOption("Set-up lines")
	l.fill("Set-up lines", "sleep 600")
	l.shot("editor-options")
	l.click("Save")
	l.click("Start notebook")
	l.sees("The module broken/1 could not be loaded.", "[Edit modules]")
	l.shot("row-unknown-module")
	l.click("Show the log")
	l.sees("Lmod has detected")
	l.shot("details-failed")
	l.click("Download")
	l.sees("Saved in " + l.home)
	l.click("Close")
	saved, _ := filepath.Glob(filepath.Join(l.home, "Downloads", "*", "*"))
	require.Len(t, saved, 1)
	if text, _ := os.ReadFile(saved[0]); !strings.Contains(string(text), "module load broken/1\nLmod has detected") {
		t.Errorf("the saved output is:\n%s", text)
	}
	l.click("Back")
	l.click("Got it")
	awaitNoJobs(t, user)

	l.useModule("notebook/6")
	cancelAt := func(step string) {
		t.Helper()
		l.clickAfresh("Start notebook")
		l.sees(step)
		l.clickAfresh("Cancel")
		l.sees("[Start notebook]")
		if jobs := user.Jobs(t); slices.ContainsFunc(jobs, func(job testbed.Job) bool { return job.State != "COMPLETING" }) {
			t.Errorf("Cancel at %q left %v", step, jobs)
		}
	}
	release := user.HoldJobs(t)
	cancelAt(queued)
	release()
	cancelAt(preparing)
	cancelAt("[Cancel]")
	l.browsedNothing()
}

// agedSqueue takes a minute off the time that a 16-minute job has left, so that its warning need not be waited for.
const agedSqueue = `#!/bin/bash
set -o pipefail
PATH=${PATH#*aged:} squeue "$@" | sed -e 's/|16:00|15:/|16:00|14:/' -e 's/|16:00|16:00|/|16:00|15:00|/'
`

func TestTimeLimitNotificationRenewsAndABusyKernelIsWarnedOf(t *testing.T) {
	t.Parallel()
	user := testbed.Cluster(t).NewUser(t, testbed.UserOptions{})
	user.WriteFile(t, "aged/squeue", agedSqueue)
	user.Run(t, "echo 'PATH=~/aged:$PATH' >>.bash_profile")
	l := signedInAs(t, user)
	l.click("Edit")
	// The shortest job that gets the 15-minute warning.
	l.fill("Time", "16 min")
	l.addOption("Stop when idle for")
	l.fill("Stop when idle", "45 min")
	l.fill("Modules", "notebook/6")
	l.shot("editor")
	l.click("Save")
	l.click("Start notebook")
	l.browsed(1)
	old := user.Jobs(t)[0]
	l.sees("stops after 45 min idle")

	// The command line reaches the broker inside the window.
	var listed []struct{ ID string }
	l.commandJSON(&listed, "list")
	link := l.command("open", listed[0].ID, "--no-browser")
	testbed.Jupyter(t, link).Kernel().Start("import time; time.sleep(600)")

	release := user.HoldJobs(t)
	l.sees("Less than 15 min left")
	l.shotOfDesktop("notification-time-limit")
	l.clickNotification()
	l.fill("Time", "2 h")
	l.sees("Variables in memory do not carry over")
	l.shot("renew")
	l.click("Ask for the new job")
	l.sees("2 h): Waiting in the queue.")
	if l.view().Has("ask for more time") {
		t.Error("the row still tells the user to ask for more time")
	}
	l.shot("row-renewal-queued")
	release()
	l.sees("a cell is running", "[Switch]", "CPU ")
	l.shot("row-renewal-ready")
	l.click("Stop")
	l.sees("Stop while a cell is running?")
	l.shot("stop-busy")
	l.click("Keep running")
	l.click("Switch")
	l.sees("A cell is still running")
	l.shot("renew-switch")
	l.click("Switch now")

	var jobs []testbed.Job
	testbed.Eventually(t, "the old job to end", func() bool {
		jobs = user.Jobs(t)
		return len(jobs) == 1 && jobs[0].ID != old.ID
	})
	l.seesFacts("Job\n" + jobs[0].ID + "\n")
	l.sees("[Open]")
	if got := testbed.Jupyter(t, link).Kernel().Run(`import os; print(os.environ["SLURM_JOB_ID"])`); got != jobs[0].ID {
		t.Errorf("the old link leads to job %s, want %s", got, jobs[0].ID)
	}
	l.browsed(1)
	l.click("Details")
	l.sees("is running at")
	if token := testbed.Jupyter(t, link).Token; l.view().Has(token) {
		t.Error("the job's output shows the token")
	}
	l.shot("details")
}

func TestAttachedJupyterOutlivesDetach(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	user.Run(t, `sbatch -o by-hand.out --mem=1G --wrap 'bash -lc "module load notebook/6; jupyter notebook --ip \$(hostname -f) --port $((20000 + UID % 10000)) --no-browser"'`)
	var line string
	testbed.Eventually(t, "Jupyter's link", func() bool {
		line = user.Run(t, "grep -s -m1 'token=' by-hand.out || true")
		return line != ""
	})
	l.underCluster("Attach")
	l.fill("Jupyter's link", line)
	l.shot("attach")
	l.click("Attach")
	tab := testbed.Browser(t).Open(l.browsed(1))
	tab.WaitText("by-hand.out")
	l.click("My work")
	l.sees("Attached Jupyter")
	l.shot("row-attached")
	l.click("Detach")
	l.click("Earlier (1)")
	l.sees("Detached.", "[Remove from the list]")
	l.shot("row-detached")
	if jobs := user.Jobs(t); len(jobs) != 1 || jobs[0].State != "RUNNING" {
		t.Errorf("after Detach the jobs are %v", jobs)
	}
}

func TestSecondLaunchBringsBackTheWindow(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	l.launch()
	l.trayHas("Show window")
	l.closeWindow()
	again := exec.CommandContext(t.Context(), testbed.Binary(t, "nbferry-desktop"))
	again.Env = environment(l.home, l.Env...)
	if out, err := again.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != "" {
		t.Fatalf("the second launch ended with %v:\n%s", err, out)
	}
	l.window = l.Window("nbferry")
	l.fill("User name", "ada")
}
