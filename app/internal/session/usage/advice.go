package usage

import (
	"errors"
	"math"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Advice is what to ask for next time, on each node.
type Advice struct {
	Message       string `json:"message"`
	Cores         int    `json:"cpu_cores"`
	Memory        int64  `json:"memory_bytes"`
	MemoryPerCore int64  `json:"memory_per_core_bytes"`
	GPUs          int    `json:"gpus"`
	// Change makes a request follow it. It always names the cores and the memory, as flags may have overridden the profile's.
	Change settings.Change `json:"change"`
	// InScript is set where the job's script would overrule a profile that followed it.
	InScript bool `json:"in_script,omitempty"`
}

// FollowedBy reports whether r asks for what is advised.
func (a *Advice) FollowedBy(r notebook.Request) bool {
	changed, err := a.Change.Apply(r)
	return err == nil && len(settings.Between(r, changed)) == 0
}

// ErrNoProfile means that a session's profile was never saved, is gone, or is now for another cluster.
var ErrNoProfile = errors.New("there is no such profile")

// ErrInScript means that the advice is for a script, whose figures say nothing of the profile's other uses.
var ErrInScript = errors.New("the script's directives beat the profile")

// Profile returns the saved profile that can follow the advice.
func (a *Advice) Profile(all *settings.Settings, cluster, name string) (settings.Profile, error) {
	profile, found := all.Profile(name)
	switch {
	case a.InScript:
		return profile, ErrInScript
	case !found || profile.Cluster != cluster:
		return profile, ErrNoProfile
	}
	return profile, nil
}

// Update makes that profile follow the advice, and returns it.
func (a *Advice) Update(all *settings.Settings, cluster, name string) (profile settings.Profile, err error) {
	if profile, err = a.Profile(all, cluster, name); err != nil {
		return profile, err
	}
	if profile.Request, err = a.Change.Apply(profile.Request); err != nil {
		return profile, err
	}
	return profile, all.PutProfile(profile)
}

const (
	leastWorkSeconds = 600
	// A notebook that computed for less than this was only left open.
	leastBusySeconds = 20
	memoryMargin     = 1.25
	// Jupyter and a program's helper threads take up to this much of a core beside the work.
	coreSlack = 0.25
)

// evidence is what a session's jobs say together, set-up left out.
type evidence struct {
	notebook.Peak
	work, busy float64
	ranOut     bool
	// idle are the cards, of the job that had the fewest such, that were never used.
	cards int
	idle  []string
}

// gather counts a job's running out of memory only if the latest job, which had that share, got no more.
func (t Terms) gather(runs []Run, had Share) (e evidence) {
	for _, run := range runs {
		u := run.measured()
		mended := had.MemoryAsked && t.of(run).share(u).Memory < had.Memory
		e.Cores, e.Memory = max(e.Cores, u.WorkPeak.Cores), max(e.Memory, u.WorkPeak.Memory)
		e.work, e.busy, e.ranOut = e.work+u.WorkSeconds, e.busy+u.BusySeconds, e.ranOut || run.ranOut() && !mended
		if run.ranOut() {
			e.Memory = max(e.Memory, u.Peak.Memory)
		}
		var idle []string
		for _, card := range u.GPUs {
			if unused(card) {
				idle = append(idle, card.Number)
			}
		}
		if len(u.GPUs) > 0 && (e.cards == 0 || len(idle) <= len(e.idle)) {
			e.cards, e.idle = len(u.GPUs), idle
		}
	}
	return e
}

// advise gives advice, or the reason why not. Running out of memory calls for more however soon it came.
func (t Terms) advise(runs []Run, had Share) (*Advice, string) {
	e, grant := t.gather(runs, had), runs[len(runs)-1].measured().Grant
	enough := e.work >= leastWorkSeconds && (t.Batch || e.busy >= leastBusySeconds)
	switch {
	case enough || e.ranOut:
	case !slices.ContainsFunc(runs, func(r Run) bool { return r.Measured != nil }):
		return nil, i18n.Text("usage.no-advice.unmeasured")
	case e.work < leastWorkSeconds:
		return nil, i18n.Text("usage.no-advice.short")
	default:
		return nil, i18n.Text("usage.no-advice.idle")
	}

	used := max(1, int(math.Ceil(e.Cores-coreSlack)))
	filled := had.CoresAsked && fills(e.Cores, had.Cores)
	a := &Advice{Cores: used, GPUs: e.cards - len(e.idle), InScript: t.Script}
	// A run that was cut short may not have got to its widest part, or to its GPUs.
	if had.CoresAsked && (filled || e.ranOut) {
		a.Cores = max(used, had.Cores)
	}
	if e.ranOut {
		a.GPUs, e.idle = e.cards, nil
	}
	to, tasks := t.Request, t.tasksOnNode(had, grant)
	// Tasks that work take a core each. With half of them idle throughout, cores were meant.
	idleTasks := max(grant.Nodes, to.Nodes) <= 1 && 2*a.Cores <= tasks
	if idleTasks {
		to.Tasks, to.TasksPerNode, tasks = min(to.Tasks, 1), min(to.TasksPerNode, 1), 1
	}
	a.Cores = roundUp(a.Cores, tasks)
	a.size(e, had)

	to.CPUsPerTask = a.Cores / tasks
	switch {
	case t.NoMemory:
	case to.MemoryPerCPU > 0 && !t.Unscheduled:
		a.Memory = a.MemoryPerCore * int64(a.Cores)
		to.MemoryPerCPU = scheduler.Memory(a.MemoryPerCore / megabyte)
	default:
		to.Memory, to.MemoryPerCPU = scheduler.Memory(a.Memory/megabyte), 0
	}
	to.Resources = withoutCards(to.Resources, e)
	from := t.Request
	if from.CPUsPerTask = 0; !t.NoMemory {
		from.Memory, from.MemoryPerCPU = 0, 0
	}
	a.Change = settings.Between(from, to)
	a.Message = t.spell(a, e, had, used, filled, grant.Nodes > 1)
	if idleTasks {
		a.Message += " " + i18n.Text("usage.advice.one-task")
	}
	if a.GPUs == 0 && len(e.idle) > 0 && to.AskedGPUs().Count > 0 {
		a.Message += " " + i18n.Text("usage.advice.last-card")
	}
	if t.Script {
		a.Message += " " + i18n.Text("usage.advice.script")
	}
	return a, ""
}

// fills allows for what a program loses between its threads, but not for a whole idle core among a few.
func fills(peak float64, cores int) bool {
	short := float64(cores) - peak
	return short <= 0.05*float64(cores) || short <= 0.1*float64(cores) && short < 1-coreSlack
}

// tasksOnNode is kept where they worked, as a program's number of tasks is its own affair.
func (t Terms) tasksOnNode(had Share, grant notebook.Grant) int {
	if t.Unscheduled {
		return 1
	}
	tasks, nodes := t.Request.Cores()/max(t.Request.CPUsPerTask, 1), max(grant.Nodes, 1)
	return max(1, min(roundUp(tasks, nodes)/nodes, had.Cores))
}

// size sets the memory, in whole gigabytes. It goes below one only for a request that already did.
func (a *Advice) size(e evidence, had Share) {
	const step = 256 * megabyte
	// Whole megabytes, so that a few bytes do not cost a gigabyte.
	need := int64(memoryMargin*float64(e.Memory)) / megabyte * megabyte
	if e.ranOut && had.MemoryAsked {
		need = max(need, 2*had.Memory)
	}
	a.Memory = roundUp(max(need, 1), gigabyte)
	if had.MemoryAsked && had.Memory < gigabyte && need < gigabyte {
		a.Memory = had.Memory
		if need > had.Memory {
			a.Memory = roundUp(need, step)
		}
	}
	a.MemoryPerCore = a.Memory
	if a.Cores > 1 {
		a.MemoryPerCore = roundUp((a.Memory+int64(a.Cores)-1)/int64(a.Cores), step)
	}
}

// withoutCards leaves the last card to a request that names its partition, which may take no job without one.
func withoutCards(r scheduler.Resources, e evidence) scheduler.Resources {
	asked, left := r.AskedGPUs(), e.cards-len(e.idle)
	switch {
	case len(e.idle) == 0:
	case r.Cards != "":
		kept := slices.DeleteFunc(strings.Split(r.Cards, ","), func(number string) bool { return slices.Contains(e.idle, number) })
		if r.Cards = strings.Join(kept, ","); len(kept) == 0 {
			r.GPUs = scheduler.GPUs{}
		}
	case asked.Count == 0:
	case left > 0 || r.Partition != "":
		asked.Count = max(1, asked.Count*left/e.cards)
		r = r.WithGPUs(asked)
	case r.GPUs.Count > 0:
		r.GPUs = scheduler.GPUs{}
	default:
		_, r.GRES = r.SplitGRES()
	}
	return r
}

func (t Terms) spell(a *Advice, e evidence, had Share, used int, filled, severalNodes bool) string {
	args := i18n.Args{
		"HadCores": cores(had.Cores), "HadMemory": i18n.Bytes(had.Memory), "UsedCores": cores(used), "UsedMemory": i18n.Bytes(e.Memory),
		"Cores": cores(a.Cores), "Memory": i18n.Bytes(a.Memory), "PerCore": i18n.Bytes(a.MemoryPerCore), "Subject": CardName(e.idle...),
	}
	var said []string
	say := func(id i18n.ID) { said = append(said, i18n.With("usage.advice."+id, args)) }
	switch {
	case e.ranOut:
		say("ran-out")
	case had.CoresAsked && had.MemoryAsked && !t.NoMemory:
		say("asked-and-used")
	default:
		say("used")
	}
	switch {
	case t.NoMemory:
		say("next-cores")
	case !e.ranOut && len(e.idle) == 0 && had.CoresAsked && had.MemoryAsked && a.Cores == had.Cores && a.Memory == had.Memory:
		say("keep")
	case a.Cores > 1 && a.MemoryPerCore*int64(a.Cores) == a.Memory:
		say("next-per-core")
	default:
		say("next")
	}
	if severalNodes {
		say("each-node")
	}
	if filled && !e.ranOut {
		say("filled")
	}
	if len(e.idle) > 0 {
		say("idle-cards")
	}
	return strings.Join(said, " ")
}

func roundUp[N int | int64](n, step N) N { return (n + step - 1) / step * step }
