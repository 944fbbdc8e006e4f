//go:build linux && !ci

package main

import "testing"

func TestJobsFromElsewhereAreListedAndCancelled(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	const submit = "sbatch -o /dev/null -t 2:30:00 --wrap 'sleep 3000' "
	user.Run(t, submit+"-J train-resnet; "+submit+"-J sweep --array=1-20 --begin=now+1day; "+submit+"-J evaluate --hold")
	l.shot("home-jobs")
	l.underCluster("Jobs")
	l.sees("train-resnet", "20 tasks", "on hold")
	l.shot("jobs")
	l.click("Cancel all…")
	l.sees("Cancel these 3 jobs?")
	l.shot("jobs-cancel")
	l.click("Cancel 3 jobs")
	l.sees("3 jobs were cancelled.")
	l.shot("jobs-cancelled")
	awaitNoJobs(t, user)
}
