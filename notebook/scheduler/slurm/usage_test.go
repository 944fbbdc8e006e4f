package slurm

import (
	"context"
	"strings"
	"testing"

	"nbferry/notebook/scheduler"

	"github.com/stretchr/testify/assert"
)

// The id has been reused, and the steps are the job's script, Slurm's own and one of srun's.
const sacctListing = `Welcome to the cluster
4182|COMPLETED|1|1|5|00:01.000|cpu=1,mem=256M,node=1||someone|else
4182.batch|COMPLETED|1|1|5|00:01.000|cpu=1,mem=256M,node=1|cpu=00:00:01,mem=99999999999|batch
4182|CANCELLED by 1001|2|10|49|1-02:03:04|billing=10,cpu=10,gres/gpu=1,gres/gpumem=5G,mem=48000M,node=2||nbferry-a-1
4182.batch|CANCELLED|1|5|49|00:00.120|cpu=5,mem=24000M,node=1|cpu=00:00:00,energy=0,fs/disk=2332,mem=4718592,pages=0,vmem=9999999999|batch
4182.extern|COMPLETED|2|10|49|00:00:00|cpu=10,mem=48000M,node=2||extern
4182.0|COMPLETED|2|10|48|1-02:03:04|cpu=10,mem=48000M,node=2|cpu=1-02:03:04,mem=1530920K,vmem=9999999999|python
`

func TestAccountingThatIsBehindIsToldFromNone(t *testing.T) {
	for out, want := range map[scheduler.Output]*scheduler.JobUsage{{}: {}, {Stderr: "Slurm accounting storage is disabled", Exit: 1}: nil} {
		got, err := slurm{}.Usage(t.Context(), func(context.Context, string) (scheduler.Output, error) { return out, nil }, "nbferry-a-1", "4182")
		assert.NoError(t, err)
		assert.Equal(t, want, got, out)
	}
}

func TestSacctIsReadAsSeffReadsIt(t *testing.T) {
	read := func(replacements ...string) *scheduler.JobUsage {
		return readSacct(strings.NewReplacer(replacements...).Replace(sacctListing), "nbferry-a-1", "4182")
	}
	want := scheduler.JobUsage{Final: true, Nodes: 2, Cores: 10, Memory: 48000 << 20, Seconds: 49, CPUSeconds: 26*3600 + 184, MemoryPeak: 1530920 << 10}
	assert.Equal(t, &want, read())
	assert.Equal(t, &want, read("\n", "\r\n"))
	assert.InDelta(t, 37.25, read("1-02:03:04", "00:37.250").CPUSeconds, 0)
	assert.False(t, read("4182.0|COMPLETED", "4182.0|RUNNING").Final, "a step's use is not on record yet")
	assert.True(t, read("4182.0|COMPLETED", "4182.0|OUT_OF_MEMORY").OutOfMemory)
	assert.Nil(t, read("nbferry-a-1", "nbferry-b-1"))
	assert.Nil(t, readSacct("Slurm accounting storage is disabled\n", "nbferry-a-1", "4182"))
}
