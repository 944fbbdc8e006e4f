package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"nbferry/notebook/scheduler"

	"pgregory.net/rapid"
)

// sampleSection returns the lines under a heading of testdata/slurm.txt.
func sampleSection(t *testing.T, heading string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/slurm.txt")
	_, rest, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "## "+heading)
	if err != nil || !found {
		t.Fatalf("no section %q: %v", heading, err)
	}
	section, _, _ := strings.Cut(rest[strings.Index(rest, "\n")+1:], "\n\n")
	return section
}

func TestTheSampleListingsCards(t *testing.T) {
	survey := "\n@partitions\nPartitionName=all\n@nodes\n"
	for _, line := range strings.Split(sampleSection(t, "sinfo"), "\n")[1:] {
		f := strings.Fields(line)
		survey += "1|all|idle|32|256000|" + f[2] + "|gpu:0|" + f[1] + "\n"
	}
	var got []string
	for _, gpu := range readSurvey(survey).GPUs {
		got = append(got, fmt.Sprint(gpu.Model, " ", gpu.Total, " ", gpu.MostPerNode))
	}
	if want := []string{"a100 3 3", "h100 9 4", "p40 2 2", "t4 1 1", "v100 8 8"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAccountsThatARefusalLists(t *testing.T) {
	if got := scheduler.AccountsIn(sampleSection(t, "refused: several accounts")); !reflect.DeepEqual(got, []string{"def-alpha", "def-beta", "rrg-beta"}) {
		t.Errorf("got %q", got)
	}
	if got := scheduler.AccountsIn(sampleSection(t, "other refusals")); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestEstimate(t *testing.T) {
	const answer = "sbatch: Job 2 to start at 1600 using 1 processors on nodes c1 in partition short\nNow=1000 PartitionName=short MaxTime=03:00:00\n"
	if got := readEstimate(answer, scheduler.Resources{Time: scheduler.Duration(3 * time.Hour)}); got != (scheduler.Estimate{Wait: 10 * time.Minute, Partition: "short"}) {
		t.Errorf("got %+v", got)
	}
}

const campus = `
@partitions
PartitionName=cpu Default=YES MaxTime=3:00:00 MaxNodes=2 AllowGroups=ALL State=UP
PartitionName=long Default=NO MaxTime=7-00:00:00 MaxNodes=UNLIMITED MaxCPUsPerNode=16 QoS=N/A State=UP
PartitionName=gpu-preempt MaxTime=UNLIMITED State=UP
PartitionName=gpu MaxTime=1-00:00:00 State=UP
PartitionName=lab AllowGroups=vision State=UP
PartitionName=paid AllowAccounts=rich State=UP
PartitionName=old State=DRAIN
@nodes
10|cpu,long,paid,old|mixed|64|256000|(null)|gpu:0|zen4,ib
2|gpu,gpu-preempt|mixed|48|512000|gpu:h100:2(S:0),gpu:h100:2(S:1),shard:8|gpu:h100:3(IDX:0,2-3),mps:0|(null)
1|gpu,gpu-preempt|idle~|48|512000|gpu:h100:4|gpu:h100:0(IDX:N/A)|(null)
1|gpu|drained|48|512000|gpu:h100:4|gpu:h100:0|(null)
1|gpu|idle*|48|512000|gpu:h100:4|gpu:h100:0|(null)
1|gpu|mixed|28|286720|gpu:a100_1g.5gb:7,gpu:a100:1|gpu:a100_1g.5gb:2,gpu:a100:0|(null)
1|lab|idle|8|64000|gpu:2(S:1)|gpu:(null):1(IDX:0)|(null)
@user
ada
@groups
users
@exported
|
@reservations
ReservationName=class StartTime=100 EndTime=200 Users=(null) Accounts=def-pi
ReservationName=theirs StartTime=100 EndTime=200 Users=bob Accounts=(null)
@associations
def-pi|brief,normal|normal|
@default
def-pi
@qos
normal||||
brief|01:00:00||cpu=8,gres/gpu:h100=1|cpu=16,mem=32G
week|7-00:00:00|PartitionTimeLimit||
`

func TestInventory(t *testing.T) {
	inv := readSurvey(campus)
	want := []scheduler.GPUModel{
		{Total: 2, Free: 1, MostPerNode: 2, Partitions: []string{"lab"}, Cores: 4, Memory: 31 * scheduler.Gigabyte},
		{Model: "a100", Total: 1, Free: 1, MostPerNode: 1, Partitions: []string{"gpu"}, Usable: true, Cores: 14, Memory: 140 * scheduler.Gigabyte},
		{Model: "a100_1g.5gb", Total: 7, Free: 5, MostPerNode: 7, MIG: true, Partitions: []string{"gpu"}, Usable: true, Cores: 2, Memory: 20 * scheduler.Gigabyte},
		{Model: "h100", Total: 20, Free: 6, MostPerNode: 4, Partitions: []string{"gpu", "gpu-preempt"}, Usable: true, Cores: 12, Memory: 125 * scheduler.Gigabyte},
	}
	if !reflect.DeepEqual(inv.GPUs, want) {
		t.Errorf("the GPUs are\n%+v, want\n%+v", inv.GPUs, want)
	}
	var usable []string
	for _, p := range inv.Partitions {
		if p.Usable {
			usable = append(usable, fmt.Sprint(p.Name, " ", p.MaxTime, " ", p.MaxNodes, " ", p.MaxCores))
		}
	}
	if want := []string{"cpu 3h 2 64", "long 7d 10 16", "gpu-preempt  3 48", "gpu 1d 6 48"}; !reflect.DeepEqual(usable, want) {
		t.Errorf("the usable partitions are %q, want %q", usable, want)
	}
	if len(inv.Reservations) != 1 || inv.Reservations[0].Name != "class" || inv.DefaultAccount != "def-pi" {
		t.Errorf("got %+v and the account %q", inv.Reservations, inv.DefaultAccount)
	}
	if inv = readSurvey(strings.Replace(campus, "@exported\n|", "@exported\ndef-wish|long", 1)); inv.DefaultAccount != "def-wish" || inv.Partitions[0].Default || !inv.Partitions[1].Default {
		t.Errorf("exported defaults gave the account %q and %+v", inv.DefaultAccount, inv.Partitions[:2])
	}
}

func TestFit(t *testing.T) {
	const hour = scheduler.Duration(time.Hour)
	type r = scheduler.Resources
	for _, c := range []struct {
		asked   r
		over    scheduler.Limit
		nearest []r
	}{
		{r{Time: 3 * hour, CPUsPerTask: 64, Nodes: 2, Constraint: "zen4&ib"}, "", nil},
		{r{Time: 9 * hour, Partition: "cpu,long"}, "", nil},
		{r{Time: 9 * hour, QOS: "week"}, "", nil},
		{r{Tasks: 128}, "", nil},
		{r{Time: 9 * hour}, scheduler.LimitTime, []r{{Time: 3 * hour}, {Time: 9 * hour, Partition: "long"}}},
		{r{Time: 2 * hour, QOS: "brief"}, scheduler.LimitTime, []r{{Time: hour, QOS: "brief"}}},
		{r{CPUsPerTask: 12, Memory: 65536, QOS: "brief"}, scheduler.LimitCores, []r{{CPUsPerTask: 8, Memory: 32768, QOS: "brief"}}},
		{r{GPUs: scheduler.GPUs{Model: "h100", Count: 2}, Partition: "gpu", QOS: "brief"}, scheduler.LimitGPUs, []r{{GPUs: scheduler.GPUs{Model: "h100", Count: 1}, Partition: "gpu", QOS: "brief"}}},
		{r{CPUsPerTask: 100}, scheduler.LimitCores, []r{{CPUsPerTask: 64}}},
		{r{Tasks: 150}, scheduler.LimitTasks, []r{{Tasks: 128}, {Tasks: 150, Partition: "long"}}},
		{r{Nodes: 3}, scheduler.LimitNodes, []r{{Nodes: 2}, {Nodes: 3, Partition: "long"}}},
		{r{Memory: 600000}, scheduler.LimitMemory, []r{{Memory: 256000}, {Memory: 512000, Partition: "gpu"}}},
		{r{MemoryPerCPU: 8000, CPUsPerTask: 64}, scheduler.LimitMemory, []r{{MemoryPerCPU: 4000, CPUsPerTask: 64}, {MemoryPerCPU: 8000, CPUsPerTask: 48, Partition: "gpu"}}},
		{r{Constraint: "skylake|sapphire"}, scheduler.LimitFeature, []r{{}}},
		{r{GPUs: scheduler.GPUs{Count: 1}}, scheduler.LimitNoGPUs, []r{{GPUs: scheduler.GPUs{Count: 1}, Partition: "gpu"}}},
		{r{GPUs: scheduler.GPUs{Model: "H100", Count: 1}, Partition: "gpu"}, scheduler.LimitGPUModel, []r{{GPUs: scheduler.GPUs{Model: "h100", Count: 1}, Partition: "gpu"}}},
		{r{GRES: "gpu:h100:8", Partition: "gpu"}, scheduler.LimitGPUs, []r{{GRES: "gpu:h100:4", Partition: "gpu"}}},
		{r{Partition: "lab"}, scheduler.LimitAccess, []r{{Partition: "cpu"}}},
		{r{Partition: "nowhere"}, scheduler.LimitPartition, []r{{Partition: "cpu"}}},
	} {
		var got scheduler.Violation
		if m := readSurvey(campus).Fit(c.asked, false); m != nil {
			got = *m
		}
		if got.Limit != c.over || !reflect.DeepEqual(got.Nearest, c.nearest) {
			t.Errorf("%q is over %q, with the nearest %+v; want %q and %+v", submitArgs(c.asked), got.Limit, got.Nearest, c.over, c.nearest)
		}
	}
	for qos, want := range map[string]bool{"": false, "brief": false, "week": true, "unheard-of": true} {
		if readSurvey(campus).MayLiftTime(qos) != want {
			t.Errorf("whether the QOS %q may lift the time is not %v", qos, want)
		}
	}
	if m := readSurvey(campus).Fit(r{GPUs: scheduler.GPUs{Model: "h100", Count: 5}}, true); m == nil || !reflect.DeepEqual(m.Nearest, []r{{GPUs: scheduler.GPUs{Model: "h100", Count: 4}}}) {
		t.Errorf("where the site picks the partition: %+v", m)
	}
}

func TestTheNearestRequestAlwaysFits(t *testing.T) {
	inv := readSurvey(campus)
	rapid.Check(t, func(t *rapid.T) {
		some := func(name string, most int) int {
			return rapid.OneOf(rapid.Just(0), rapid.IntRange(1, most)).Draw(t, name)
		}
		asked := scheduler.Resources{
			Partition: rapid.SampledFrom([]string{"", "long", "gpu", "lab", "old", "x"}).Draw(t, "partition"),
			Time:      scheduler.Duration(some("hours", 400)) * scheduler.Duration(time.Hour), Nodes: some("nodes", 12), Tasks: some("tasks", 900),
			TasksPerNode: some("each", 80), CPUsPerTask: some("cores", 80), MemoryPerCPU: scheduler.Memory(some("memory", 900000)),
		}
		if asked.GPUs.Count = some("gpus", 30); asked.GPUs.Count > 0 {
			asked.GPUs.Model = rapid.SampledFrom([]string{"", "h100", "a100", "v100"}).Draw(t, "model")
		}
		if m := inv.Fit(asked, false); m != nil {
			if len(m.Nearest) == 0 {
				t.Fatal("nothing is offered")
			}
			for _, nearest := range m.Nearest {
				if again := inv.Fit(nearest, false); again != nil {
					t.Fatalf("%q is still over %s", submitArgs(nearest), again.Limit)
				}
			}
		}
	})
}

func FuzzSurvey(f *testing.F) {
	f.Add(campus)
	f.Fuzz(func(t *testing.T, text string) {
		inv := readSurvey(text)
		inv.Fit(scheduler.Resources{Tasks: 9, GPUs: scheduler.GPUs{Count: 3}, MemoryPerCPU: 1}, false)
		readEstimate(text, scheduler.Resources{})
		for _, gpu := range inv.GPUs {
			if gpu.Free > gpu.Total {
				t.Errorf("%+v", gpu)
			}
		}
	})
}

// BenchmarkSurvey runs the survey's own script over a listing in which each node is in three partitions.
func BenchmarkSurvey(b *testing.B) {
	for _, nodes := range []int{1000, 10000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			var listing strings.Builder
			for n := range 3 * nodes {
				fmt.Fprintf(&listing, "n%d|p%d|mixed|64|%d|gpu:h100:4(S:0-1)|gpu:h100:%d(IDX:0)|zen4,rack%d|\n", n/3, n%3, 256000*(1+n/3%4), n/3%5, n/120)
			}
			file := filepath.Join(b.TempDir(), "listing")
			if err := os.WriteFile(file, []byte(listing.String()), 0o600); err != nil {
				b.Fatal(err)
			}
			shell := func(_ context.Context, script string) (scheduler.Output, error) {
				out, err := exec.Command("bash", "-c", `sinfo() { cat "$0"; }; scontrol() { printf 'PartitionName=p%s\n' 0 1 2; }; `+script, file).Output()
				return scheduler.Output{Stdout: string(out)}, err
			}
			for b.Loop() {
				if inv, err := (slurm{}).Inventory(b.Context(), shell); err != nil || inv.GPUs[0].Total != 4*nodes {
					b.Fatal(inv.GPUs, err)
				}
			}
		})
	}
}
