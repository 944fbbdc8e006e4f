package session

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func (r *rig) usage(id ID) usage.Report {
	r.Helper()
	report, err := r.broker.Usage(r.patience(), r.caller(), id, Thorough)
	r.must(err)
	return report
}

func (r *rig) near(what string, got, want float64) {
	r.Helper()
	r.Logf("%s: %.4g against %.4g", what, got, want)
	if math.Abs(got-want) > 0.15*want {
		r.Errorf("%s is %.4g, not within 15 %% of %.4g", what, got, want)
	}
}

// holdAndSpin holds 500 MB and keeps a core busy for 12 seconds. It prints the most of a core that it got in any
// five of them, by its own clock, since a loaded machine does not give it a whole one.
const holdAndSpin = `import time
held = b"x" * (500 << 20)
marks = []
while not marks or time.monotonic() - marks[0][0] < 12:
    marks.append((time.monotonic(), time.process_time()))
    while time.monotonic() - marks[-1][0] < 0.1: pass
print(max((c - b) / (t - a) for a, b in marks for t, c in marks if 5 <= t - a < 6))`

func TestABusyCoreAnd500MBAreReportedAndAgreeWithAccounting(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{Accounting: true}, testbed.SSHDOptions{})
	request := smallRequest()
	// The site's default is 256 MB a core. The sampler outlives a PATH with no use, and holds up no `wait`.
	request.CPUsPerTask, request.Memory, request.Args = 3, 0, []string{"--acctg-freq=task=1"}
	request.Setup = "wait; export PYTHONSTARTUP=/nowhere"
	opened := r.start(request)
	id, job := opened.Session.ID, opened.Session.JobID
	kernel := testbed.Jupyter(t, opened.URL).Kernel()
	r.site.Root(t, testbed.C1, "renice -n -19 -p "+kernel.Run("import os; print(os.getpid())"))
	var before usage.Report
	testbed.Eventually(t, "the kernel to be measured", func() bool {
		before = r.usage(id)
		return len(before.Samples) > 1 && !before.Samples[len(before.Samples)-2].Setup && before.Samples[len(before.Samples)-2].Cores < 0.05
	})
	core, err := strconv.ParseFloat(kernel.Run(holdAndSpin), 64)
	r.must(err)
	live := r.usage(id)
	r.near("the peak of cores", live.CoresPeak, core)
	r.near("the memory that was added", float64(live.MemoryPeak-before.MemoryPeak), 500<<20)
	if live.Cores != 3 || live.Memory != 768<<20 || live.Ended || live.Source != usage.FromJob || live.Advice != nil || !live.Samples[0].Setup && live.WorkSeconds >= live.Seconds {
		t.Errorf("mid-run: %+v", live)
	}
	kernel.Run(fmt.Sprintf(`more = b"x" * %d`, 730<<20-live.MemoryPeak))
	if s := r.awaitAlert(id, AlertMemoryLow); s.Gauges.Live.Cores != 3 || slices.Max(s.Gauges.Live.RecentMegabytes) < 690 {
		t.Errorf("the gauges are %+v", s.Gauges.Live)
	}
	kernel.Run("time.sleep(2)")

	r.stop(id)
	own := r.session(id).Gauges.Final
	final := r.usage(id)
	var seconds, minutes, cpu, peak float64
	text := r.user.Run(t, "sacct -nP --units=K -o ElapsedRaw,TotalCPU,MaxRSS -j "+job+".0")
	if _, err := fmt.Sscanf(strings.TrimSuffix(strings.TrimSpace(text), "K"), "%f|%f:%f|%f", &seconds, &minutes, &cpu, &peak); err != nil {
		t.Fatalf("sacct printed %q: %v", text, err)
	}
	if own.Source != usage.FromJob || final.Source != usage.FromAccounting || !final.Ended || final.Memory != 768<<20 {
		t.Errorf("the job's own figures are %+v, and the final ones %+v", own, final)
	}
	for name, f := range map[string]usage.Figures{"the job's own ": own.Figures, "the final ": final.Figures} {
		r.near(name+"CPU time", f.CPUSeconds, 60*minutes+cpu)
		r.near(name+"memory", float64(f.MemoryPeak), peak*1024)
		r.near(name+"time", f.Seconds, seconds)
	}

	r.user.Run(t, "rm -r .nbferry/sessions")
	r.restart()
	if kept := r.session(id).Gauges.Final; kept.CPUEfficiency != final.CPUEfficiency || kept.MemoryPeak != final.MemoryPeak {
		t.Errorf("without the folder, a new broker has %+v", kept)
	}
}

func TestTheStoreIsNotRewrittenAtEveryLook(t *testing.T) {
	var j job
	changes := 0
	for seconds := 1.0; seconds < 3600; seconds += 2 {
		before := j.Used.Kept
		j.report.Usage = &notebook.Usage{Seconds: seconds}
		if j.readUsage(time.Time{}); j.Used.Kept != before {
			changes++
		}
	}
	// The folder is deleted, and the job ends.
	j.report, j.Phase = notebook.Report{}, scheduler.Finishing
	if j.readUsage(time.Time{}); changes != 6 || j.Used.Kept.Seconds != 3599 {
		t.Errorf("after %d changes in an hour, the store has %+v", changes, j.Used.Kept)
	}
}
