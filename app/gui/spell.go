package gui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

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

func spellMemory(m settings.Memory) string {
	switch {
	case m == 0:
		return ""
	case m == settings.AllMemory:
		return say("unit.all-memory")
	case m >= 1024 && m%512 == 0:
		return sayOf("unit.gigabytes", words.Decimal(float64(m)/1024, -1))
	}
	return sayOf("unit.megabytes", strconv.FormatInt(int64(m), 10))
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

// spellMoment gives a time of day, with its date unless that is today.
func spellMoment(t time.Time) string {
	switch t = t.Local(); {
	case t.IsZero():
		return ""
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format("15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// spellResources is the short form of what a request takes from the cluster.
func spellResources(r settings.Request) string {
	var nodes string
	if r.Nodes > 1 {
		nodes = sayCount("unit.nodes", r.Nodes)
	}
	tasks := r.Tasks
	if tasks == 0 {
		tasks = max(r.Nodes, 1) * max(r.TasksPerNode, 1)
	}
	cores := r.CPUsPerTask * tasks
	if cores == 0 && tasks > 1 {
		cores = tasks
	}
	return join(dot, nodes, spellCores(cores), spellMemory(r.Memory), sayIf("unit.per-core", spellMemory(r.MemoryPerCPU)),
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
