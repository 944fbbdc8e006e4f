//go:build linux

package main

import (
	"os"
	"strings"
	"testing"
)

func TestRunEachListsItsTasksAndRetriesTheFailed(t *testing.T) {
	l := newStudent(t)
	for flags, want := range map[string]string{"--each=rate": "rate=0.1,0.01", "--array=5-1": "not a range", "--array=": "is empty", "--array=1-1001": "at most 1000"} {
		holds(t, l.begin("run", flags, "--", "true").exits(2).String(), want)
	}
	project := l.path("study")
	must(t, os.Mkdir(project, 0o700))
	must(t, os.WriteFile(l.path("study", "fit.py"), []byte("import os, sys\nprint(sys.argv[1:], os.environ['NBFERRY_INDEX'])\nsys.exit(0 if sys.argv[1] == '--rate=1' or os.path.exists('mended') else 4)\n"), 0o600))
	run := l.begin("run", "--project", project, "--follow", "--each", "rate=1,2", "--each", "note=a b; $(false)", "--", "fit.py", "--rate={rate}", "{note}").exits(1)
	s := l.list()[0]
	holds(t, run.String(), "1 of 2 tasks failed", "rate=2 note=a b; $(false)  failed", "c1-"+s.JobID+"_2.out", "nbferry retry "+s.ID)
	holds(t, l.ok("list", "--json").stdout.String(), `"ending":"sweep-failed"`, `"counts":{"total":2,"queued":0,"running":0,"finished":1,"failed":1,"stopped":0}`)
	holds(t, l.ok("logs", s.ID, "--task", "2").String(), "['--rate=2', 'a b; $(false)'] 2\n", "exit code 4")
	holds(t, l.begin("logs", s.ID, "--task", "3").exits(1).String(), "no task 3")
	holds(t, l.begin("shell", s.ID).exits(1).String(), "no shell")

	must(t, os.WriteFile(l.path("study", "mended"), nil, 0o600))
	values := strings.Split(strings.TrimSpace(l.ok("retry", s.JobID, "--follow", "--json", "--time", "7m").stdout.String()), "\n")
	holds(t, values[len(values)-1], `"ending":"finished"`, `"finished":2`)
	again := l.list()
	equal(t, "the rows", len(again), 1)
	type task struct {
		JobID string `json:"job_id"`
	}
	tasks := decode[[]task](l.ok("tasks", again[0].ID, "--json"))
	equal(t, "the tasks' jobs", tasks[0].JobID+" "+tasks[1].JobID, s.JobID+"_1 "+again[0].JobID+"_2")
	output, err := os.ReadFile(l.path("study", "c1-"+tasks[1].JobID+".out"))
	must(t, err)
	holds(t, string(output), "--rate=2")
}
