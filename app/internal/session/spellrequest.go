package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// SpellRequest is the short form of a request, as the window and the tab show it.
func SpellRequest(r notebook.Request) string {
	software := slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages)
	if r.Requirements != "" || r.RequirementsText != "" {
		software = append(software, i18n.Text("unit.requirements"))
	}
	cards := strings.FieldsFunc(r.Cards, func(c rune) bool { return c == ',' })
	return i18n.Join(" · ", SpellResources(r), SpellCards(cards), i18n.Join(" + ", software...), SpellIdleStop(r))
}

// SpellResources is the short form of what a request takes from the cluster.
func SpellResources(r notebook.Request) string {
	var nodes, cores, perCore string
	if r.Nodes > 1 {
		nodes = i18n.Count("unit.nodes", r.Nodes)
	}
	if r.CPUsPerTask > 0 || r.Cores() > 1 {
		cores = i18n.Count("unit.cores", r.Cores())
	}
	if r.MemoryPerCPU != 0 {
		perCore = i18n.With("unit.per-core", i18n.Args{"Value": SpellMemory(r.MemoryPerCPU)})
	}
	return i18n.Join(" · ", nodes, cores, SpellMemory(r.Memory), perCore, SpellGPUs(r.GPUs), r.GRES, i18n.Duration(time.Duration(r.Time)))
}

// SpellGPUs is empty for none.
func SpellGPUs(g scheduler.GPUs) string {
	switch {
	case g.Count == 0:
		return ""
	case g.Model == "":
		return i18n.Count("unit.gpus", g.Count)
	}
	return strconv.Itoa(g.Count) + " × " + g.Model
}

// SpellCards names a job's cards by their numbers on the node.
func SpellCards(numbers []string) string {
	if len(numbers) == 0 {
		return ""
	}
	return i18n.Count("gui.card.cards", len(numbers)) + " " + strings.Join(numbers, ", ")
}

// SpellIdleStop is empty for a request that has none.
func SpellIdleStop(r notebook.Request) string {
	after := i18n.Duration(time.Duration(r.IdleStop))
	if after == "" {
		return ""
	}
	return i18n.With("gui.card.idle-stop", i18n.Args{"Value": after})
}

// SpellRenewalRest says what a renewal of s asks for besides the RenewalFields, and where that comes from.
func SpellRenewalRest(s Session, next notebook.Request, config *settings.Settings) string {
	next.Time, next.Memory, next.MemoryPerCPU = 0, 0, 0
	args := i18n.Args{"Profile": s.Profile, "Rest": SpellRequest(next)}
	if s.ProfileIn(config) != nil {
		return i18n.With("gui.renewal.as-profile", args)
	}
	return i18n.With("gui.renewal.as-job", args)
}
