package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
)

// SpellRequest is the short form of a request, as the window and the tab show it.
func SpellRequest(r settings.Request) string {
	software := slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages)
	if r.Requirements != "" || r.RequirementsText != "" {
		software = append(software, words.Text("gui.unit.requirements"))
	}
	cards := strings.FieldsFunc(r.Cards, func(c rune) bool { return c == ',' })
	return joinGiven(" · ", SpellResources(r), SpellCards(cards), joinGiven(" + ", software...), SpellIdleStop(r))
}

// SpellResources is the short form of what a request takes from the cluster.
func SpellResources(r settings.Request) string {
	var nodes, cores, perCore string
	if r.Nodes > 1 {
		nodes = words.Count("gui.unit.nodes", r.Nodes)
	}
	if r.CPUsPerTask > 0 || r.Cores() > 1 {
		cores = words.Count("gui.unit.cores", r.Cores())
	}
	if r.MemoryPerCPU != 0 {
		perCore = words.With("gui.unit.per-core", words.Args{"Value": SpellMemory(r.MemoryPerCPU)})
	}
	return joinGiven(" · ", nodes, cores, SpellMemory(r.Memory), perCore, SpellGPUs(r.GPUs), r.GRES, SpellDuration(time.Duration(r.Time)))
}

// SpellGPUs is empty for none.
func SpellGPUs(g settings.GPUs) string {
	switch {
	case g.Count == 0:
		return ""
	case g.Model == "":
		return words.Count("gui.unit.gpus", g.Count)
	}
	return strconv.Itoa(g.Count) + " × " + g.Model
}

// SpellCards names a job's cards by their numbers on the node.
func SpellCards(numbers []string) string {
	if len(numbers) == 0 {
		return ""
	}
	return words.Count("gui.card.cards", len(numbers)) + " " + strings.Join(numbers, ", ")
}

// SpellIdleStop is empty for a request that has none.
func SpellIdleStop(r settings.Request) string {
	after := SpellDuration(time.Duration(r.IdleStop))
	if after == "" {
		return ""
	}
	return words.With("gui.card.idle-stop", words.Args{"Value": after})
}

// SpellRenewalRest says what a renewal of s asks for besides the RenewalFields, and where that comes from.
func SpellRenewalRest(s Session, next settings.Request, config *settings.Settings) string {
	next.Time, next.Memory, next.MemoryPerCPU = 0, 0, 0
	args := words.Args{"Profile": s.Profile, "Rest": SpellRequest(next)}
	if s.ProfileIn(config) != nil {
		return words.With("gui.renewal.as-profile", args)
	}
	return words.With("gui.renewal.as-job", args)
}

func joinGiven(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
