package notebook_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// beats waits for n more heartbeats that are in different seconds, and returns the status of the last.
func (j *run) beats(n int) notebook.Status {
	j.t.Helper()
	beat := func() string {
		status, err := os.ReadFile(j.Path(j.path("status")))
		check(j.t, err)
		if bytes.Contains(status, []byte("\nending=")) {
			j.t.Fatalf("the job has ended:\n%s", status)
		}
		return string(regexp.MustCompile(`\nbeat=\d+`).Find(status))
	}
	for range n {
		last := beat()
		testbed.Eventually(j.t, "a heartbeat", func() bool { return beat() != last })
	}
	return *j.report().Status
}

func (j *run) idleFor(least time.Duration) time.Duration {
	j.t.Helper()
	return j.await("the job to be idle", "", func(r notebook.Report) bool { return r.Status.Idle >= least }).Status.Idle
}

// spinWhile is a line of shell that computes for as long as that file is in home.
func spinWhile(file string) string { return "while [ -e ~/" + file + " ]; do :; done" }

// nvidiaSMI stands in for the driver's tool: the job's kernel holds a card that computes while ~/gpu is there.
const nvidiaSMI = `#!/bin/sh
case $1 in
--query-compute-apps*) echo "GPU-mine, $(cat ~/pid)"; echo "GPU-theirs, 1" ;;
*) [ -e ~/gpu ] && echo "GPU-mine, 80" || echo "GPU-mine, 0"; echo "GPU-theirs, 100" ;;
esac`

// Each kind of work lasts while its file is there. It takes over from the one before, and then has to keep the job alive alone.
func TestWorkHoldsOffTheIdleStop(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "bin/nvidia-smi", nvidiaSMI)
	a.Run(t, "touch step; mkfifo begin")
	const limit = 2
	request := notebook6.with(testbed.QuickSupervisor, "PATH=~/bin:$PATH\n",
		"srun sh -c 'while [ -e ~/step ]; do sleep 0.2; done' &\n", "{ read -r <~/begin; "+spinWhile("set-up")+"; } &")
	request.IdleStop = scheduler.Duration(limit * time.Second)
	j := a.launch(request)
	kernel := j.connect().Kernel()
	kernel.Run("import os, threading, time")
	last := ""
	for _, c := range []struct {
		name, file, cell string
		busy, quick      bool
	}{
		{name: "a step", file: "step", quick: true, cell: "pass"},
		{name: "a detached process", file: "detached", quick: true, cell: fmt.Sprintf("os.system(%q)", "setsid sh -c '"+spinWhile("detached")+"' &")},
		{name: "a thread", file: "thread", cell: "def spin():\n  while os.path.exists('thread'): pass\nthreading.Thread(target=spin).start()"},
		{name: "a process from the set-up lines", file: "set-up", cell: "os.system('echo >begin')"},
		{name: "a GPU", file: "gpu", cell: "print(os.getpid(), file=open('pid', 'w'), flush=True)"},
		{name: "a busy kernel that uses no CPU", file: "cell", busy: true, quick: true, cell: "while os.path.exists('cell'): time.sleep(0.2)"},
	} {
		if !c.quick && !testbed.All() {
			continue
		}
		a.WriteFile(t, c.file, "")
		if c.busy {
			kernel.Start(c.cell)
		} else {
			kernel.Run(c.cell)
		}
		if last != "" {
			check(t, os.Remove(a.Path(last)))
		}
		last = c.file
		j.step(c.name, func(t *testing.T, j *run) { equal(t, "busy", j.beats(limit+3).Busy, c.busy) })
	}
	check(t, os.Remove(a.Path(last)))
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitIdle)
}

func TestWorkInAShellHoldsOffTheIdleStopAndPassingBytesOnDoesNot(t *testing.T) {
	a := newAccount(t)
	a.Run(t, "touch shell; head -c 20000000 /dev/zero >large.bin")
	const limit = 2
	// The job waits for the shell, so that it is never idle before that.
	request := notebook6.with(testbed.QuickSupervisor, "sh -c 'until [ -e ~/began ]; do sleep 0.05; done'")
	request.IdleStop = scheduler.Duration(limit * time.Second)
	j := a.launch(request)
	j.inShell("setsid sh -c 'touch ~/began; " + spinWhile("shell") + "' >/dev/null 2>&1 &")
	server := j.connect()
	j.beats(limit + 3)

	check(t, os.Remove(a.Path("shell")))
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	for status := http.StatusOK; status == http.StatusOK; {
		status, _, _ = server.Request(ctx, http.MethodGet, "files/large.bin", "")
	}
	check(t, ctx.Err())
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitIdle)
}

func aTabThatConnectsLeavesAKernelAsItWas(t *testing.T, j *run) {
	kernel := j.connect().Kernel()
	kernel.Start("import time; time.sleep(600)")
	kernel.Greet()
	equal(t, "busy", j.beats(2).Busy, true)

	// The cell never says that it is over.
	j.cluster.Root(t, testbed.C1, "kill -KILL $(pgrep -u "+j.Name+" -f '[i]pykernel_launcher')")
	testbed.Eventually(t, "the new kernel not to be busy", func() bool { return !j.report().Status.Busy })
	kernel.Run("")
	j.beats(2)
	before := j.idleFor(2 * time.Second)
	kernel.Greet()
	if after := j.beats(2).Idle; after <= before {
		t.Errorf("idle for %v, and after a tab connected for %v", before, after)
	}
}

func aNewKernelsFirstCellShowsAsBusy(t *testing.T, j *run) {
	server := j.connect()
	var started []string
	// Jupyter by itself misses about one in four.
	for range 8 {
		kernel := server.NewKernel()
		kernel.Start("import time; time.sleep(600)")
		started = append(started, kernel.ID)
	}
	testbed.Eventually(t, "every kernel to be busy", func() bool {
		return !slices.ContainsFunc(server.Kernels(), func(k testbed.Kernel) bool { return slices.Contains(started, k.ID) && k.State != "busy" })
	})
}

// quickPolls is a set-up line that has Jupyter's pages poll five times as often.
const quickPolls = `cat >"$nbf_job/tab_0.js" <<'END'
for (const name of ["setTimeout", "setInterval"]) {
  const native = window[name];
  window[name] = (action, ms, ...rest) => native(action, ms >= 5000 ? ms / 5 : ms, ...rest);
}
END`

func TestAnOpenTabAndProbesAreNotActivity(t *testing.T) {
	t.Parallel()
	for _, v := range versions(lab4) {
		if v == lab3 {
			continue // The browser helper does not know its pages.
		}
		t.Run(v.name, func(t *testing.T) {
			j := newAccount(t).launch(v.with(testbed.QuickSupervisor, quickPolls))
			server := j.connect()
			tab := testbed.Browser(t).Open(server.Base + "?token=" + server.Token)
			if v == lab4 {
				fetchesLabsCoreOnceAndUnasked(t, tab)
			}
			tab.OpenNotebook("open.ipynb")
			equal(t, "cell", tab.RunCell("6 * 7"), "42")

			// Longer than any of the page's own polls.
			const long = 5 * time.Second
			j.await("5 idle seconds", "", func(r notebook.Report) bool {
				for _, path := range []string{"api/status", "api/kernels", "api/contents"} {
					status, _, err := server.Request(t.Context(), http.MethodGet, path, "")
					check(t, err)
					equal(t, path, status, http.StatusOK)
				}
				time.Sleep(500 * time.Millisecond)
				return r.Status.Idle >= long
			})
			testbed.Eventually(t, "the tab to be on its kernel", func() bool { return server.Kernel().Connections > 0 })

			ran := time.Now()
			tab.RunCell("1")
			if idle := j.beats(2).Idle; idle > time.Since(ran) {
				t.Errorf("the job has been idle for %v, though a cell has just run", idle)
			}
		})
	}
}

func TestARenewalIsNotIdleWhileItWaitsToTakeOver(t *testing.T) {
	a := newAccount(t)
	first := a.launch(standInServer())
	first.serving()
	request := standInServer()
	request.IdleStop = scheduler.Duration(time.Second)
	second := &run{account: a, job: notebook.Job{Session: first.job.Session, Number: 2}}
	check(t, a.Launch(t.Context(), notebook.Manifest{ID: first.job.Session, Request: request}, 2, notebook.BindAll))
	second.serving()
	equal(t, "exit", second.beats(3).Exit, "")
	_, err := a.Stop(t.Context(), notebook.Tracked{Job: first.job}, "replaced")
	check(t, err)
	equal(t, "exit", second.ended().Status.Exit, notebook.ExitIdle)
}

func TestAnotherJobsWorkIsNotActivity(t *testing.T) {
	a := newAccount(t)
	a.Run(t, "sbatch --wrap "+testbed.Quote("echo >spinning; "+spinWhile("spinning")))
	a.awaitFile("spinning")
	request := standInServer()
	request.IdleStop = scheduler.Duration(2 * time.Second)
	j := a.launch(request)
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitIdle)
	equal(t, "jobs left", len(a.Jobs(t)), 1)
}
