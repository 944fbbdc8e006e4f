package usage

import (
	"encoding/json"
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func asking(t require.TestingT, flags settings.Change) Terms {
	request, err := flags.Apply(notebook.Request{})
	require.NoError(t, err)
	return Terms{Request: request}
}

// anHourAt is an hour of work with those peaks.
func anHourAt(cores, gigabytes float64) *notebook.Usage {
	peak := notebook.Peak{Cores: cores, Memory: int64(gigabytes * gigabyte)}
	return &notebook.Usage{
		Seconds: 3600, WorkSeconds: 3600, BusySeconds: 3600, CPUSeconds: 3600 * cores, Peak: peak, WorkPeak: peak,
		Grant: notebook.Grant{NodeCores: 48, NodeMemory: 32 * gigabyte},
	}
}

func with(u *notebook.Usage, change func(*notebook.Usage)) *notebook.Usage {
	change(u)
	return u
}

func only(u *notebook.Usage) []Run { return []Run{{JobID: "4182", Node: "g104", Measured: u}} }

var tenCores = settings.Change{"cpus-per-task": "10", "mem": "48000M"}

func TestEachJobOfARenewedSessionIsHeldAgainstItsOwnRequest(t *testing.T) {
	small, large := asking(t, settings.Change{"mem": "2G"}), asking(t, settings.Change{"mem": "16G"})
	starved := Run{Request: &small.Request, Measured: anHourAt(1, 2), OutOfMemory: true}
	report := large.Assess([]Run{starved, {Request: &large.Request, Measured: anHourAt(1, 4)}})
	require.Equal(t, []int64{2 * gigabyte, 16 * gigabyte}, []int64{report.Earlier[0].Memory, report.Memory})
	require.Equal(t, "5G", report.Advice.Change["mem"], "the memory that mended it is doubled")

	// The renewal has taken over, and has measured nothing yet.
	require.Equal(t, "4G", large.Assess([]Run{starved}).Advice.Change["mem"])
}

func TestTheFiguresAreSeffs(t *testing.T) {
	own := with(anHourAt(1, 1.46), func(u *notebook.Usage) { u.Seconds, u.WorkSeconds, u.CPUSeconds = 49, 49, 37 })
	account := &scheduler.JobUsage{Final: true, Nodes: 1, Cores: 10, Memory: 48000 * megabyte, Seconds: 49, CPUSeconds: 37, MemoryPeak: own.Peak.Memory}
	for source, run := range map[Source]Run{FromJob: {Measured: own}, FromAccounting: {Account: account}} {
		report := asking(t, tenCores).Assess([]Run{run})
		lines := report.Lines()
		assert.Equal(t, source, report.Source)
		assert.Contains(t, lines[0].Text, "7.55 % of its 10 cores: 37 s of CPU in 49 s")
		assert.Equal(t, "A peak of 1.5 GB of 46.9 GB is 3.11 %.", lines[1].Text)
		assert.InDelta(t, 0.0755, report.CPUEfficiency, 0.00005)
		assert.InDelta(t, 0.0311, report.MemoryEfficiency, 0.00005)
		assert.Nil(t, report.Advice)
	}
}

func TestAJobThatTookMoreThanItHadIsToldSo(t *testing.T) {
	r := asking(t, settings.Change{"cpus-per-task": "1", "mem": "1G"}).Assess(only(anHourAt(2, 1.5)))
	assert.Contains(t, r.Lines()[0].Text, "used 200 %")
	assert.Equal(t, "A peak of 1.5 GB of 1 GB is 150 %.", r.Lines()[1].Text)
	assert.Equal(t, []float64{1, 1}, []float64{r.CPUEfficiency, r.MemoryEfficiency})
}

func TestAccountingIsPreferredUnlessItMissedWhatTheJobSaw(t *testing.T) {
	assess := func(cpu float64, peak int64) Report {
		account := &scheduler.JobUsage{Nodes: 1, Cores: 10, Memory: 48000 * megabyte, Seconds: 3610, CPUSeconds: cpu, MemoryPeak: peak}
		return asking(t, tenCores).Assess([]Run{{Measured: anHourAt(1, 2), Account: account}})
	}
	r := assess(3500, 1900*megabyte)
	assert.Equal(t, []float64{3610, 3500, 1900 * megabyte}, []float64{r.Seconds, r.CPUSeconds, float64(r.MemoryPeak)})
	assert.Len(t, r.Notes, 1)
	r = assess(2, 5*megabyte)
	assert.Equal(t, []float64{3600, 2 * gigabyte}, []float64{r.CPUSeconds, float64(r.MemoryPeak)})
	assert.Equal(t, []string{
		"That has only 2 s of CPU, so the job's own count is shown.", "That saw only 5 MB of memory, so the job's own peak is shown.",
	}, r.Notes[1:])
}

func TestSeveralNodesSayWhatWasMeasured(t *testing.T) {
	terms := asking(t, settings.Change{"nodes": "2", "ntasks-per-node": "2", "cpus-per-task": "4", "mem": "16G"})
	run := only(with(anHourAt(2.6, 3), func(u *notebook.Usage) {
		u.Grant = notebook.Grant{Cores: 8, Memory: 16 * gigabyte, Nodes: 2, AllCores: 16}
	}))
	r := terms.Assess(run)
	assert.Equal(t, []int{2, 1, 8}, []int{r.Nodes, r.NodesMeasured, r.Cores})
	assert.Equal(t, []string{"Of the job's 2 nodes only g104 was measured, against what the job has there."}, r.Notes)
	assert.InDelta(t, 16, r.CoreHours, 0.001)
	assert.Equal(t, settings.Change{"cpus-per-task": "2", "mem": "4G"}, r.Advice.Change, "the tasks stay as many")
	assert.Contains(t, r.Advice.Message, "That is for each node")
	assert.Contains(t, r.Text, "- Cores: 8\n")

	run[0].Account = &scheduler.JobUsage{Nodes: 2, Cores: 16, Memory: 32 * gigabyte, Seconds: 3600, CPUSeconds: 4 * 3600, MemoryPeak: 8 * gigabyte}
	r = terms.Assess(run)
	assert.Equal(t, []float64{2, 0.25, 0.25}, []float64{float64(r.NodesMeasured), r.CPUEfficiency, r.MemoryEfficiency})
	assert.Contains(t, r.Notes[1], "They cover all 2 nodes.")
}

func cards(loads ...float64) func(*notebook.Usage) {
	return func(u *notebook.Usage) {
		for i, load := range loads {
			u.GPUs = append(u.GPUs, notebook.GPUUsage{Number: whole(i + 2), Model: "A100", Measured: load >= 0, LoadPeak: max(load, 0)})
		}
	}
}

func TestAdvice(t *testing.T) {
	const filled, fits = " The run filled all its cores, so it might use more.", "That fits: ask for the same next time."
	one := settings.Change{"cpus-per-task": "1", "mem": "2G"}
	for name, c := range map[string]struct {
		asked   settings.Change
		plain   bool
		used    *notebook.Usage
		message string
		change  settings.Change
	}{
		"far too much": {
			asked: tenCores, used: anHourAt(1, 1.46), change: one,
			message: "You asked for 10 cores and 46.9 GB and used 1 core and 1.5 GB. Next time ask for 1 core and 2 GB.",
		},
		"set-up is left out": {
			asked: tenCores, change: one,
			used:    with(anHourAt(1, 1.46), func(u *notebook.Usage) { u.Peak = notebook.Peak{Cores: 9.9, Memory: 20 * gigabyte} }),
			message: "You asked for 10 cores and 46.9 GB and used 1 core and 1.5 GB. Next time ask for 1 core and 2 GB.",
		},
		"1197 % and 30 % of a server's 32 GB": {
			plain: true, used: with(anHourAt(11.97, 0.3*32), func(u *notebook.Usage) { u.CPUSeconds, u.Memory = 3600, 32*gigabyte*61/1000 }),
			message: "You used 12 cores and 9.6 GB. Next time ask for 12 cores and 1 GB a core (12 GB in all).",
			change:  settings.Change{"cpus-per-task": "12", "mem": "12G"},
		},
		"one idle core of 13, and memory by the core": {
			asked: settings.Change{"cpus-per-task": "13", "mem-per-cpu": "4G"}, used: anHourAt(11.97, 9.6),
			message: "You asked for 13 cores and 52 GB and used 12 cores and 9.6 GB. Next time ask for 12 cores and 1 GB a core (12 GB in all).",
			change:  settings.Change{"cpus-per-task": "12", "mem-per-cpu": "1G"},
		},
		"all of 4 cores": {
			asked: settings.Change{"cpus-per-task": "4", "mem": "4G"}, used: anHourAt(3.7, 3),
			message: "You asked for 4 cores and 4 GB and used 4 cores and 3 GB. " + fits + filled,
			change:  settings.Change{"cpus-per-task": "4", "mem": "4G"},
		},
		"as good as all of 64 cores": {
			asked: settings.Change{"cpus-per-task": "64", "mem": "64G"}, used: anHourAt(61, 4),
			message: "You asked for 64 cores and 64 GB and used 61 cores and 4 GB. Next time ask for 64 cores and 5 GB." + filled,
			change:  settings.Change{"cpus-per-task": "64", "mem": "5G"},
		},
		"out of memory within seconds": {
			asked: settings.Change{"cpus-per-task": "4", "mem": "3G", "gpus": "1"},
			used: with(with(anHourAt(1, 0.2), cards(0)), func(u *notebook.Usage) {
				u.Seconds, u.WorkSeconds, u.OutOfMemory = 5, 5, true
			}),
			message: "The job ran out of its 3 GB of memory, so it needs more. Next time ask for 4 cores and 1.5 GB a core (6 GB in all).",
			change:  settings.Change{"cpus-per-task": "4", "mem": "6G"},
		},
		"one of two GPUs unused": {
			asked: settings.Change{"cpus-per-task": "2", "mem": "2G", "gpus": "a100:2"}, used: with(anHourAt(0.5, 1), cards(80, 0)),
			message: "You asked for 2 cores and 2 GB and used 1 core and 1 GB. Next time ask for 1 core and 2 GB. " +
				"GPU 3 went unused: a job with fewer GPUs starts sooner.",
			change: settings.Change{"cpus-per-task": "1", "mem": "2G", "gpus": "a100:1"},
		},
		"only GPUs unused": {
			asked: settings.Change{"cpus-per-task": "1", "mem": "2G", "gres": "gpu:2"}, used: with(anHourAt(0.5, 1), cards(0, 0)),
			message: "You asked for 1 core and 2 GB and used 1 core and 1 GB. Next time ask for 1 core and 2 GB. " +
				"GPUs 2, 3 went unused: a job with fewer GPUs starts sooner.",
			change: settings.Change{"cpus-per-task": "1", "mem": "2G", "gres": ""},
		},
		"local disk stays when the GPUs go": {
			asked: settings.Change{"cpus-per-task": "1", "mem": "2G", "gres": "tmp:9G,gpu:1"}, used: with(anHourAt(0.5, 1), cards(0)),
			message: "You asked for 1 core and 2 GB and used 1 core and 1 GB. Next time ask for 1 core and 2 GB. " +
				"GPU 2 went unused: a job with fewer GPUs starts sooner.",
			change: settings.Change{"cpus-per-task": "1", "mem": "2G", "gres": "tmp:9G"},
		},
		"cores that were asked for as tasks": {
			asked: settings.Change{"ntasks": "10", "mem": "2G"}, used: anHourAt(1, 1.46),
			message: "You asked for 10 cores and 2 GB and used 1 core and 1.5 GB. Next time ask for 1 core and 2 GB. " +
				"Ask for them as one task: several tasks are for programs that run as copies of themselves, as with MPI.",
			change: settings.Change{"ntasks": "1", "cpus-per-task": "1", "mem": "2G"},
		},
		"tasks that mostly worked": {
			asked: settings.Change{"ntasks": "4", "mem": "2G"}, used: anHourAt(2.6, 1.46), change: one,
			message: "You asked for 4 cores and 2 GB and used 3 cores and 1.5 GB. " + fits,
		},
		"a GPU whose load is not known is kept": {
			asked: settings.Change{"cpus-per-task": "1", "mem": "2G", "gpus": "1"}, used: with(anHourAt(0.5, 1), cards(-1)), change: one,
			message: "You asked for 1 core and 2 GB and used 1 core and 1 GB. " + fits,
		},
	} {
		t.Run(name, func(t *testing.T) {
			terms := asking(t, c.asked)
			terms.Unscheduled = c.plain
			advice := terms.Assess(only(c.used)).Advice
			require.NotNil(t, advice)
			assert.Equal(t, c.message, advice.Message)
			assert.Equal(t, c.change, advice.Change)
		})
	}
}

func TestUnderTenMinutesOfWorkHasFiguresButNoAdvice(t *testing.T) {
	terms := asking(t, tenCores)
	worked := func(work, busy float64) []Run {
		return only(with(anHourAt(1, 1), func(u *notebook.Usage) { u.WorkSeconds, u.BusySeconds = work, busy }))
	}
	r := terms.Assess(worked(599, 599))
	assert.Equal(t, "Under ten minutes of work is too little to advise on.", r.NoAdvice, "the rest of the hour was set-up")
	text, err := json.Marshal(r)
	require.NoError(t, err)
	for _, field := range []string{`"cpu_cores_peak":1,`, `"memory_peak_bytes":1073741824,`, `"cpu_efficiency":0.1,`, `"advice":null`} {
		assert.Contains(t, string(text), field)
	}
	assert.NotNil(t, terms.Assess(worked(600, 600)).Advice)
	assert.NotNil(t, terms.Assess(append(worked(300, 300), worked(300, 300)...)).Advice, "a renewal carries the work on")
	assert.Contains(t, terms.Assess(worked(3600, 5)).NoAdvice, "Next to nothing was computed", "a notebook that was left open")
	terms.Batch, terms.Script = true, true
	assert.Contains(t, terms.Assess(worked(3600, 5)).Advice.Message, "Change that in the script")
}

func TestAProfileFollowsAdviceUnlessItIsForAScript(t *testing.T) {
	request := asking(t, settings.Change{"cpus-per-task": "10", "scheduler-arg": "--mem-per-gpu=16G\n--mail-type=END"}).Request
	all := &settings.Settings{
		Clusters: []settings.Cluster{{Name: "fir", Host: "fir.invalid"}}, Profiles: []settings.Profile{{Name: "thesis", Cluster: "fir", Request: request}},
	}
	_, err := Terms{Request: request, Batch: true, Script: true}.Assess(only(anHourAt(1, 1))).Advice.Update(all, "fir", "thesis")
	require.ErrorIs(t, err, ErrInScript)
	assert.Equal(t, request, all.Profiles[0].Request)

	updated, err := Terms{Request: request, Batch: true}.Assess(only(anHourAt(1, 1))).Advice.Update(all, "fir", "thesis")
	require.NoError(t, err)
	assert.Equal(t, settings.Change{"cpus-per-task": "1", "mem": "2G", "scheduler-arg": "--mail-type=END"}, settings.Between(request, updated.Request))
}

func TestTheTextForAnAllocationRequest(t *testing.T) {
	terms := asking(t, settings.Change{"cpus-per-task": "16", "mem": "32G", "gpus": "2"})
	assert.Equal(t, `A measured run took 1 h and 11 h 58 min of CPU time. Cores busy at the peak: 12. Memory at the peak: 9.6 GB.
With a margin on memory, each such run needs:
- Cores: 12
- Memory per core: 1 GB
- GPUs: 1 × A100 (GPU-hours: 1)
- Core-hours: 12`, terms.Assess(only(with(anHourAt(11.97, 9.6), cards(80, 0)))).Text)
}

func TestASiteThatTakesNoMemoryRequestIsNotGivenOne(t *testing.T) {
	terms := asking(t, settings.Change{"cpus-per-task": "24"})
	terms.NoMemory = true
	assert.Equal(t, settings.Change{"cpus-per-task": "2"}, terms.Assess(only(anHourAt(2, 9))).Advice.Change)
	assert.Equal(t, "You used 2 cores and 9 GB. Next time ask for 2 cores. This site gives memory by itself.", terms.Assess(only(anHourAt(2, 9))).Advice.Message)
}

func TestAGPUThatTheChangeKeepsIsSaidToStay(t *testing.T) {
	const stays = "The last one stays in the request"
	idle := only(with(anHourAt(2, 9), cards(0)))
	assert.Contains(t, asking(t, settings.Change{"gpus": "1", "partition": "gpu"}).Assess(idle).Advice.Message, stays)
	assert.NotContains(t, asking(t, settings.Change{"gpus": "1"}).Assess(idle).Advice.Message, stays)
}

func TestAdviceCoversThePeaksAndHoldsOnceItIsFollowed(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		had := rapid.IntRange(1, 64).Draw(t, "cores")
		terms := asking(t, settings.Change{
			"cpus-per-task": whole(had),
			rapid.SampledFrom([]string{"mem", "mem-per-cpu"}).Draw(t, "flag"): whole(rapid.IntRange(100, 64000).Draw(t, "megabytes")) + "M",
		})
		used := anHourAt(rapid.Float64Range(0, float64(had)).Draw(t, "busy"), rapid.Float64Range(0.05, 200).Draw(t, "gigabytes"))
		advice := terms.Assess(only(used)).Advice
		next, err := advice.Change.Apply(terms.Request)
		require.NoError(t, err)
		share := Terms{Request: next}.share(used)
		require.GreaterOrEqual(t, float64(share.Cores), used.Peak.Cores-coreSlack)
		require.LessOrEqual(t, share.Cores, had)
		require.GreaterOrEqual(t, float64(share.Memory+megabyte), 1.25*float64(used.Peak.Memory))
		again := Terms{Request: next}.Assess(only(used)).Advice
		require.True(t, again.FollowedBy(next), "%+v, and then %+v", advice, again)
	})
}

func TestMemoryIsWarnedOfBeforeItRunsOut(t *testing.T) {
	tight := func(terms Terms, free int64, megabytes ...float64) bool {
		return terms.MemoryTight(&notebook.Usage{
			RecentMegabytes: megabytes[:len(megabytes)-1], Memory: int64(megabytes[len(megabytes)-1]) * megabyte, Free: free * megabyte,
			Grant: notebook.Grant{NodeMemory: 8 * gigabyte},
		})
	}
	job, server := asking(t, settings.Change{"mem": "1000M"}), Terms{Unscheduled: true}
	assert.True(t, tight(job, 5000, 900), "nearly full")
	assert.True(t, tight(job, 5000, 600, 640, 680, 720), "it would be full within a minute")
	assert.True(t, tight(job, 5000, 900, 850), "a dip is no second warning")
	assert.False(t, tight(job, 5000, 900, 600), "memory was freed")
	assert.False(t, tight(job, 5000, 100, 100, 100, 850), "one array was loaded")
	assert.True(t, tight(server, 200, 4000), "the server is nearly full")
	assert.False(t, tight(server, 10, 300), "others have filled it")
}

func TestAGPUThatTellsNoMemoryIsSpelledWithout(t *testing.T) {
	g := GPU{Model: "GB10", LoadMean: new(40.0), LoadPeak: new(90.0)}
	assert.Equal(t, "GB10: 40 % busy on average and 90 % at the peak.", g.spell())
	g.MemoryPeak, g.Memory = gigabyte, 8*gigabyte
	assert.Equal(t, "GB10: 40 % busy on average and 90 % at the peak, with up to 1 GB of 8 GB.", g.spell())
}
