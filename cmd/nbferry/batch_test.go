//go:build linux

package main

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

func TestRunSubmitsFollowsAndTellsTheExitCode(t *testing.T) {
	l := newStudent(t)
	l.ok("profile", "save", "thesis", "--time", "20m", "--setup", "export COURSE=ml")
	for _, wrong := range [][]string{{"thesis"}, {"thesis", "python", "train.py"}, {"--script", "a.sh", "--", "ls"}, {"--", " "}} {
		l.begin(append([]string{"run"}, wrong...)...).exits(2)
	}
	holds(t, l.begin("run", "--script", "nowhere.sh").exits(1).String(), "no file nowhere.sh")

	release := l.user.HoldJobs(t)
	s := decode[session](l.ok("run", "thesis", "--json", "--", "bash", "-c", `echo "$COURSE" "$0"; exit 3`, "two  words"))
	equal(t, "the state", s.State, "queued")
	l.hasJobs(s.JobID)
	following := l.begin("logs", s.ID, "--follow")
	release()
	holds(t, following.exits(0).String(), "ml two  words\n", "exit code 3", l.user.Home+"/c1-"+s.JobID+".out")
	holds(t, l.ok("list", "--json").stdout.String(), `"exit_code":3`, `"ending":"work-failed"`)

	script := l.path("hello.py")
	// Both are in Windows-1252, which Python would refuse even in a comment.
	must(t, os.WriteFile(script, []byte("\r\nprint('\xe9')\r\n"), 0o600))
	holds(t, l.begin("run", "--script", script).exits(1).String(), "line 2: the text is not UTF-8")
	must(t, os.WriteFile(script, []byte("print('hello from the laptop') # \xe9\r\n"), 0o600))
	holds(t, l.ok("run", "--script", script, "--follow").String(), "Sending "+script, "hello from the laptop\n", "exit code 0")
	values := strings.Split(strings.TrimSpace(l.begin("run", "--follow", "--json", "--", "echo no luck; false").exits(1).stdout.String()), "\n")
	for _, value := range values {
		equal(t, "whether "+value+" is JSON", json.Valid([]byte(value)), true)
	}
	holds(t, values[0], `"job_id":`)
	holds(t, strings.Join(values[1:len(values)-1], ""), `no luck\n`)
	holds(t, values[len(values)-1], `"exit_code":1`)

	// Ctrl-C ends only the following, once the job has been submitted.
	following = l.begin("run", "--follow", "--", "echo begun; sleep 3000")
	testbed.Eventually(t, "its output", func() bool { return strings.Contains(following.stdout.String(), "begun\n") })
	s = l.await("running")
	following.signal(syscall.SIGINT).exits(130)
	l.hasJobs(s.JobID)
	holds(t, l.begin("open", s.ID).exits(1).String(), "batch job")
	holds(t, l.ok("stop", s.ID).String(), "has not finished")
	l.hasJobs()
}

func TestAScriptRunsOnceThoughTheBrokerDiesBeforeTheReply(t *testing.T) {
	l := newStudent(t)
	must(t, os.WriteFile(l.path("job.sh"), []byte("echo once >>count\n"), 0o600))
	release, restore := l.user.HoldJobs(t), l.user.LoseSubmitReplies(t)
	running := l.begin("run", "--follow", "--script", l.path("job.sh"))
	testbed.Eventually(t, "the job to be made", func() bool {
		return len(l.user.Jobs(t)) > 0 && strings.Contains(running.stderr.String(), "] ")
	})
	must(t, syscall.Kill(l.brokers()[0], syscall.SIGKILL))
	holds(t, running.exits(1).String(), "The job carries on")
	restore()
	s := l.await("queued")
	release()
	holds(t, l.ok("logs", s.ID, "--follow").String(), "exit code 0")
	equal(t, "the runs", l.user.Run(t, "cat count"), "once")
}
