package scheduler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Violation is why a request can never run.
type Violation struct {
	Limit Limit
	// Partition is the one that was asked for, or that the job would go to. It is empty for any.
	Partition Partition
	// Capped is the request cut down to what that partition allows, where there is such a request.
	Capped Resources
	// Nearest are the requests that can run: one in that partition, and one that is nearer in another.
	Nearest []Resources
}

// Limit is what a request goes over.
type Limit string

// The limits.
const (
	LimitPartition Limit = "partition" // there is no such partition
	LimitAccess    Limit = "access"
	LimitNoGPUs    Limit = "no-gpus"
	LimitGPUModel  Limit = "gpu-model"
	LimitFeature   Limit = "feature"
	LimitGPUs      Limit = "gpus"
	LimitNodes     Limit = "nodes"
	LimitTasks     Limit = "tasks"
	LimitCores     Limit = "cores"
	LimitMemory    Limit = "memory"
	LimitTime      Limit = "time"
)

var limitRefusals = map[Limit]Refusal{
	LimitPartition: RefusedPartition, LimitAccess: RefusedAccess, LimitTime: RefusedTime,
	LimitNoGPUs: RefusedGPUs, LimitGPUModel: RefusedGPUs, LimitGPUs: RefusedGPUs,
}

// Refusal is the kind of refusal that the limit leads to.
func (l Limit) Refusal() Refusal { return cmp.Or(limitRefusals[l], RefusedSize) }

// Fit returns nil unless r is over a limit in all of its partitions. With none named, that is
// the default one, or any where routed says that the site picks the partition itself.
//
// A site's own plug-ins may change a request, so this is for explaining what the scheduler has
// objected to, and the nearest requests are worth an Estimate.
func (inv Inventory) Fit(r Resources, routed bool) *Violation {
	if len(inv.Partitions) == 0 {
		return nil
	}
	var own, others []candidate
	for i := range inv.Partitions {
		p := &inv.Partitions[i]
		if slices.Contains(strings.Split(r.Partition, ","), p.Name) || r.Partition == "" && (routed || p.Default) {
			own = append(own, inv.fitTo(r, p))
		} else if moved := inv.fitTo(r, p); moved.possible && !p.Hidden {
			if moved.request.Partition = p.Name; routed {
				moved.request.Partition = ""
			}
			others = append(others, moved)
		}
	}
	m, nearest := &Violation{Limit: LimitPartition, Partition: Partition{Name: r.Partition}}, candidate{}
	if len(own) > 0 {
		if nearest = slices.MinFunc(own, nearer); nearest.over == "" {
			return nil
		}
		m.Limit, m.Capped, m.Partition = nearest.over, nearest.request, *nearest.in
		if routed && r.Partition == "" {
			m.Partition.Name = ""
		}
	}
	if nearest.possible {
		m.Nearest = append(m.Nearest, nearest.request)
	}
	if len(others) > 0 {
		if best := slices.MinFunc(others, nearer); !nearest.possible || best.loss < nearest.loss {
			m.Nearest = append(m.Nearest, best.request)
		}
	}
	return m
}

// A candidate is a request as it is cut down to one partition.
type candidate struct {
	request  Resources
	in       *Partition
	possible bool
	// maybeDenied is set where the partition may still deny the request's account or QOS.
	maybeDenied bool
	// over is the first limit that it met, and loss adds up the shares that were cut.
	over Limit
	loss float64
}

func nearer(a, b candidate) int {
	return cmp.Or(falseFirst(!a.possible, !b.possible), cmp.Compare(a.loss, b.loss), falseFirst(a.maybeDenied, b.maybeDenied), preferred(a.in, b.in, a.request.AskedGPUs().Count > 0))
}

func (inv Inventory) fitTo(r Resources, p *Partition) candidate {
	best := candidate{request: r, in: p, over: LimitAccess}
	access := inv.AccessAsIs(r, p)
	if !p.Usable || access == AccessDenied {
		return best
	}
	if len(p.Nodes) == 0 {
		best = candidate{request: r, in: p, possible: true}
		capAt(&best, LimitTime, &best.request.Time, p.MaxTime)
	}
	for i, kind := range p.Nodes {
		a := candidate{request: r, in: p, possible: true}
		qos := inv.limits(r, p)
		a.fitNodes(kind, qos)
		capAt(&a, LimitTime, &a.request.Time, qos.MaxTime)
		if i == 0 || nearer(a, best) < 0 {
			best = a
		}
	}
	best.maybeDenied = access == AccessUnknown
	return best
}

// limits are those of the partition's QOS, or else of the job's, with the time that applies.
func (inv Inventory) limits(r Resources, p *Partition) QOS {
	var own, partitions QOS
	for _, q := range inv.QOS {
		if q.Name == r.QOS || r.QOS == "" && q.Default {
			own = q
		}
		if q.Name == p.QOS {
			partitions = q
		}
	}
	if !own.LiftsTime {
		own.MaxTime = LowerLimit(p.MaxTime, cmp.Or(partitions.MaxTime, own.MaxTime))
	}
	own.MaxNodes, own.MaxCores = cmp.Or(partitions.MaxNodes, own.MaxNodes), cmp.Or(partitions.MaxCores, own.MaxCores)
	if own.MaxMemory = cmp.Or(partitions.MaxMemory, own.MaxMemory); partitions.MaxGPUs != nil {
		own.MaxGPUs = partitions.MaxGPUs
	}
	return own
}

// capAt lowers an amount to a limit, of which zero is none.
func capAt[T ~int | ~int64](a *candidate, over Limit, amount *T, limit T) {
	if limit > 0 && *amount > limit {
		a.exceed(over, 1-float64(limit)/float64(*amount))
		*amount = limit
	}
}

func (a *candidate) exceed(over Limit, share float64) {
	a.over, a.loss = cmp.Or(a.over, over), a.loss+share
}

func (a *candidate) fitNodes(kind NodeKind, qos QOS) {
	r, mostNodes := &a.request, LowerLimit(a.in.MaxNodes, qos.MaxNodes)
	// Tasks with no number of nodes are spread over as many as they need.
	nodes, named := LowerLimit(cmp.Or(r.Nodes, r.Tasks, 1), mostNodes), LowerLimit(max(r.Nodes, 1), mostNodes)
	cores := LowerLimit(LowerLimit(kind.Cores, a.in.MaxCores), qos.MaxCores/named)
	memory := LowerLimit(LowerLimit(kind.Memory, a.in.MaxMemory), qos.MaxMemory/Memory(named))
	a.fitGPUs(kind, nodes, named, qos.MaxGPUs)
	if !satisfies(kind.Features, r.Constraint) {
		a.exceed(LimitFeature, 1)
		r.Constraint = ""
	}
	capAt(a, LimitNodes, &r.Nodes, mostNodes)
	capAt(a, LimitTasks, &r.TasksPerNode, cores)
	capAt(a, LimitTasks, &r.Tasks, LowerLimit(cores*nodes, qos.MaxCores))
	tasks := max(r.TasksPerNode, (r.Tasks+nodes-1)/nodes, 1)
	capAt(a, LimitCores, &r.CPUsPerTask, LowerLimit(cores/tasks, qos.MaxCores/max(r.Tasks, 1)))
	capAt(a, LimitMemory, &r.Memory, memory)
	capAt(a, LimitMemory, &r.MemoryPerCPU, memory/Memory(tasks*max(r.CPUsPerTask, 1)))
}

// fitGPUs takes the most nodes that the job may spread over, and the fewest that it is sure to have.
func (a *candidate) fitGPUs(kind NodeKind, nodes, named int, allowed []GPUs) {
	r := &a.request
	wanted := r.AskedGPUs()
	switch {
	case wanted.Count == 0:
		return
	case len(kind.GPUs) == 0:
		a.exceed(LimitNoGPUs, 1)
		a.possible = false
		return
	case wanted.Model != "" && !slices.ContainsFunc(kind.GPUs, func(cards GPUs) bool { return cards.Model == wanted.Model }):
		// A model in the wrong case, or one that is named in part, is nearer than any other.
		like, loss := slices.IndexFunc(kind.GPUs, func(cards GPUs) bool { return similarModel(cards.Model, wanted.Model) }), 0.1
		if like < 0 {
			like, loss = 0, 1
		}
		a.exceed(LimitGPUModel, loss)
		wanted.Model = kind.GPUs[like].Model
	}
	var most int
	for _, limit := range allowed {
		if limit.Model == "" || limit.Model == wanted.Model {
			most = LowerLimit(most, limit.Count)
		}
	}
	if r.GPUs.Count > 0 {
		capAt(a, LimitGPUs, &wanted.Count, LowerLimit(cardsOf(kind.GPUs, wanted.Model)*nodes, most))
	} else {
		capAt(a, LimitGPUs, &wanted.Count, LowerLimit(cardsOf(kind.GPUs, wanted.Model), most/named))
	}
	if wanted != r.AskedGPUs() {
		*r = r.WithGPUs(wanted)
	}
}

func similarModel(model, typed string) bool {
	return strings.Contains(strings.ToLower(model), strings.ToLower(typed)) && sevenths(model) == sevenths(typed)
}

var featureList = regexp.MustCompile(`^[\w.-]+(?:(?:[&,][\w.-]+)*|(?:\|[\w.-]+)*)$`)

// satisfies passes any constraint that is more than a plain list.
func satisfies(features []string, constraint string) bool {
	if !featureList.MatchString(constraint) {
		return true
	}
	for choice := range strings.SplitSeq(constraint, "|") {
		needed := strings.FieldsFunc(choice, func(c rune) bool { return c == '&' || c == ',' })
		if !slices.ContainsFunc(needed, func(feature string) bool { return !slices.Contains(features, feature) }) {
			return true
		}
	}
	return false
}
