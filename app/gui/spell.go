package gui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
)

// spellDuration is exact to the second: "1 h 30 min".
func spellDuration(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		id   words.ID
		size time.Duration
	}{{"unit.days", 24 * time.Hour}, {"unit.hours", time.Hour}, {"unit.minutes", time.Minute}, {"unit.seconds", time.Second}} {
		if d >= unit.size {
			parts = append(parts, sayCount(unit.id, int(d/unit.size)))
			d %= unit.size
		}
	}
	return strings.Join(parts, " ")
}

func spellGPUs(g settings.GPUs) string {
	switch {
	case g.Count == 0:
		return ""
	case g.Model == "":
		return sayCount("unit.gpus", g.Count)
	}
	return strconv.Itoa(g.Count) + " × " + g.Model
}

// spellCards names a job's cards by their numbers on the node.
func spellCards(numbers []string) string {
	if len(numbers) == 0 {
		return ""
	}
	return sayCount("card.cards", len(numbers)) + " " + strings.Join(numbers, ", ")
}

func spellCores(n int) string {
	if n == 0 {
		return ""
	}
	return sayCount("unit.cores", n)
}

// spellResources is the short form of what a request takes from the cluster.
func spellResources(r settings.Request) string {
	var nodes string
	if r.Nodes > 1 {
		nodes = sayCount("unit.nodes", r.Nodes)
	}
	return join(dot, nodes, when(r.CPUsPerTask > 0 || r.Cores() > 1, spellCores(r.Cores())), session.SpellMemory(r.Memory), sayIf("unit.per-core", session.SpellMemory(r.MemoryPerCPU)),
		spellGPUs(r.GPUs), r.GRES, spellDuration(time.Duration(r.Time)))
}

func spellRequest(r settings.Request) string {
	software := join(" + ", slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages)...)
	if r.Requirements != "" || r.RequirementsText != "" {
		software = join(" + ", software, say("unit.requirements"))
	}
	return join(dot, spellResources(r), spellCards(strings.FieldsFunc(r.Cards, func(c rune) bool { return c == ',' })), software, spellIdleStop(r))
}

func spellIdleStop(r settings.Request) string {
	return sayIf("card.idle-stop", spellDuration(time.Duration(r.IdleStop)))
}
