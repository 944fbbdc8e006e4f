//go:build linux

package notebook

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook/internal/job"
)

// samplerJob begins and ends the measuring as the wrapper does. `await CONDITION` has the sampler write until that holds.
const samplerJob = `nbf_job=$PWD nbf_mark=${MARK:-TEST_JOB}=$$
export "$nbf_mark"
source usage.sh
step() { printf 'version=1\nstep=%s\n' "$1" >status; }
await() {
  until eval "$1" 2>/dev/null; do
    ((SECONDS < 180)) || { echo "gave up on $1"; exit 1; }
    sleep 0.05
    [[ ! -d measuring ]] || kill -HUP "$nbf_samplers"
  done
}
samples() {
  local n
  for ((n = 0; n < $1; n++)); do rm -f usage; await '[[ -e usage ]]'; done
}
nbf_begin_measuring
`

func samplerFolder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, job.Core))
	require.NoError(t, os.CopyFS(dir, job.Agent))
	require.NoError(t, os.CopyFS(dir, job.Sampler))
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/nvidia-smi")))
	return dir
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("measures real processes")
	}
}

// sample runs the real sampler beside a script, with the lines of smi in the place of nvidia-smi.
func sample(t testing.TB, smi, script string, env ...string) (u *Usage, printed string) {
	t.Helper()
	skipIfShort(t)
	dir := samplerFolder(t)
	if _, isTest := t.(*testing.T); isTest {
		// nvidia-smi is then run again as soon as it has answered.
		file := filepath.Join(dir, "sampler_cards.py")
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file, append(text, "FIRST_QUERY_SECONDS, QUERY_SECONDS, BUDGET = 0, 0, 1\n"...), 0o600))
	}
	// The shell writes the program, as one that this process wrote could still be open in a parallel test's child.
	cmd := exec.CommandContext(t.Context(), "bash", "-c", `printf '#!/bin/bash\ncd %q\n%s\n' "$PWD" "$SMI" >nvidia-smi; chmod +x nvidia-smi
`+samplerJob+script+"\nsamples 1; nbf_end_measuring")
	cmd.Dir, cmd.Env = dir, append(env, "SMI="+smi, "PATH="+dir+":/usr/bin:/bin")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	text, err := os.ReadFile(filepath.Join(dir, "usage"))
	require.NoError(t, err)
	u = readUsage(string(text))
	require.NotNil(t, u, "%s", text)
	return u, strings.TrimSpace(string(out))
}

func TestTheSamplerShowsOnlyTheJobsOwnGPUs(t *testing.T) {
	t.Parallel()
	const (
		first, third = "1 NVIDIA A100-SXM4-40GB 82 % 21340 of 40960", "3 NVIDIA A100-SXM4-40GB 55 % 8120 of 40960"
		firstUUID    = "GPU-1d94a6f3-72be-0c55-e813-b49f2c6a7d01"
		found        = `await 'grep -q model usage'`
		// Only one is asked at a time, so the answer before has been taken by then.
		askedAgain = `await '(($(wc -l <asked) > 1))'`
	)
	for name, c := range map[string]struct {
		smi, script string
		env, want   []string
	}{
		"the whole node is listed": {
			"cat whole-node.txt", found, []string{"nbf_gpus=1,2"}, []string{first, "2 Tesla V100-PCIE-32GB 0 % 4 of 32768"},
		},
		"the others are hidden and ours renumbered": {
			"cat renumbered.txt", found, []string{"nbf_gpus=3,1", "CUDA_VISIBLE_DEVICES=0,1"}, []string{first, third},
		},
		"given by UUID": {"cat whole-node.txt", found, []string{"nbf_gpus=" + firstUUID}, []string{first}},
		"a MIG slice": {
			`[[ $1 == -L ]] && cat mig.txt`, found, []string{"nbf_gpus=5", "CUDA_VISIBLE_DEVICES=MIG-7b58f2d0-e613-5c9a-a7d1-3f09b64c8e25"},
			[]string{"1 NVIDIA A100-SXM4-40GB MIG 1g.5gb unknown"},
		},
		"the driver tells no load": {"cat no-load.txt", found, []string{"nbf_gpus=0"}, []string{"0 NVIDIA A100-SXM4-40GB unknown"}},
		"on a plain server, those that its processes hold": {
			`case $1 in *apps*) echo "GPU-0b1c7e52-3f0a-91d4-6c28-5a7e0d94b310, 1"; echo "` + firstUUID + `, $NBFERRY_JOB" ;; *) cat whole-node.txt ;; esac`,
			found, []string{"MARK=NBFERRY_JOB"}, []string{first},
		},
		"a scheduler gave none":                                 {"cat whole-node.txt", "samples 6; [[ ! -e asked ]] || exit 1", nil, nil},
		"ours is broken, and a neighbour's is not taken for it": {"cat broken-card.txt; exit 15", askedAgain, []string{"nbf_gpus=1"}, nil},
		"it fails from the start":                               {"cat no-driver.txt; exit 18", askedAgain, []string{"nbf_gpus=0"}, nil},
		"it fails later, which is not an idle card": {
			"[[ -e fail ]] && cat no-driver.txt || cat whole-node.txt",
			found + `; touch fail; await 'grep -q "recent.:\[\]" usage'; step running; samples 3`,
			[]string{"nbf_gpus=2"},
			[]string{"2 Tesla V100-PCIE-32GB unknown"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := sample(t, "echo >>asked; "+c.smi, c.script, c.env...)
			var got []string
			for _, card := range u.GPUs {
				figures := "unknown"
				if card.Measured {
					figures = fmt.Sprint(card.Load, " % ", card.MemoryPeak>>20, " of ", card.Memory>>20)
				}
				got = append(got, card.Number+" "+card.Model+" "+figures)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestAnNvidiaSMIThatHangsHoldsNothingUpAndIsNotLeftBehind(t *testing.T) {
	t.Parallel()
	u, printed := sample(t, "echo $$ >>asked; exec sleep 600", `await '[[ -s asked ]]'; samples 3; wc -l <asked
trap 'nbf_samplers=$$; trap "" HUP; await "! grep -qs \") [RS]\" /proc/$(<asked)/stat"' EXIT`, "nbf_gpus=0")
	assert.Equal(t, "1", printed, "how many were begun")
	assert.Empty(t, u.GPUs)
}

// holder is a command that holds some megabytes until the file NAME.end is there.
func holder(name string, megabytes int, then string) string {
	return fmt.Sprintf(`python3 -c 'import os, time
held = b"x" * (%d << 20)
%s
open("%[3]s.holds", "w")
while not os.path.exists("%[3]s.end"): time.sleep(0.05)' >/dev/null 2>&1`, megabytes, then, name)
}

func TestSetUpAndInstallingAreLeftOutOfTheWork(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", `step setup
`+holder("setup", 200, "")+` &
await '[[ -e setup.holds ]]'; samples 2; touch setup.end; wait; samples 2
step running
cat >pip <<'END'
`+holder("pip", 150, "")+`
END
bash pip install torch &
await '[[ -e pip.holds ]]'; samples 2; touch pip.end; wait; samples 2
`+holder("work", 60, "")+` &
await '[[ -e work.holds ]]'; samples 3; touch work.end; wait`)
	assert.InDelta(t, 215, u.Peak.Memory>>20, 15)
	assert.InDelta(t, 75, u.WorkPeak.Memory>>20, 15)
	assert.Less(t, u.WorkSeconds, u.Seconds)
}

func TestALineThatBeginsWithAnInstallIsWorkOnceThatIsOver(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", `step running
cat >work <<'END'
`+holder("work", 60, "")+`
END
echo : >pip; chmod +x pip
bash -c 'pip install torch; bash work; :' &
await '[[ -e work.holds ]]'; samples 3; touch work.end; wait`)
	assert.InDelta(t, 75, u.WorkPeak.Memory>>20, 20)
}

func TestAnInstallerThatIsSeenWhileItLoadsIsKnownAtTheNextSample(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", "-Bc", `import os, sampler_tree
read, tree = sampler_tree.read, sampler_tree.Tree(os.getpid(), "NONE=1")
for command in b"", b"pip\0install\0torch\0":
    sampler_tree.read = lambda path: command if path.endswith("/cmdline") else read(path)
    print(tree.sample().installing)`)
	cmd.Dir = samplerFolder(t)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "False\nTrue\n", string(out))
}

func TestAMappedFileIsNoPeakOnceItIsClosed(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", `step running
truncate -s 300M data
python3 -c 'import mmap, os, time
def pause(name):
    open(name + ".holds", "w")
    while not os.path.exists(name + ".end"): sum(range(200000)); time.sleep(0.1)
file = open("data", "rb")
maps = [mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) for _ in range(4)]
for mapped in maps[:2]: mapped[::4096]
pause("mapped")
for mapped in maps[2:]: mapped[::4096]
for mapped in maps: mapped.close()
pause("closed")' &
await '[[ -e mapped.holds ]]'; samples 3; touch mapped.end
await '[[ -e closed.holds ]]'; samples 3; touch closed.end; wait`)
	assert.Less(t, u.Peak.Memory>>20, int64(300))
}

func TestForkedWorkersShareTheirMemoryAndOrphansCount(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", `step running
(setsid `+holder("orphan", 100, "os.fork(); os.fork()")+` &)
await '[[ -e orphan.holds ]]'; samples 3; touch orphan.end`)
	assert.InDelta(t, 125, u.Peak.Memory>>20, 25)
}

func TestSharedMemoryCountsOnceWheneverAPoolChanges(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, c := range map[string]struct {
		before, between, during string
		megabytes               int
	}{
		"it begins":                             {"", "", "fill fork", 64},
		"it begins, and its parent frees":       {"", "", "fill fork free", 64},
		"it is orphaned from the start":         {"fill", "", "orphan rise", 64},
		"it is orphaned, and its founder frees": {"fill orphan", "", "free", 64},
		"a child is slow to run its program":    {"fill", "", "spawn", 64},
		"its workers end":                       {"fill fork", "", "workers_end", 64},
		"its workers free":                      {"fill fork", "", "workers_free", 64},
		"its workers free at once":              {"fill", "", "fork workers_free", 64},
		"its parent frees":                      {"fill fork", "", "free", 64},
		"it frees beside another program":       {"neighbour", "fill", "free", 136},
	} {
		t.Run(name, func(t *testing.T) {
			dir := samplerFolder(t)
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/pool")))
			cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", "race.py", c.before, c.between, c.during)
			cmd.Dir = dir
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			var least, most int
			_, err = fmt.Sscan(string(out), &least, &most)
			require.NoError(t, err, "%s", out)
			assert.GreaterOrEqual(t, least, c.megabytes)
			assert.LessOrEqual(t, most, c.megabytes+26)
		})
	}
}

func TestAPeakBetweenTwoSamplesCountsOnTopOfTheRest(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", `step running
`+holder("steady", 100, "")+` &
await '[[ -e steady.holds ]]'; samples 2
`+holder("brief", 150, "del held")+` &
await '[[ -e brief.holds ]]'; samples 2; touch steady.end brief.end; wait`)
	assert.InDelta(t, 280, u.Peak.Memory>>20, 25)
}

func TestTheTimeOfShortLivedProcessesIsCountedOnce(t *testing.T) {
	t.Parallel()
	u, printed := sample(t, "", `step running
for n in 0.05 0.05 0.05 0.05 0.05 0.05 0.05 0.05 0.05 0.05 1.5; do python3 -Sc "import time
while time.process_time() < $n: pass"; done
samples 1; cat /proc/{$$,$nbf_samplers}/stat | awk '{ ticks += $14 + $15 + $16 + $17 } END { print ticks / 100 }'`)
	want, err := strconv.ParseFloat(printed, 64)
	require.NoError(t, err)
	assert.Greater(t, want, 1.9)
	assert.InEpsilon(t, want, u.CPUSeconds, 0.15)
}

func TestTheSamplerKnowsWhatTheJobWasGiven(t *testing.T) {
	t.Parallel()
	u, _ := sample(t, "", "", "NBFERRY_CORES=4 4 2", "NBFERRY_MEGABYTES=1024")
	assert.Equal(t, Grant{Cores: 4, Memory: 1 << 30, Nodes: 3, AllCores: 10, NodeCores: u.Grant.NodeCores, NodeMemory: u.Grant.NodeMemory}, u.Grant)
}

func TestAWeekIsKeptInBoundedPointsWithItsPeaks(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", "-Bc", `import json
from sampler import Card, Reading, Record
record, card = Record(), Card("0", "GPU-0", "A100")
for second in range(0, 7 * 86400, 60):
    cores, memory = (12, 9 << 30) if second == 86400 else (1, 1 << 30)
    card.load = 0 if second < 7200 else None
    record.add(60, Reading(60 * cores, memory, memory, False, False), second >= 3600, [card])
print(json.dumps({"usage": record.summary(), "points": record.points()}))`)
	cmd.Dir = samplerFolder(t)
	out, err := cmd.Output()
	require.NoError(t, err)
	var got struct {
		Usage  Usage
		Points []Sample
	}
	require.NoError(t, json.Unmarshal(out, &got))
	assert.Less(t, len(out), 64<<10, "a read of the folder takes no more")
	assert.Equal(t, Peak{12, 9 << 30}, got.Usage.WorkPeak)
	last, most := got.Points[len(got.Points)-1], int64(0)
	for _, point := range got.Points {
		most = max(most, point.Memory)
	}
	assert.Equal(t, Sample{Seconds: 7 * 86400, Cores: 1, Memory: 1 << 30, GPUs: []float64{0}}, last)
	assert.Equal(t, int64(9<<30), most)
	assert.True(t, got.Points[0].Setup)
	assert.False(t, got.Usage.GPUs[0].Measured, "a card that was seen idle for an hour, and then not at all")
}

func TestADamagedUsageFileIsNoFigures(t *testing.T) {
	require.NotNil(t, readUsage(`{"version":1,"seconds":5}`))
	for _, text := range []string{"", `{"version":1,"seconds":5`, `{"version":2}`, `{"version":1,"memory":-1}`, `{"version":1,"seconds":1e300}`} {
		assert.Nil(t, readUsage(text), text)
	}
}

// BenchmarkSampler reports the share of a core that the sampler and its nvidia-smi take over two minutes, with their start.
func BenchmarkSampler(b *testing.B) {
	const ticks = "os.fork(); os.fork(); os.fork(); os.fork(); os.fork(); os.fork()\nwhile not os.path.exists('job.end'): sum(range(20000)); time.sleep(0.5)"
	for _, c := range []struct{ name, work, gpus string }{
		{"one process", holder("job", 500, ""), ""},
		{"64 workers and 2 GPUs", holder("job", 500, ticks), "1,2"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, printed := sample(b, "cat whole-node.txt", "step running\n"+c.work+` &
sleep 120; awk '{ print ($14 + $15 + $16 + $17) / 120 }' /proc/$nbf_samplers/stat; touch job.end; wait`, "nbf_gpus="+c.gpus)
				share, err := strconv.ParseFloat(printed, 64)
				require.NoError(b, err)
				b.ReportMetric(share, "%core")
			}
		})
	}
}
