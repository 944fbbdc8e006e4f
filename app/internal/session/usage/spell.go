package usage

import (
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
)

func whole(n int) string { return strconv.Itoa(n) }

func elapsed(seconds float64) string {
	return i18n.RoughDuration(time.Duration(seconds * float64(time.Second)))
}

func cores(n int) string { return i18n.Count("usage.cores", n) }

// A Line is one figure in words.
type Line struct{ Label, Text string }

// Lines spell the CPU, the memory and then each GPU. Unlike an efficiency, a share in words may pass 100 %.
func (f Figures) Lines() []Line {
	lines := []Line{
		{i18n.Text("usage.label.cpu"), i18n.With("usage.line.cpu", i18n.Args{
			"CPU": elapsed(f.CPUSeconds), "Cores": cores(f.Cores), "Time": elapsed(f.Seconds), "Share": i18n.Percent(100 * ratio(f.CPUSeconds, float64(f.Cores)*f.Seconds)), "Peak": i18n.Number(f.CoresPeak, 1),
		})},
		{i18n.Text("usage.label.memory"), i18n.With("usage.line.memory", i18n.Args{
			"Peak": i18n.Bytes(f.MemoryPeak), "Memory": i18n.Bytes(f.Memory), "Share": i18n.Percent(100 * ratio(float64(f.MemoryPeak), float64(f.Memory))),
		})},
	}
	for _, gpu := range f.GPUs {
		lines = append(lines, Line{CardName(gpu.Number), gpu.spell()})
	}
	return lines
}

// CardName names GPUs by their numbers on the node.
func CardName(numbers ...string) string {
	return i18n.Count("usage.card-word", len(numbers)) + " " + strings.Join(numbers, ", ")
}

func (g GPU) spell() string {
	args := i18n.Args{"Model": g.Model, "Peak": i18n.Bytes(g.MemoryPeak), "Memory": ""}
	// A card that shares the machine's memory tells none of its own.
	if g.Memory > 0 {
		args["Memory"] = i18n.Bytes(g.Memory)
	}
	switch {
	case g.LoadMean == nil || g.LoadPeak == nil:
		return i18n.With("usage.line.gpu-unknown", args)
	case g.Unused:
		return i18n.With("usage.line.gpu-unused", args)
	}
	args["Mean"], args["Most"] = i18n.Percent(*g.LoadMean), i18n.Percent(*g.LoadPeak)
	return i18n.With("usage.line.gpu", args)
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
	add := func(id i18n.ID, args i18n.Args) { lines = append(lines, i18n.With("usage.text."+id, args)) }
	add("measured", i18n.Args{"Time": elapsed(seconds), "Peak": i18n.Number(peak, 1), "Memory": i18n.Bytes(memory), "CPU": elapsed(cpu)})
	if r.Nodes > 1 {
		add("nodes", i18n.Args{"Subject": whole(r.Nodes)})
	}
	count, perCore, cards := r.Share.Cores, r.Share.Memory/int64(max(r.Share.Cores, 1)), len(r.GPUs)
	if a := r.Advice; a != nil {
		count, perCore, cards = a.Cores, a.MemoryPerCore, a.GPUs
		hours = float64(count*r.Nodes) * seconds / 3600
		add("needs", nil)
	} else {
		add("had", nil)
	}
	add("cores", i18n.Args{"Subject": whole(count * r.Nodes)})
	add("memory", i18n.Args{"Subject": i18n.Bytes(perCore)})
	if cards > 0 && len(r.GPUs) > 0 {
		add("gpus", i18n.Args{"Count": whole(cards * r.Nodes), "Model": r.GPUs[0].Model, "Hours": i18n.Number(float64(cards*r.Nodes)*seconds/3600, 2)})
	} else {
		add("no-gpus", nil)
	}
	add("hours", i18n.Args{"Subject": i18n.Number(hours, 2)})
	return strings.Join(lines, "\n")
}
