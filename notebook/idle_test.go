package notebook_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// beats waits for the job's next n heartbeats, and returns the status of the last.
func (j *run) beats(n int) notebook.Status {
	j.t.Helper()
	for range n {
		beat := func() string { return j.Run(j.t, "grep beat= "+j.path("status")) }
		last := beat()
		j.await("a heartbeat", "", func(notebook.Report) bool { time.Sleep(time.Second); return beat() != last })
	}
	return *j.report().Status
}

const spin = "while [ ! -e ~/rest ]; do :; done"

// nvidiaSMI stands in for the driver's tool: the job's kernel holds a card that computes until ~/rest is there.
const nvidiaSMI = `#!/bin/sh
case $1 in
--query-compute-apps*) echo "GPU-mine, $(cat ~/pid)"; echo "GPU-theirs, 1" ;;
*) [ -e ~/rest ] && echo "GPU-mine, 0" || echo "GPU-mine, 80"; echo "GPU-theirs, 100" ;;
esac`

func TestWorkHoldsOffTheIdleStop(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, setup, cell string
		busy, quick       bool
	}{
		{name: "a busy kernel that uses no CPU", busy: true, quick: true, cell: "while not os.path.exists('rest'): time.sleep(1)"},
		{name: "a detached process", quick: true, cell: fmt.Sprintf("os.system(%q)", "setsid sh -c '"+spin+"' &")},
		{name: "a thread", cell: "def spin():\n  while not os.path.exists('rest'): pass\nthreading.Thread(target=spin).start()"},
		{name: "a process from the set-up lines", setup: spin + " &", cell: "pass"},
		{name: "a step", cell: `os.system("srun sh -c 'until [ -e rest ]; do sleep 1; done' &")`},
		{name: "a GPU", setup: "PATH=~/bin:$PATH", cell: "print(os.getpid(), file=open('pid', 'w'), flush=True)"},
	} {
		if !c.quick && !testbed.All() {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			a := newAccount(t)
			a.WriteFile(t, "bin/nvidia-smi", nvidiaSMI)
			const limit = 14 * time.Second
			j := a.launch(notebook.Request{Modules: []string{"notebook/6"}, Setup: c.setup, IdleStop: scheduler.Duration(limit)})
			j.connect().Kernel().Start("import os, threading, time\n" + c.cell)
			for began := time.Now(); time.Since(began) < limit+8*time.Second; {
				j.beats(1)
			}
			status := j.beats(1)
			equal(t, "exit", status.Exit, "")
			equal(t, "busy", status.Busy, c.busy)
			a.Run(t, "touch rest")
			equal(t, "exit", j.ended().Status.Exit, notebook.ExitIdle)
		})
	}
}

func TestATabThatConnectsLeavesAKernelAsBusyOrIdleAsItWas(t *testing.T) {
	t.Parallel()
	for _, v := range []version{notebook6, lab4} {
		t.Run(v.name, func(t *testing.T) {
			j := newAccount(t).launch(v.request())
			server := j.connect()
			kernel := server.Kernel()
			kernel.Start("import time; time.sleep(600)")
			kernel.Greet()
			equal(t, "busy", j.beats(1).Busy, true)

			// The cell never says that it is over.
			j.cluster.Root(t, testbed.C1, "kill -KILL $(pgrep -u "+j.Name+" -f '[i]pykernel_launcher')")
			testbed.Eventually(t, "the new kernel not to be busy", func() bool { return !j.report().Status.Busy })
			kernel.Run("")
			before := j.beats(2).Idle
			kernel.Greet()
			if after := j.beats(1).Idle; after <= before {
				t.Errorf("idle for %v, and after a tab connected for %v", before, after)
			}
		})
	}
}

func TestANewKernelsFirstCellShowsAsBusy(t *testing.T) {
	t.Parallel()
	for _, v := range versions(lab4) {
		t.Run(v.name, func(t *testing.T) {
			server := newAccount(t).launch(v.request()).connect()
			// Jupyter by itself misses about one in four.
			for range 8 {
				server.NewKernel().Start("import time; time.sleep(600)")
			}
			testbed.Eventually(t, "every kernel to be busy", func() bool {
				return !slices.ContainsFunc(server.Kernels(), func(k testbed.Kernel) bool { return k.State != "busy" })
			})
		})
	}
}

func TestAnOpenTabAndProbesAreNotActivity(t *testing.T) {
	t.Parallel()
	for _, v := range versions(lab4) {
		if v == lab3 {
			continue // The browser helper does not know its pages.
		}
		t.Run(v.name, func(t *testing.T) {
			a := newAccount(t)
			j := a.launch(v.request())
			server := j.connect()
			tab := testbed.Browser(t).Open(server.Base + "?token=" + server.Token)
			tab.OpenNotebook("open.ipynb")
			equal(t, "cell", tab.RunCell("6 * 7"), "42")

			// Longer than any of the page's own polls.
			j.await("25 idle seconds", "", func(r notebook.Report) bool {
				for _, path := range []string{"api/status", "api/kernels", "api/contents"} {
					status, _, err := server.Request(t.Context(), http.MethodGet, path, "")
					check(t, err)
					equal(t, path, status, http.StatusOK)
				}
				time.Sleep(time.Second)
				return r.Status.Idle >= 25*time.Second
			})
			testbed.Eventually(t, "the tab to be on its kernel", func() bool { return server.Kernel().Connections > 0 })

			tab.RunCell("1")
			if idle := j.beats(2).Idle; idle >= 25*time.Second {
				t.Errorf("the job has been idle for %v, though a cell has just run", idle)
			}
		})
	}
}

func TestARenewalIsNotIdleWhileItWaitsToTakeOver(t *testing.T) {
	a := newAccount(t)
	first := a.launch(notebook6.request())
	first.serving()
	request := notebook6.request()
	request.IdleStop = scheduler.Duration(3 * time.Second)
	second := &run{account: a, job: notebook.Job{Session: first.job.Session, Number: 2}}
	check(t, a.Launch(t.Context(), notebook.Manifest{ID: first.job.Session, Request: request}, 2, notebook.BindAll))
	second.serving()
	equal(t, "exit", second.beats(2).Exit, "")
	_, err := a.Stop(t.Context(), first.job, "replaced")
	check(t, err)
	equal(t, "exit", second.ended().Status.Exit, notebook.ExitIdle)
}

func TestAnotherJobsWorkIsNotActivity(t *testing.T) {
	a := newAccount(t)
	a.Run(t, "sbatch --wrap "+testbed.Quote(spin))
	j := a.launch(notebook.Request{Modules: []string{"notebook/6"}, IdleStop: scheduler.Duration(8 * time.Second)})
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitIdle)
	equal(t, "jobs left", len(a.Jobs(t)), 1)
}
