package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Surveyor is a Scheduler that can say what there is to ask for.
type Surveyor interface {
	// Survey may be slow, and is for asking on demand.
	Survey(ctx context.Context, sh Shell) (Inventory, error)
}

// An Estimator is a Surveyor that can also say what would come of a request.
type Estimator interface {
	Surveyor
	// Estimate tries a request without submitting it.
	Estimate(ctx context.Context, sh Shell, r Resources) (Estimate, error)
	// Assigned returns the partitions and the QOS that a job was given, which the site may have chosen.
	Assigned(ctx context.Context, sh Shell, id string) (partition, qos string, err error)
}

// An Estimate is the scheduler's answer to a request that was only tried.
type Estimate struct {
	// Refusal is set if it would make no job. Words is what it said of that, or of TooLong.
	Refusal Refusal
	Words   string
	// Wait is how long the job would be queued, in Partition.
	Wait      time.Duration
	Partition string
	// TooLong is set for a job that would be accepted although that partition allows less time.
	TooLong bool
}

// An Inventory is what a cluster has, as one user may use it.
type Inventory struct {
	// Accounts is empty where the cluster keeps none.
	Accounts []string `json:"accounts"`
	// DefaultAccount is the one exported in the user's shell, or else the scheduler's.
	DefaultAccount string        `json:"default_account,omitempty"`
	Partitions     []Partition   `json:"partitions"`
	GPUs           []GPUModel    `json:"gpus"`
	Features       []string      `json:"features"`
	QOS            []QOS         `json:"qos"`
	Reservations   []Reservation `json:"reservations"`
	// Cards are listed one by one where there is no scheduler.
	Cards []Card `json:"cards,omitempty"`
}

// A Card is one GPU of a plain server, with its load at the time of asking.
type Card struct {
	Number int    `json:"number"`
	Model  string `json:"model"`
	// Load is in per cent.
	Load       int    `json:"load"`
	MemoryUsed Memory `json:"mem_used,omitempty"`
	Memory     Memory `json:"mem,omitempty"`
}

// emptyInventory has empty lists, not missing ones.
func emptyInventory() Inventory {
	return Inventory{Accounts: []string{}, Partitions: []Partition{}, GPUs: []GPUModel{}, Features: []string{}, QOS: []QOS{}, Reservations: []Reservation{}}
}

// A Partition is a queue with its limits. A zero limit is none.
type Partition struct {
	Name    string `json:"name"`
	Default bool   `json:"default"`
	// Usable is false if it is Closed, or is kept for Groups or Accounts that the user is not in.
	Usable   bool     `json:"usable"`
	Closed   bool     `json:"closed,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
	MaxTime  Duration `json:"max_time,omitempty"`
	// QOS is the one whose limits come before those of a job's own.
	QOS string `json:"qos,omitempty"`
	// MaxNodes, MaxCores and MaxMemory are the most that one job can have, the last two on each node.
	MaxNodes  int    `json:"max_nodes"`
	MaxCores  int    `json:"max_cores"`
	MaxMemory Memory `json:"max_mem,omitempty"`
	// Nodes is empty where the scheduler does not tell them.
	Nodes []NodeKind `json:"node_kinds"`
	// Jobs is there where the scheduler counts them for everyone.
	Jobs *JobCount `json:"jobs,omitempty"`
}

// A JobCount is how full a queue is, in job slots.
type JobCount struct {
	Waiting int `json:"waiting"`
	Running int `json:"running"`
}

// A NodeKind is a number of nodes that are alike.
type NodeKind struct {
	Count    int      `json:"count"`
	Cores    int      `json:"cores"`
	Memory   Memory   `json:"mem"`
	GPUs     []GPUs   `json:"gpus,omitempty"`
	Features []string `json:"features,omitempty"`
}

// A GPUModel is all the cards of one model. Model is empty where the site names none.
type GPUModel struct {
	Model string `json:"model"`
	Total int    `json:"total"`
	// Free leaves out the cards of nodes that take no jobs.
	Free        int `json:"free"`
	MostPerNode int `json:"most_per_node"`
	// MIG marks a slice of a card.
	MIG bool `json:"mig,omitempty"`
	// Partitions are those that have it, best first. Usable tells whether the first is.
	Partitions []string `json:"partitions"`
	Usable     bool     `json:"usable"`
	// Cores and Memory are one card's share of its node.
	Cores  int    `json:"cores_per_gpu"`
	Memory Memory `json:"mem_per_gpu,omitempty"`
}

// A QOS is a quality of service, and the most that it allows one job in all. A zero limit is none.
type QOS struct {
	Name    string   `json:"name"`
	Usable  bool     `json:"usable"`
	Default bool     `json:"default,omitempty"`
	MaxTime Duration `json:"max_time,omitempty"`
	// LiftsTime is set where MaxTime stands in for the partition's.
	LiftsTime bool   `json:"lifts_time,omitempty"`
	MaxNodes  int    `json:"max_nodes,omitempty"`
	MaxCores  int    `json:"max_cores,omitempty"`
	MaxMemory Memory `json:"max_mem,omitempty"`
	MaxGPUs   []GPUs `json:"max_gpus,omitempty"`
}

// MayLiftTime reports whether a job with that QOS, or with none named, might be allowed more than its partition's time.
func (inv Inventory) MayLiftTime(qos string) bool {
	known := slices.ContainsFunc(inv.QOS, func(q QOS) bool { return q.Name == qos })
	return qos != "" && !known || slices.ContainsFunc(inv.QOS, func(q QOS) bool { return q.LiftsTime && (q.Name == qos || qos == "" && q.Usable) })
}

// A Reservation is a set of nodes that is kept for the user, among others.
type Reservation struct {
	Name  string    `json:"name"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// A nodeGroup is nodes that are alike in all that the scheduler tells of them.
type nodeGroup struct {
	NodeKind
	partitions []string
	// open is set for nodes that take jobs, and used are the cards in use on each.
	open bool
	used []GPUs
}

// count fills in all that follows from the nodes, once the partitions are there.
func (inv *Inventory) count(groups []nodeGroup) {
	models, features := map[string]*GPUModel{}, map[string]bool{}
	partitions := map[string]*Partition{}
	for i := range slices.Backward(inv.Partitions) {
		partitions[inv.Partitions[i].Name] = &inv.Partitions[i]
	}
	// Where memory or features differ from node to node, there are thousands of kinds.
	places := map[[2]string]int{}
	for _, g := range groups {
		kind := fmt.Sprint(g.Cores, int64(g.Memory), g.GPUs, g.Features)
		for _, name := range g.partitions {
			p, key := partitions[name], [2]string{name, kind}
			if i, seen := places[key]; seen {
				p.Nodes[i].Count += g.Count
			} else if p != nil {
				places[key], p.Nodes = len(p.Nodes), append(p.Nodes, g.NodeKind)
			}
		}
		for _, feature := range g.Features {
			features[feature] = true
		}
		for _, cards := range g.GPUs {
			if models[cards.Model] == nil {
				models[cards.Model] = &GPUModel{Model: cards.Model, MIG: migSlice.MatchString(cards.Model)}
			}
			models[cards.Model].add(g, cards.Count)
		}
	}
	for i := range inv.Partitions {
		inv.Partitions[i].cap()
	}
	inv.Features = slices.AppendSeq([]string{}, maps.Keys(features))
	slices.Sort(inv.Features)
	inv.GPUs = []GPUModel{}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		m := models[name]
		m.Partitions = slices.DeleteFunc(m.Partitions, func(name string) bool { return inv.partition(name) == nil })
		slices.SortFunc(m.Partitions, func(a, b string) int { return preferred(inv.partition(a), inv.partition(b), true) })
		m.Usable = len(m.Partitions) > 0 && inv.partition(m.Partitions[0]).Usable
		inv.GPUs = append(inv.GPUs, *m)
	}
}

func (inv *Inventory) partition(name string) *Partition {
	if i := slices.IndexFunc(inv.Partitions, func(p Partition) bool { return p.Name == name }); i >= 0 {
		return &inv.Partitions[i]
	}
	return nil
}

// cap lowers the partition's own limits to what its nodes have.
func (p *Partition) cap() {
	var all NodeKind
	for _, kind := range p.Nodes {
		all.Count, all.Cores, all.Memory = all.Count+kind.Count, max(all.Cores, kind.Cores), max(all.Memory, kind.Memory)
	}
	if all.Count == 0 {
		p.Closed, p.Usable = true, false
	}
	p.MaxNodes, p.MaxCores, p.MaxMemory = least(p.MaxNodes, all.Count), least(p.MaxCores, all.Cores), least(p.MaxMemory, all.Memory)
}

// least is the lower of two limits, of which zero is none.
func least[T ~int | ~int64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (m *GPUModel) add(g nodeGroup, cards int) {
	m.Total += cards * g.Count
	if g.open {
		m.Free += max(0, cards-cardsOf(g.used, m.Model)) * g.Count
	}
	if cards > m.MostPerNode {
		var whole int
		for _, other := range g.GPUs {
			whole += other.Count * sevenths(other.Model)
		}
		m.MostPerNode, m.Cores = cards, max(1, g.Cores*sevenths(m.Model)/whole)
		if m.Memory = g.Memory * Memory(sevenths(m.Model)) / Memory(whole); m.Memory > gigabyte {
			m.Memory -= m.Memory % gigabyte
		}
	}
	for _, name := range g.partitions {
		if !slices.Contains(m.Partitions, name) {
			m.Partitions = append(m.Partitions, name)
		}
	}
}

// cardsOf counts the cards of one model. Those whose model is not named count for any.
func cardsOf(all []GPUs, model string) (n int) {
	for _, cards := range all {
		if cards.Model == model || cards.Model == "" || model == "" {
			n += cards.Count
		}
	}
	return n
}

var migSlice = regexp.MustCompile(`([1-7])g\.\d+gb`)

// sevenths is how much of a card a model is. MIG cuts a card into seven.
func sevenths(model string) int {
	if m := migSlice.FindStringSubmatch(model); m != nil {
		return int(decimal(m[1]))
	}
	return 7
}

// No scheduler says which partitions are for short trials or lose their nodes to others, but their names do.
var lastResort = regexp.MustCompile(`(?i)preempt|spot|scaveng|requeue|backfill|debug|test|devel`)

// preferred orders partitions by how well they suit a notebook that wants GPUs, or does not.
func preferred(a, b *Partition, gpus bool) int {
	flaws := func(p *Partition) (marks []int) {
		mixed := slices.ContainsFunc(p.Nodes, func(kind NodeKind) bool { return len(kind.GPUs) > 0 != gpus })
		for _, flaw := range []bool{!p.Usable, lastResort.MatchString(p.Name), !p.Default, mixed} {
			marks = append(marks, map[bool]int{true: 1}[flaw])
		}
		return marks
	}
	return cmp.Or(slices.Compare(flaws(a), flaws(b)), b.MaxNodes-a.MaxNodes, strings.Compare(a.Name, b.Name))
}
