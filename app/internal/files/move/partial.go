package move

import (
	"context"
	"slices"

	"nbferry/notebook"
	"nbferry/notebook/tree"
)

// A Partial is a large file that may have been begun at its destination. It is stored before that, as no scan lists what a crash leaves.
type Partial struct {
	Root notebook.Path `json:"root"`
	Path notebook.Path `json:"path"`
}

// PartialsOf returns those that moving the items may leave.
func PartialsOf(items []Item) (partials []Partial) {
	for i := range items {
		if item := &items[i]; item.isLarge() {
			partials = append(partials, Partial{notebook.Path(item.Roots.To), notebook.Path(item.To)})
		}
	}
	return partials
}

// Without returns the partials that are not among the others.
func Without(partials, others []Partial) []Partial {
	set := make(map[Partial]bool, len(others))
	for _, other := range others {
		set[other] = true
	}
	return slices.DeleteFunc(slices.Clone(partials), func(p Partial) bool { return set[p] })
}

// Discard removes what has arrived of them, if anything has.
func Discard(ctx context.Context, on tree.Tree, partials []Partial) error {
	for batch := range slices.Chunk(partials, 8*batchFiles) {
		var ops []tree.Op
		for _, one := range batch {
			ops = append(ops, tree.Op{Verb: tree.Discard, Root: string(one.Root), Entry: tree.Entry{Path: string(one.Path)}})
		}
		if _, err := on.Do(ctx, ops); err != nil {
			return err
		}
	}
	return nil
}
