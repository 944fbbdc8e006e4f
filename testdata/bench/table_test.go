//go:build linux

// Package bench measures the real programs against what people do without them. Each
// benchmark adds rows to one table; "make bench" runs them. A missed target fails nothing.
package bench

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

var rounds = flag.Int("rounds", 5, "how many figures each median is taken of")

// A unit spells a figure.
type unit string

const (
	seconds         unit = "%.2f s"
	milliseconds    unit = "%.0f ms"
	fewMilliseconds unit = "%.2f ms"
	megabytes       unit = "%.1f MB"
	fewMegabytes    unit = "%.2f MB"
	perSecond       unit = "%.0f MB/s"
	ofACore         unit = "%.2f %%"
	perMinute       unit = "%.0f a minute"
)

func (u unit) of(figure float64) string { return fmt.Sprintf(string(u), figure) }

// A target judges nbferry's figure against the baseline's.
type target struct {
	text  string
	holds func(ours, theirs float64) bool
}

func atMostTimes(ratio float64) target {
	return target{fmt.Sprintf("≤ %.2f ×", ratio), func(ours, theirs float64) bool { return ours <= ratio*theirs }}
}

func atLeastTimes(ratio float64) target {
	return target{fmt.Sprintf("≥ %.2f ×", ratio), func(ours, theirs float64) bool { return ours >= ratio*theirs }}
}

func atMost(limit float64, u unit) target {
	return target{"≤ " + u.of(limit), func(ours, _ float64) bool { return ours <= limit }}
}

func under(limit float64, u unit) target {
	return target{"< " + u.of(limit), func(ours, _ float64) bool { return ours < limit }}
}

// A row with no target is for information, and one with no baseline has no ratio.
type row struct {
	measure      string
	unit         unit
	ours, theirs []float64
	baseline     string
	target       target
}

var table []string

func report(b *testing.B, r row) {
	ours, theirs := median(r.ours), median(r.theirs)
	var baseline, ratio, met string
	if r.baseline != "" {
		baseline, ratio = r.baseline+": "+r.unit.of(theirs), fmt.Sprintf("%.2f", ours/theirs)
	}
	if r.target.holds != nil {
		met = map[bool]string{true: "yes", false: "**no**"}[r.target.holds(ours, theirs)]
	}
	name := strings.ToLower(strings.TrimPrefix(b.Name(), "Benchmark"))
	table = append(table, "| "+strings.Join([]string{"`" + name + "`", r.measure, r.unit.of(ours), baseline, ratio, r.target.text, met}, " | ")+" |")
	fmt.Printf("%s: %.4g against %.4g\n", r.measure, r.ours, r.theirs)
}

func median(figures []float64) float64 {
	if len(figures) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// inTurn takes a figure from each of the two in every round, and changes which goes first.
func inTurn(ours, theirs func() float64) (oursGave, theirsGave []float64) {
	for round := range *rounds {
		if round%2 == 0 {
			theirsGave = append(theirsGave, theirs())
		}
		oursGave = append(oursGave, ours())
		if round%2 == 1 {
			theirsGave = append(theirsGave, theirs())
		}
	}
	return oursGave, theirsGave
}

func timed(work func()) float64 {
	// A benchmark has no time limit of its own.
	defer time.AfterFunc(testbed.Patience, func() {
		debug.SetTraceback("all")
		panic("a measurement hangs")
	}).Stop()
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func TestMain(m *testing.M) {
	// Progress goes to stderr, so that stdout is the table alone.
	stdout, began := os.Stdout, time.Now()
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		os.Stdout = os.Stderr
	}
	code := m.Run()
	if len(table) > 0 {
		_, _ = fmt.Fprintf(stdout, "| Row | Measure | nbferry | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|---|\n%s\n\n"+
			"Medians of %d, on %s. The run took %v.\n", strings.Join(table, "\n"), *rounds, hardware(), time.Since(began).Round(time.Second))
	}
	os.Exit(code)
}

func hardware() string {
	find := func(pattern string, argv ...string) string {
		text, _ := exec.Command(argv[0], argv[1:]...).CombinedOutput()
		return append(regexp.MustCompile(pattern).FindStringSubmatch(string(text)), "unknown", "unknown")[1]
	}
	return fmt.Sprintf("%d cores of %s with %s GB of memory, Linux %s, OpenSSH %s and Go %s", runtime.NumCPU(),
		find(`Model name:\s*(.*)`, "env", "LC_ALL=C", "lscpu"), find(`:\s*(\d+)`, "free", "--giga"),
		find(`(\d+\.\d+)`, "uname", "-r"), find(`OpenSSH_([\d.]+)`, "ssh", "-V"), strings.TrimPrefix(runtime.Version(), "go"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
