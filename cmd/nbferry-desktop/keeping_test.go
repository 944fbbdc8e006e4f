//go:build linux && !ci

package main

import (
	"fmt"
	"testing"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

func TestTheWindowSignsInForATabStartsAgainAndFreesSpaceWithoutLoss(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{TOTP: true})
	server := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode})
	l := newLaptop(t, testbed.DesktopOptions{})
	l.launch()
	l.firstRun(server.Endpoint, user)
	l.tick(remember)
	l.answer("Password", user.Password)
	l.answer("One-time password", user.Code())
	l.useModule("notebook/6")
	l.click("Start notebook")
	tab := testbed.Browser(t).Open(l.browsed(1))
	tabReads := func(text string) {
		t.Helper()
		tab.Wait("the status "+text, fmt.Sprintf(`document.querySelector("#nbferry-item")?.innerText.includes(%q)`, text))
	}
	tabReads(" min left")
	var listed []struct{ ID string }
	l.commandJSON(&listed, "list")
	jupyter := testbed.Jupyter(t, l.command("open", listed[0].ID, "--no-browser"))
	jupyter.Kernel().Run("%pip install --no-index termcolor")

	server.Reset()
	tabReads("Sign in to resume")
	tab.Click(".nbferry button[name=sign-in]", 1)
	l.answer("One-time password", user.Code())
	tabReads(" min left")

	first := user.Jobs(t)[0]
	release := user.HoldJobs(t)
	l.click("More time")
	l.click("Ask for the new job")
	l.sees("): Waiting in the queue.")
	l.click("Cancel the new job")
	testbed.Eventually(t, "only the first job to be left", func() bool {
		jobs := user.Jobs(t)
		return len(jobs) == 1 && jobs[0].ID == first.ID
	})
	l.sees("[More time]")
	release()

	const full = "is out of disk space"
	free := user.FillHome(t)
	l.sees(full)
	l.shot("row-disk-full")
	free()
	l.until("the alert to go", func(view sight.View) bool { return !view.Has(full) })

	user.Run(t, "scancel --me")
	l.sees("[Start again]")
	l.click("Start again")
	l.sees("[Open]")
	tabReads(" min left")
	if job := jupyter.Kernel().Run(`import os, termcolor; print(os.environ["SLURM_JOB_ID"])`); job == first.ID {
		t.Errorf("the old link still leads to job %s", job)
	}
	user.Run(t, "scancel --me")
	l.sees("[Start again]")
	awaitNoJobs(t, user)

	// Notifications cover the right edge of the window.
	l.Run("dunstctl", "close-all")
	l.underCluster("Disk space")
	l.sees("Environments", user.Home+"/.nbferry/envs", "nbferry takes")
	l.shot("space")
	l.click("Choose which to delete")
	l.click("Delete")
	l.sees("install them again: termcolor")
	l.shot("environment-delete")
}
