package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/scheduler/internal/parse"
)

// A NodeGroup is nodes that are alike in all that the scheduler reports.
type NodeGroup struct {
	NodeKind
	Partitions []string
	// Open is set for nodes that take jobs, and Used are the cards in use on each.
	Open bool
	Used []GPUs
}

// AddNodes fills in all that follows from the nodes, once the partitions are there.
func (inv *Inventory) AddNodes(groups []NodeGroup) {
	models, features := map[string]*GPUModel{}, []string{}
	partitions := map[string]*Partition{}
	for i := range slices.Backward(inv.Partitions) {
		partitions[inv.Partitions[i].Name] = &inv.Partitions[i]
	}
	// Where memory or features differ from node to node, there are thousands of kinds.
	places := map[[2]string]int{}
	// offered are the models that the user can have in a partition that is not hidden.
	offered := map[string]bool{}
	visible := func(name string) bool {
		return partitions[name] != nil && partitions[name].Usable && !partitions[name].Hidden
	}
	for _, g := range groups {
		for _, cards := range g.GPUs {
			offered[cards.Model] = offered[cards.Model] || slices.ContainsFunc(g.Partitions, visible)
		}
	}
	for _, g := range groups {
		kind := fmt.Sprint(g.Cores, int64(g.Memory), g.GPUs, g.Features)
		for _, name := range g.Partitions {
			p, key := partitions[name], [2]string{name, kind}
			if i, seen := places[key]; seen {
				p.Nodes[i].Count += g.Count
			} else if p != nil {
				places[key], p.Nodes = len(p.Nodes), append(p.Nodes, g.NodeKind)
			}
		}
		features = append(features, g.Features...)
		for _, cards := range g.GPUs {
			if models[cards.Model] == nil {
				models[cards.Model] = &GPUModel{Model: cards.Model, MIG: migSlice.MatchString(cards.Model)}
			}
			if !offered[cards.Model] || slices.ContainsFunc(g.Partitions, visible) {
				models[cards.Model].add(g, cards.Count)
			}
		}
	}
	for i := range inv.Partitions {
		inv.Partitions[i].capToNodes()
	}
	slices.Sort(features)
	inv.Features = slices.Compact(features)
	inv.GPUs = []GPUModel{}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		m := models[name]
		m.Partitions = slices.DeleteFunc(m.Partitions, func(name string) bool { return partitions[name] == nil || offered[m.Model] && partitions[name].Hidden })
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

// capToNodes lowers the partition's own limits to what its nodes have.
func (p *Partition) capToNodes() {
	var all NodeKind
	for _, kind := range p.Nodes {
		all.Count, all.Cores, all.Memory = all.Count+kind.Count, max(all.Cores, kind.Cores), max(all.Memory, kind.Memory)
	}
	if all.Count == 0 {
		p.Closed, p.Usable = true, false
	}
	p.MaxNodes, p.MaxCores, p.MaxMemory = LowerLimit(p.MaxNodes, all.Count), LowerLimit(p.MaxCores, all.Cores), LowerLimit(p.MaxMemory, all.Memory)
}

// LowerLimit is the lower of two limits, of which zero is none.
func LowerLimit[T ~int | ~int64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (m *GPUModel) add(g NodeGroup, cards int) {
	m.Total += cards * g.Count
	if g.Open {
		m.Free += max(0, cards-cardsOf(g.Used, m.Model)) * g.Count
	}
	if cards > m.MostPerNode {
		var whole int
		for _, other := range g.GPUs {
			whole += other.Count * sevenths(other.Model)
		}
		m.MostPerNode, m.Cores = cards, max(1, g.Cores*sevenths(m.Model)/whole)
		if m.Memory = g.Memory * Memory(sevenths(m.Model)) / Memory(whole); m.Memory > Gigabyte {
			m.Memory -= m.Memory % Gigabyte
		}
	}
	for _, name := range g.Partitions {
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
		return int(parse.Decimal(m[1]))
	}
	return 7
}

// No scheduler says which partitions are for short trials or lose their nodes to others, but their names do.
var lastResort = regexp.MustCompile(`(?i)preempt|spot|scaveng|requeue|backfill|debug|test|devel`)

// preferred orders partitions by how well they suit a notebook that wants GPUs, or does not.
func preferred(a, b *Partition, gpus bool) int {
	// Each kind of node is compared with the others in its partition, and there may be thousands.
	if a == b {
		return 0
	}
	drawbacks := func(p *Partition) []bool {
		mixed := slices.ContainsFunc(p.Nodes, func(kind NodeKind) bool { return len(kind.GPUs) > 0 != gpus })
		return []bool{!p.Usable, p.Hidden, p.Down, lastResort.MatchString(p.Name), !p.Default, mixed}
	}
	return cmp.Or(slices.CompareFunc(drawbacks(a), drawbacks(b), falseFirst), b.MaxNodes-a.MaxNodes, strings.Compare(a.Name, b.Name))
}

// falseFirst orders false before true.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
