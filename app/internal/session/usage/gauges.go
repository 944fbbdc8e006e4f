package usage

import (
	"math"
	"slices"

	"nbferry/notebook"
)

// Gauges are what a live job has lately used on its first node. They hold no time, so those of a job at rest do not change.
type Gauges struct {
	Share
	// The values are about five seconds apart, the newest last.
	RecentCores     []float64  `json:"recent_cores"`
	RecentMegabytes []float64  `json:"recent_megabytes"`
	GPUs            []GPUGauge `json:"gpus,omitempty"`
}

// A GPUGauge is one card's load in per cent. Recent is empty where the driver tells none.
type GPUGauge struct {
	Number string    `json:"number"`
	Model  string    `json:"model"`
	Recent []float64 `json:"recent_load"`
	// Unused is set for one that has neither computed nor held anything so far.
	Unused bool `json:"unused,omitempty"`
}

// Gauges rounds the cores to tenths, which hides the ticking over of an idle Jupyter.
func (t Terms) Gauges(u *notebook.Usage) Gauges {
	g := Gauges{Share: t.share(u), RecentMegabytes: slices.Clone(u.RecentMegabytes)}
	for _, cores := range u.RecentCores {
		g.RecentCores = append(g.RecentCores, math.Round(cores*10)/10)
	}
	// Memory can climb a long way before the next value is due.
	if n := len(g.RecentMegabytes); n > 0 {
		g.RecentMegabytes[n-1] = max(g.RecentMegabytes[n-1], float64(u.Memory/megabyte))
	}
	for _, card := range u.GPUs {
		gauge := GPUGauge{Number: card.Number, Model: card.Model, Unused: unused(card)}
		if card.Measured {
			gauge.Recent = card.Recent
		}
		g.GPUs = append(g.GPUs, gauge)
	}
	return g
}

// MemoryLimit is what the job has, or zero where it has only what its node has left.
func (t Terms) MemoryLimit(u *notebook.Usage) int64 {
	// A plain server holds only a container to its request.
	if share := t.share(u); share.MemoryAsked && (!t.Unscheduled || t.Request.Container+t.Request.Dockerfile != "") {
		return share.Memory
	}
	return 0
}

// MemoryTight reports whether memory is nearly used up, or climbs at a rate that would use it up within a minute.
// That holds for as long as the recent values remember it, unless memory falls well back, so that one warning does not become many.
func (t Terms) MemoryTight(u *notebook.Usage) (tight bool) {
	const nearly, climbing, eased = 0.9, 0.7, 0.65
	const valuesInAMinute = 12
	// A small job cannot help that others have filled the server.
	const worthWarning = 0.1
	limit := float64(t.MemoryLimit(u)) / megabyte
	if limit == 0 {
		if limit = float64(u.Memory+u.Free) / megabyte; float64(u.Memory) <= worthWarning*float64(u.Grant.NodeMemory) {
			return false
		}
	}
	values := append(slices.Clone(u.RecentMegabytes), float64(u.Memory)/megabyte)
	for i, held := range values {
		var rise float64
		if i >= 3 {
			// The least of three steps, as one array that was loaded is no trend.
			rise = min(held-values[i-1], values[i-1]-values[i-2], values[i-2]-values[i-3])
		}
		tight = held >= nearly*limit || held >= climbing*limit && held+valuesInAMinute*rise >= limit || tight && held >= eased*limit
	}
	return tight
}
