//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"nbferry/testdata/testbed"
)

// A listedJob is what `jobs --json` promises.
type listedJob struct {
	ID          string `json:"job_id"`
	Name        string `json:"name"`
	State       string `json:"state"`
	Reason      string `json:"reason"`
	Session     string `json:"session"`
	SecondsLeft int    `json:"seconds_left"`
	ListedAt    string `json:"listed_at"`
}

func (l *laptop) piped(script string, args ...string) *command {
	c := l.prepare(args...)
	c.cmd.Stdin = strings.NewReader(script)
	return c.begin()
}

func TestAShellInANotebooksJobAndThenCancellingAll(t *testing.T) {
	l := newStudent(t)
	equal(t, "a new user's jobs", l.ok("jobs", "uni", "--json").stdout.String(), "[]\n")
	l.user.Run(t, "mkdir 'my work'")
	s := l.start("--partition", "gpu", "--gpus", "2", "--dir", "my work")

	facts := l.piped(`echo "$PWD|$SLURM_JOB_ID|$CUDA_VISIBLE_DEVICES|$LOADEDMODULES"; srun hostname </dev/null; exit 9`, "shell", s.ID).exits(9)
	equal(t, "the shell's facts", facts.stdout.String(), fmt.Sprintf("%s/my work|%s|%s|notebook/6\ng1\n", l.user.Home, s.JobID, strings.Join(s.GPUs, ",")))

	// The screen is one terminal, as a person has it.
	keys, tty, err := pty.Open()
	must(t, err)
	defer keys.Close()
	defer tty.Close()
	must(t, pty.Setsize(keys, &pty.Winsize{Rows: 40, Cols: 200}))
	c := l.prepare("shell", s.ID)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.SysProcAttr.Setctty = tty, tty, tty, true
	go func() { _, _ = keys.WriteTo(&c.stderr) }()
	term := &terminal{command: c.begin(), keys: keys}
	term.shows("the job keeps running").shows("[" + s.ID + "] ").press("stty size" + enter).shows("40 200")
	must(t, pty.Setsize(keys, &pty.Winsize{Rows: 50, Cols: 120}))
	term.press("until [[ $(stty size) == 50* ]]; do sleep 0.1; done; stty size" + enter).shows("50 120")
	term.press("sh -c 'echo asleep $((6*7)); exec sleep 4000'" + enter).shows("asleep 42").press(ctrlC)
	term.shows("[" + s.ID + "] ").press("echo code $?" + enter).shows("code 130").press("exit 4" + enter).exits(4)
	mode, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
	must(t, err)
	equal(t, "the terminal's mode", mode.Lflag&(unix.ECHO|unix.ICANON), unix.ECHO|unix.ICANON)
	equal(t, "the kernel", testbed.Jupyter(t, s.URL).Kernel().Run("6*7"), "42")

	const submit = "sbatch --parsable --hold -t 90 -o /dev/null --wrap true -J "
	ids := strings.Fields(l.user.Run(t, submit+"first; "+submit+"second"))
	l.begin("cancel", "uni").exits(2)
	l.begin("cancel", "uni", ids[0], "--all").exits(2)
	holds(t, l.begin("cancel", "uni", ids[0], "99999999").exits(1).stderr.String(), "99999999", "Nothing was cancelled")
	holds(t, l.ok("jobs", "uni").String(), "As of", "TIME LEFT", "first", "1 h 30 min", "on hold")
	listed := decode[[]listedJob](l.ok("jobs", "uni", "--json"))
	equal(t, "the held job", listed[1], listedJob{ids[0], "first", "queued", "JobHeldUser", "", 5400, listed[0].ListedAt})
	equal(t, "the session's job", listed[0].Session+" "+listed[0].State, s.ID+" running")

	scripted := l.ok("cancel", "uni", ids[0], "--json")
	holds(t, scripted.stderr.String(), "first")
	equal(t, "what a script is told", scripted.stdout.String(), `[{"job_id":"`+ids[0]+`","name":"first","outcome":"cancelled"}]`+"\n")
	l.onTerminal("cancel", "uni", s.ID).shows("nbferry-" + s.ID).shows("this job? [y/N]").press(enter).exits(1)
	l.hasJobs(s.JobID, ids[1])

	term = l.onTerminal("cancel", "uni", "--all").shows("second").shows("these 2 jobs? [y/N]")
	late := l.user.Run(t, submit+"late")
	equal(t, "the outcome", term.press("y"+enter).exits(0).stdout.String(), s.JobID+": cancelled\n"+ids[1]+": cancelled\n")
	l.hasJobs(late)
	equal(t, "the session's ending", l.list()[0].Ending, "stopped")
	holds(t, l.begin("shell", s.ID).exits(1).stderr.String(), "is over")
}

func TestFiftyThousandJobsAreListedAndCancelled(t *testing.T) {
	const count = 50_000
	standIn, err := os.ReadFile("../../notebook/scheduler/kinds/testdata/long-queue.sh")
	must(t, err)
	l := newStudent(t)
	for _, name := range []string{"squeue", "scancel"} {
		l.user.WriteFile(t, "queue/"+name, string(standIn))
	}
	l.user.WriteFile(t, "queue/count", fmt.Sprint(count))
	l.user.Run(t, `echo 'PATH=~/queue:$PATH' >>.bash_profile`)

	equal(t, "the rows of the table", strings.Count(l.ok("jobs", "uni").stdout.String(), "align-sample-"), count)
	cancelled := l.ok("cancel", "uni", "--all", "--json").stdout.String()
	equal(t, "the confirmed jobs", strings.Count(cancelled, `"outcome":"cancelled"`), count)
	equal(t, "the jobs that are left", l.ok("jobs", "uni", "--json").stdout.String(), "[]\n")

	l.user.WriteFile(t, "queue/count", fmt.Sprint(count+100_001))
	holds(t, l.begin("cancel", "uni", "--all").exits(1).stderr.String(), "more than 100,000 jobs")
	l.user.WriteFile(t, "queue/squeue", "#!/bin/sh\nhead -c 5000000 /dev/urandom\n")
	holds(t, l.begin("cancel", "uni", "--all").exits(1).stderr.String(), "more than nbferry reads at once")
}
