package project

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/files/move"
	"nbferry/notebook/tree"
)

// bulkAbove is how much a round copies one way without holding anybody up.
const bulkAbove = 8 << 20

// A Bulk is the large files of a round. They are copied beside the later rounds, so that an edit does not wait for them.
type Bulk struct {
	// own has a Project to itself, of which only the Meter may be read while it runs.
	own   round
	items [2][]move.Item
}

func bytesToCopy(items []move.Item) (total int64) {
	for i := range items {
		total += items[i].From.Size
	}
	return total
}

// deferBulk returns the items without the largest. Those become the round's Bulk, unless there is one already.
func (r *round) deferBulk(items [2][]move.Item) [2][]move.Item {
	var deferred [2][]move.Item
	for from, all := range items {
		left, later, unmade := bytesToCopy(all), pathSet{}, pathSet{}
		for _, item := range slices.SortedFunc(slices.Values(all), func(a, b move.Item) int { return cmp.Compare(b.From.Size, a.From.Size) }) {
			if unmade[item.To] = item.From.Kind == tree.Folder; left > bulkAbove {
				later[item.To], left = true, left-item.From.Size
			}
		}
		items[from] = slices.DeleteFunc(all, func(item move.Item) bool {
			switch {
			case !later[item.To]:
				return false
			case len(r.inTransit) > 0 || unmade[tree.Parent(item.To)]:
				r.report.Unfinished = true
			default:
				deferred[from] = append(deferred[from], item)
			}
			return true
		})
	}
	if len(deferred[here])+len(deferred[there]) > 0 {
		own := &Project{Folder: r.Folder, root: r.root, Choices: r.Choices, base: r.base, failed: map[string]failure{}}
		r.report.Bulk = &Bulk{round{Project: own, Options: r.Options, listed: [2]tree.Listing{{At: r.listed[here].At}, {At: r.listed[there].At}}}, deferred}
	}
	return items
}

// Begin has the project's rounds pass over the Bulk's files, until Adopt.
func (p *Project) Begin(b *Bulk) {
	p.inTransit = pathSet{}
	for _, item := range slices.Concat(b.items[here], b.items[there]) {
		p.inTransit[item.From.Path] = true
	}
}

// Meter measures it.
func (b *Bulk) Meter() *move.Meter { return &b.own.Meter }

// Run copies the files. It may do so during the project's rounds.
func (b *Bulk) Run(ctx context.Context, cluster tree.Tree) error {
	b.own.ctx, b.own.cluster, b.own.Reached = ctx, cluster, func(Stage, *Report) {}
	return b.own.copyBothWays(b.items)
}

// Adopt records what a Bulk has done, however that has ended.
func (p *Project) Adopt(b *Bulk) (Report, error) {
	p.inTransit, p.fetchedUnasked = nil, p.fetchedUnasked+b.own.fetchedUnasked
	p.wake()
	maps.Copy(p.failed, b.own.failed)
	r := round{Project: p, changes: b.own.changes}
	return b.own.report, r.saveChanges()
}
