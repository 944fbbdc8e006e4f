package usage

import (
	"math"
	"strconv"
	"strings"

	"nbferry/app/internal/words"
)

// Number spells a value with at most that many decimals.
func Number(value float64, decimals int) string {
	scale := math.Pow10(decimals)
	return words.Decimal(math.Round(value*scale)/scale, -1)
}

func whole(n int) string { return strconv.Itoa(n) }

func unit(name words.ID, number string) string {
	return words.With("usage.unit."+name, words.Args{"Subject": number})
}

// Percent spells a value that is in per cent.
func Percent(value float64) string { return unit("percent", Number(value, 2)) }

// Memory spells bytes as people speak of them: 500 MB, 1.5 GB, 47 GB. As in Slurm, a GB is 1024 MB.
func Memory(bytes int64) string {
	if bytes >= 10*gigabyte {
		return amount(bytes, 0)
	}
	return amount(bytes, 1)
}

func amount(bytes int64, decimals int) string {
	if bytes < gigabyte {
		return unit("megabytes", Number(float64(bytes)/megabyte, 0))
	}
	return unit("gigabytes", Number(float64(bytes)/gigabyte, decimals))
}

// Time spells seconds in their two largest units, up to hours.
func Time(seconds float64) string {
	switch s := int(math.Round(seconds)); {
	case seconds < 10:
		return unit("seconds", Number(seconds, 1))
	case s < 60:
		return unit("seconds", whole(s))
	case s < 3600:
		return unit("minutes", whole(s/60)) + rest("seconds", s%60)
	default:
		return unit("hours", whole(s/3600)) + rest("minutes", s%3600/60)
	}
}

func rest(name words.ID, n int) string {
	if n == 0 {
		return ""
	}
	return " " + unit(name, whole(n))
}

func cores(n int) string { return words.Count("usage.cores", n) }

// A Line is one figure in words.
type Line struct{ Label, Text string }

// Lines spell the CPU, the memory and then each GPU. Unlike an efficiency, a share in words may pass 100 %.
func (f Figures) Lines() []Line {
	lines := []Line{
		{words.Text("usage.label.cpu"), words.With("usage.line.cpu", words.Args{
			"CPU": Time(f.CPUSeconds), "Cores": cores(f.Cores), "Time": Time(f.Seconds), "Share": Percent(100 * ratio(f.CPUSeconds, float64(f.Cores)*f.Seconds)), "Peak": Number(f.CoresPeak, 1),
		})},
		{words.Text("usage.label.memory"), words.With("usage.line.memory", words.Args{
			"Peak": amount(f.MemoryPeak, 2), "Memory": amount(f.Memory, 2), "Share": Percent(100 * ratio(float64(f.MemoryPeak), float64(f.Memory))),
		})},
	}
	for _, gpu := range f.GPUs {
		lines = append(lines, Line{CardName(gpu.Number), gpu.spell()})
	}
	return lines
}

// CardName names GPUs by their numbers on the node.
func CardName(numbers ...string) string {
	return words.Count("usage.card-word", len(numbers)) + " " + strings.Join(numbers, ", ")
}

func (g GPU) spell() string {
	args := words.Args{"Model": g.Model, "Peak": amount(g.MemoryPeak, 1), "Memory": ""}
	// A card that shares the machine's memory tells none of its own.
	if g.Memory > 0 {
		args["Memory"] = Memory(g.Memory)
	}
	switch {
	case g.LoadMean == nil || g.LoadPeak == nil:
		return words.With("usage.line.gpu-unknown", args)
	case g.Unused:
		return words.With("usage.line.gpu-unused", args)
	}
	args["Mean"], args["Most"] = Percent(*g.LoadMean), Percent(*g.LoadPeak)
	return words.With("usage.line.gpu", args)
}

// allocationText gives what was measured and, where there is advice, what a run needs.
func (r Report) allocationText() string {
	var seconds, hours, cpu, peak float64
	var memory int64
	for _, f := range r.jobs() {
		seconds, hours, cpu = seconds+f.Seconds, hours+f.CoreHours, cpu+f.CPUSeconds
		peak, memory = max(peak, f.CoresPeak), max(memory, f.MemoryPeak)
	}
	var lines []string
	add := func(id words.ID, args words.Args) { lines = append(lines, words.With("usage.text."+id, args)) }
	add("measured", words.Args{"Time": Time(seconds), "Peak": Number(peak, 1), "Memory": amount(memory, 2), "CPU": Time(cpu)})
	if r.Nodes > 1 {
		add("nodes", words.Args{"Subject": whole(r.Nodes)})
	}
	count, perCore, cards := r.Share.Cores, r.Share.Memory/int64(max(r.Share.Cores, 1)), len(r.GPUs)
	if a := r.Advice; a != nil {
		count, perCore, cards = a.Cores, a.MemoryPerCore, a.GPUs
		hours = float64(count*r.Nodes) * seconds / 3600
		add("needs", nil)
	} else {
		add("had", nil)
	}
	add("cores", words.Args{"Subject": whole(count * r.Nodes)})
	add("memory", words.Args{"Subject": amount(perCore, 2)})
	if cards > 0 && len(r.GPUs) > 0 {
		add("gpus", words.Args{"Count": whole(cards * r.Nodes), "Model": r.GPUs[0].Model, "Hours": Number(float64(cards*r.Nodes)*seconds/3600, 2)})
	} else {
		add("no-gpus", nil)
	}
	add("hours", words.Args{"Subject": Number(hours, 2)})
	return strings.Join(lines, "\n")
}
