//go:build linux

package main

import (
	"testing"

	"nbferry/testdata/testbed"
)

type usageReport struct {
	CoresPeak        float64 `json:"cpu_cores_peak"`
	MemoryPeak       int64   `json:"memory_peak_bytes"`
	CPUEfficiency    float64 `json:"cpu_efficiency"`
	MemoryEfficiency float64 `json:"memory_efficiency"`
	Advice           *struct{ Message string }
}

func TestUsageGivesTheFiguresAndUpdatesTheProfile(t *testing.T) {
	l := newStudent(t)
	l.ok("profile", "save", "thesis", "--cpus-per-task", "10", "--mem", "48000M")
	l.user.WriteFile(t, "hold.py", `import os, time
held = b"x" * (500 << 20)
while not os.path.exists("go"): time.sleep(0.2)`)
	release := l.user.HoldJobs(t)
	id := decode[session](l.ok("run", "thesis", "--json", "--", "/usr/bin/python3", "hold.py")).ID
	holds(t, l.begin("usage", id).exits(1).String(), "Nothing has been measured")
	release()
	l.await("running")
	var report usageReport
	testbed.Eventually(t, "500 MB mid-run", func() bool {
		// There is a report once the job has looked at itself.
		if _, err := l.user.Try(testbed.Login, "ls .nbferry/sessions/*/1/usage"); err == nil {
			report = decode[usageReport](l.ok("usage", id, "--json"))
		}
		return report.MemoryPeak >= 500<<20
	})
	if report.MemoryPeak > 575<<20 || report.MemoryEfficiency != float64(report.MemoryPeak)/(48000<<20) ||
		report.CPUEfficiency <= 0 || report.CPUEfficiency > 0.12 || report.Advice != nil {
		t.Errorf("mid-run: %+v", report)
	}
	holds(t, l.ok("usage", id).String(), "so far", "of its 10 cores", "of 46.9 GB is 1.", "Under ten minutes")
	holds(t, l.begin("usage", id, "--update-profile").exits(1).String(), "There is no advice yet")

	// The look that spans the work's beginning counts as set-up, which the advice leaves out.
	testbed.Eventually(t, "the 500 MB to count as work", func() bool {
		_, err := l.user.Try(testbed.Login, `grep -qE '"work_peak":[^}]*"memory":[0-9]{9}' .nbferry/sessions/*/1/usage`)
		return err == nil
	})
	l.user.Run(t, "touch go")
	l.await("ended")
	// An hour at one core stands in for the few seconds.
	l.user.Run(t, `sed -Ei 's/"(work_|cpu_|)seconds":[0-9.]+/"\1seconds":3600/g; s/(peak":."cores":)[0-9.]+/\11/g' .nbferry/sessions/*/1/usage`)
	report = decode[usageReport](l.ok("usage", id, "--json"))
	equal(t, "the peak of cores", report.CoresPeak, 1)
	equal(t, "the efficiency", report.CPUEfficiency, 0.1)
	holds(t, report.Advice.Message, "You asked for 10 cores and 46.9 GB and used 1 core and 5", "Next time ask for 1 core and 1 GB.")
	holds(t, l.ok("usage", id).String(), report.Advice.Message, "nbferry usage "+id+" --update-profile")
	holds(t, l.ok("usage", id, "--text").stdout.String(), "- Cores: 1\n- Memory per core: 1 GB\n- GPUs: none\n- Core-hours: 1")
	l.ok("usage", id, "--update-profile")
	holds(t, l.ok("profile", "list").String(), "--cpus-per-task=1 --mem=1G")
	l.ok("profile", "remove", "thesis")
	holds(t, l.begin("usage", id, "--update-profile").exits(1).String(), "no saved profile", "--mem")
}
