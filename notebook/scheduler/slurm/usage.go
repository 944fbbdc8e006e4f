package slurm

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// The job's name comes last, as it may hold the separator.
const sacctFormat = "JobIDRaw,State,NNodes,AllocCPUS,ElapsedRaw,TotalCPU,AllocTRES,TRESUsageInTot,JobName"

func (slurm) Usage(ctx context.Context, sh scheduler.Shell, name, id string) (*scheduler.JobUsage, error) {
	out, err := sh(ctx, `unset "${!SACCT_@}"; `+shell.Timeout+`sacct --user="$UID" --noheader --parsable2 --noconvert --format=`+sacctFormat+
		" --jobs="+shellescape.Quote(id))
	if err != nil {
		return nil, err
	}
	// It fails where accounting is off, and the job's own figures then stand. It prints nothing of a job that it has yet to hear of.
	if out.Exit == 0 && strings.TrimSpace(out.Stdout+out.Stderr) == "" {
		return &scheduler.JobUsage{}, nil
	}
	return readSacct(out.Stdout, name, id), nil
}

var unfinished = []string{"PENDING", "RUNNING", "SUSPENDED", "REQUEUED", "RESIZING", "COMPLETING"}

// readSacct takes the memory as seff does: that of the step whose tasks together had the most.
func readSacct(text, name, id string) *scheduler.JobUsage {
	var a *scheduler.JobUsage
	steps, ended := 0, true
	for line := range strings.Lines(text) {
		f := strings.SplitN(strings.TrimSpace(line), "|", 9)
		switch {
		case len(f) < 9:
			continue
		// Ids are reused.
		case f[0] == id && f[8] == name:
			a = &scheduler.JobUsage{Nodes: parse.Int(f[2]), Cores: parse.Int(f[3]), Seconds: float64(parse.Int(f[4])), CPUSeconds: cpuTime(f[5]), Memory: tresMemory(f[6])}
		case a != nil && strings.HasPrefix(f[0], id+"."):
			steps++
			a.MemoryPeak = max(a.MemoryPeak, tresMemory(f[7]))
		default:
			continue
		}
		ended = ended && !slices.Contains(unfinished, f[1])
		a.OutOfMemory = a.OutOfMemory || f[1] == "OUT_OF_MEMORY"
	}
	if a != nil {
		a.Final = ended && steps > 0
	}
	return a
}

var (
	cpuClock     = regexp.MustCompile(`^(?:(\d{1,9})-)?(?:(\d\d):)?(\d\d):(\d\d(?:\.\d+)?)$`)
	memoryInTRES = regexp.MustCompile(`(?:^|,)mem=(\d{1,16}(?:\.\d+)?)([KMGT]?)(?:,|$)`)
)

func cpuTime(text string) (seconds float64) {
	if m := cpuClock.FindStringSubmatch(text); m != nil {
		for i, unit := range []float64{24 * 3600, 3600, 60, 1} {
			n, _ := strconv.ParseFloat(m[i+1], 64)
			seconds += n * unit
		}
	}
	return seconds
}

// tresMemory reads a list such as "cpu=4,mem=1.50G,node=1". A bare number is bytes.
func tresMemory(list string) int64 {
	m := memoryInTRES.FindStringSubmatch(list)
	if m == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	return int64(min(math.Ldexp(n, map[string]int{"K": 10, "M": 20, "G": 30, "T": 40}[m[2]]), 1<<60))
}
