//go:build linux

package main

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nbferry/testdata/testbed"
)

func TestTheManualProceduresRequest(t *testing.T) {
	l := newStudent(t)
	s := decode[session](l.ok("start", "--json", "--account=def-pi", "--ntasks=1", "--nodes=1", "--cpus-per-task=1",
		"--mem=4800M", "--time=0-3:00", "--module", "python/3.11", "--package", "tabulate", "--fresh"))
	equal(t, "the session", [...]string{s.Cluster, s.State, s.Node, s.Dir}, [...]string{"uni", "ready", "c1", l.user.Home})

	job := strings.Join(strings.Fields(l.user.Run(t, "scontrol show job "+s.JobID)), " ")
	holds(t, job, " Account=def-pi ", " NumTasks=1 ", " NumNodes=1 ", " NumCPUs=1 ", " CPUs/Task=1 ",
		" MinMemoryNode=4800M ", " TimeLimit=03:00:00 ", " BatchFlag=0 ", " JobState=RUNNING ")

	got := testbed.Jupyter(t, s.URL).Kernel().Run(`import os, tabulate
print(os.environ["SLURM_JOB_ID"], os.environ["LOADEDMODULES"], tabulate.__file__.startswith(os.environ["SLURM_TMPDIR"]))`)
	equal(t, "the kernel's view", got, s.JobID+" python/3.11 True")
	holds(t, l.ok("logs", s.ID).stdout.String(), "--no-index")

	equal(t, "what is kept", l.ok("env", "list", "--json").stdout.String(), "[]\n")

	equal(t, "the ending", decode[[]session](l.ok("stop", s.JobID, "--json"))[0].Ending, "stopped")
	l.hasJobs()
}

func TestOtherPortsAreReadWhileACellRunsAndStopAndQuitWarnOfIt(t *testing.T) {
	l := newStudent(t)
	s := l.start("--setup", testbed.QuickSupervisor)
	const warning = "A cell is still running"
	testbed.Jupyter(t, s.URL).Kernel().Start("import time; time.sleep(3600)")
	l.readsOtherPorts(s.ID)
	testbed.Eventually(t, "the kernel to show as busy", func() bool { return l.list()[0].Busy })

	l.onTerminal("stop", s.ID).shows(warning).shows("Stop anyway?").press(enter).shows("Nothing was stopped").exits(1)
	holds(t, l.ok("quit").String(), warning)
	l.hasJobs(s.JobID)
	// This one also has to start a broker, and learn of the cell.
	l.onTerminal("stop", "--all").shows(warning).shows("Stop anyway?").press("y" + enter).exits(0)
	l.hasJobs()
}

func TestRenewKeepsTheLinkAsksOnATerminalStartsFromTodaysProfileAndIsCancelled(t *testing.T) {
	l := newStudent(t)
	l.ok("profile", "save", "thesis", "--time", "1h", "--mem", "1G")
	first := l.start("thesis", "--cpus-per-task", "2")
	follow := l.begin("logs", "--follow", first.ID)
	old := decode[session](l.ok("renew", first.ID, "--json"))
	if old.ID != first.ID || old.JobID == first.JobID {
		t.Errorf("%+v became %+v", first, old)
	}
	equal(t, "the job behind the link", testbed.Jupyter(t, first.URL).Kernel().Run(`import os; print(os.environ["SLURM_JOB_ID"])`), old.JobID)
	testbed.Eventually(t, "the first job to end", func() bool { return len(l.user.Jobs(t)) == 1 })

	l.ok("profile", "save", "thesis", "--time", "90min", "--mem", "1200M")
	queued := func(want string) {
		t.Helper()
		testbed.Eventually(t, "a renewal with "+want, func() bool { return l.user.Run(t, "squeue --me -h -t PD -o '%l %m %C'") == want })
	}
	holds(t, l.begin("renew", old.ID, "--cancel").exits(1).stderr.String(), "no new job to cancel")
	holds(t, l.begin("renew", old.ID, "--mem", "900000G").exits(1).stderr.String(), "--mem=")

	l.user.HoldJobs(t)
	asked := l.onTerminal("renew", old.ID).shows("Time [1h30m]:").press("2" + enter).shows("2 needs a unit").shows("Time [1h30m]:").press("2 h" + enter)
	asked.shows("Memory [1200M]:").press(enter)
	queued("2:00:00 1200M 2")
	holds(t, l.begin("renew", old.ID, "--time", "3h").exits(1).stderr.String(), "is already waiting")
	equal(t, "the job", decode[session](l.ok("renew", old.ID, "--cancel", "--json")).JobID, old.JobID)
	asked.shows("The new job was cancelled.").exits(1)

	unasked := l.begin("renew", old.ID)
	queued("1:30:00 1200M 2")
	l.ok("stop", old.ID)
	unasked.exits(1)
	l.hasJobs()
	holds(t, follow.exits(0).stdout.String(), "job "+first.JobID+" began", "job "+old.JobID+" began")
}

func TestAttachTakesAJobsOutputAndStopOnlyDetaches(t *testing.T) {
	l := newStudent(t)
	job := l.user.Run(t, `module load notebook/6; sbatch --parsable --mem 1G -o out --wrap 'jupyter notebook --ip $(hostname -f) --no-browser'`)
	var output string
	testbed.Eventually(t, "Jupyter's address", func() bool {
		output = l.user.Run(t, "cat out 2>/dev/null || true")
		return strings.Contains(output, "copy and paste")
	})
	attach := l.prepare("attach", "--json", "--no-browser")
	attach.cmd.Stdin = strings.NewReader(strings.ReplaceAll(output, "\n", "\r\n"))
	s := decode[session](attach.begin().exits(0))
	jupyter := testbed.Jupyter(t, s.URL)
	equal(t, "the job", jupyter.Kernel().Run(`import os; print(os.environ["SLURM_JOB_ID"])`), job)
	l.holdsNone(jupyter.Token)

	l.begin("renew", s.ID).exits(1)
	l.begin("attach", regexp.MustCompile(`http://c1[^?]*`).FindString(output)).exits(1)
	l.ok("stop", s.ID)
	l.hasJobs(job)
	if status, _, _ := jupyter.Request(t.Context(), "GET", "api/status", ""); status == http.StatusOK {
		t.Error("the link still leads to Jupyter")
	}
}

func TestCtrlCCancelsAStart(t *testing.T) {
	t.Run("queued", func(t *testing.T) {
		l := newStudent(t)
		l.user.HoldJobs(t)
		term := l.onTerminal("start")
		term.shows("it stays in the queue").press(ctrlC).shows("It left no job").exits(130)
		l.hasJobs()
	})
	t.Run("starting", func(t *testing.T) {
		l := newStudent(t)
		wait, reached, _ := l.gate()
		start := l.beginStart("--setup", wait)
		reached()
		equal(t, "the ending", decode[session](start.signal(syscall.SIGINT).exits(130)).Ending, "stopped")
		l.hasJobs()
	})
}

func TestAClientThatIsKilledCancelsNothing(t *testing.T) {
	l := newStudent(t)
	release := l.user.HoldJobs(t)
	start := l.beginStart()
	s := l.await("queued")
	start.signal(syscall.SIGKILL).exits(killed)

	// Nor do the other ways to leave a wait.
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGHUP: killed} {
		open := l.begin("open", s.ID)
		testbed.Eventually(t, "open to wait", func() bool { return open.stderr.String() != "" })
		open.signal(signal).exits(code)
	}
	second := l.beginStart("--time", "20min")
	testbed.Eventually(t, "a second job", func() bool { return len(l.user.Jobs(t)) == 2 })
	left := decode[session](second.signal(syscall.SIGTERM).exits(130))
	equal(t, "jobs", len(l.user.Jobs(t)), 2)
	l.ok("stop", left.ID)

	release()
	equal(t, "the job", l.open(s.ID).JobID, s.JobID)
	l.hasJobs(s.JobID)
	equal(t, "browser tabs", len(l.browser.URLs()), 0)
}

func TestAFailedStartSaysWhyAndLeavesNoJob(t *testing.T) {
	l := newStudent(t)
	l.ok("cluster", "add", "typo", "me@no-such-host.cluster.test")
	for word, flags := range map[string][]string{
		"no-such-host": {"--cluster", "typo"},
		"nowhere":      {"--cluster", "uni", "--partition", "nowhere"},
		"fortran/77":   {"--cluster", "uni", "--module", "fortran/77"},
	} {
		start := l.beginStart(flags...).exits(1)
		s := decode[session](start)
		if s.State != "ended" || s.URL != "" || s.Problem.Code == "" || s.Problem.Hint == "" {
			t.Errorf("%q gave %+v", flags, s)
		}
		holds(t, s.Problem.Message+s.Problem.Detail, word)
		equal(t, "times that the message shows", strings.Count(start.stderr.String(), s.Problem.Message), 1)
		l.hasJobs()
	}
}
