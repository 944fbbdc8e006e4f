package project

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/tree"
)

// bulkAbove is how much a round copies one way without holding anybody up.
const bulkAbove = 8 << 20

// A Bulk is the large files of a round. They are copied beside the later rounds, so that an edit does not wait for them.
type Bulk struct {
	// own has a Project to itself, of which only the Meter may be read while it runs.
	own   round
	items [2][]move.Item

	mu sync.Mutex
	// finished are the records that the project has yet to adopt.
	finished []reconcile.Record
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
			case r.bulk != nil || unmade[tree.Parent(item.To)]:
				r.report.Unfinished, r.report.Postponed = true, item.To
			default:
				deferred[from] = append(deferred[from], item)
			}
			return true
		})
	}
	if len(deferred[here])+len(deferred[there]) > 0 {
		own := &Project{Folder: r.Folder, root: r.root, Choices: r.Choices, base: r.base, failed: map[string]failure{}}
		own.Meter.Expect(slices.Concat(deferred[here], deferred[there]))
		r.report.Bulk = &Bulk{own: round{Project: own, Options: r.Options, listed: [2]tree.Listing{{At: r.listed[here].At}, {At: r.listed[there].At}}}, items: deferred}
	}
	return items
}

// Begin has the project's rounds pass over the Bulk's files, until each has arrived or Adopt is called.
func (p *Project) Begin(b *Bulk) {
	p.bulk, p.inTransit = b, pathSet{}
	for _, item := range slices.Concat(b.items[here], b.items[there]) {
		p.inTransit[item.From.Path] = true
	}
}

// Sends reports whether any of it goes to the cluster.
func (b *Bulk) Sends() bool { return len(b.items[here]) > 0 }

// Meter measures it.
func (b *Bulk) Meter() *move.Meter { return &b.own.Meter }

// Run copies the files. It may do so during the project's rounds.
func (b *Bulk) Run(ctx context.Context, cluster tree.Tree) error {
	b.own.ctx, b.own.cluster, b.own.Reached = ctx, cluster, func(Stage, *Report) {}
	b.own.afterEach = func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.finished, b.own.changes = append(b.finished, b.own.changes...), nil
	}
	return b.own.copyBothWays(b.items)
}

// adoptFinished records what the bulk has done so far. After a crash, a file with no record would count as made on both sides.
func (p *Project) adoptFinished() error {
	if p.bulk == nil {
		return nil
	}
	p.bulk.mu.Lock()
	r := round{Project: p, changes: p.bulk.finished}
	p.bulk.finished = nil
	p.bulk.mu.Unlock()
	for _, record := range r.changes {
		delete(p.inTransit, record.Path)
	}
	return r.saveChanges()
}

// Adopt follows Run, however that has ended.
func (p *Project) Adopt(b *Bulk) (Report, error) {
	err := p.wake()
	if err == nil {
		err = p.adoptFinished()
	}
	p.bulk, p.inTransit, p.fetchedUnasked = nil, nil, p.fetchedUnasked+b.own.fetchedUnasked
	maps.Copy(p.failed, b.own.failed)
	return b.own.report, err
}
