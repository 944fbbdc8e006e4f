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
	"nbferry/notebook/secrets"
	"nbferry/notebook/wording"
)

// This is the one package that sees both the catalogue and the layers whose sentences have no id.
func init() { wording.SetTranslator(i18n.FromEnglish) }

// SpellMemory spells an amount that is asked for or allowed. It is empty for none.
func SpellMemory(m scheduler.Memory) string {
	switch m {
	case 0:
		return ""
	case scheduler.AllMemory:
		return i18n.Text("unit.all-memory")
	}
	return i18n.Bytes(int64(m) << 20)
}

// spellField gives the value of one of settings.Fields as part of a sentence.
func spellField(name string, r notebook.Request) string {
	field, _ := settings.FieldNamed(name)
	text := field.Get(r)
	counts := map[string]int{"nodes": r.Nodes, "ntasks": r.Tasks, "ntasks-per-node": r.TasksPerNode, "cpus-per-task": r.CPUsPerTask}
	switch cards := r.AskedGPUs(); {
	case text == "":
		return i18n.Text(i18n.ID("value.no-" + name))
	case counts[name] > 0:
		return i18n.Count(i18n.ID("value."+name), counts[name])
	case name == "time":
		return i18n.Duration(time.Duration(r.Time))
	case name == "mem" || name == "mem-per-cpu":
		text = SpellMemory(cmp.Or(r.Memory, r.MemoryPerCPU))
	case (name == "gpus" || name == "gres") && cards.Model == "":
		return i18n.Count("value.gpus", cards.Count)
	case name == "gpus" || name == "gres":
		return strconv.Itoa(cards.Count) + " × " + cards.Model
	}
	return i18n.With(i18n.ID("value."+name), i18n.Args{"Subject": text})
}

// SpellSpent gives the time that a job has spent in each state that it has been in.
func SpellSpent(h scheduler.History) (parts []string) {
	for _, spent := range h.Spent {
		if spent.Seconds > 0 {
			parts = append(parts, i18n.With(i18n.ID("spent."+spent.Phase), i18n.Args{"Subject": i18n.RoughDuration(time.Duration(spent.Seconds) * time.Second)}))
		}
	}
	return parts
}

// WaitStatus says in plain words why a job waits.
func WaitStatus(s scheduler.Status) string {
	wait := cmp.Or(s.Wait, scheduler.WaitUndecided)
	if wait == scheduler.WaitOther {
		// The catalogue keeps that key for plurals.
		wait = "unexplained"
	}
	return i18n.With(i18n.ID("wait."+wait), i18n.Args{"Subject": CleanDetail(s.Reason)})
}

// TimeLeft is empty for a session that is not using up its time.
func (s Session) TimeLeft(now time.Time) string {
	left, unit := s.EndsAt.Sub(now), time.Minute
	switch {
	case s.EndsAt.IsZero() || s.State == Ended:
		return ""
	case left <= 0:
		return i18n.Text("gui.row.time-up")
	case left < time.Minute:
		return i18n.Text("gui.row.last-minute")
	case left >= 24*time.Hour:
		unit = time.Hour
	}
	return i18n.With("gui.row.time-left", i18n.Args{"Value": i18n.Duration(left.Truncate(unit))})
}

// SpellRequest is the short form of a request, as the window and the tab show it.
func SpellRequest(r notebook.Request) string {
	software := slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages)
	software = secrets.MaskWords(software)
	if r.Environment != notebook.NoEnvironment {
		software = append(software, cmp.Or(r.FromFile.Name(), r.Environment[strings.LastIndexAny(r.Environment, `/\:`)+1:]))
	}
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
	return i18n.Count("gui.row.cards", len(numbers)) + " " + strings.Join(numbers, ", ")
}

// SpellIdleStop is empty for a request that has none.
func SpellIdleStop(r notebook.Request) string {
	after := i18n.Duration(time.Duration(r.IdleStop))
	if after == "" {
		return ""
	}
	return i18n.With("gui.row.idle-stop", i18n.Args{"Value": after})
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
