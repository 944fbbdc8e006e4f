// Package move carries a list of files from one tree.Tree to another: small ones in batches and large ones in blocks,
// many at a time. It decides nothing about what is to be copied, and does not know which side is the cluster.
package move

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"nbferry/notebook/tree"
)

const (
	// atOnce is how many batches or large files are under way.
	atOnce = 16
	// batchFiles is the most files in a batch. A block is the most bytes.
	batchFiles = 128
)

// Roots are the folders that an Item's paths are from.
type Roots struct{ From, To string }

// An Item is one file, link or folder to copy.
type Item struct {
	Roots *Roots
	From  *tree.Entry
	// To is its path at the destination, and Over what is there now, or nil.
	To   string
	Over *tree.Entry
	Mode fs.FileMode
}

func (item *Item) isLarge() bool { return item.From.Size > tree.BlockSize }

func (item *Item) reading(verb tree.Verb) tree.Op {
	return tree.Op{Verb: verb, Root: item.Roots.From, Entry: *item.From}
}

func (item *Item) writing(verb tree.Verb) tree.Op {
	op := tree.Op{Verb: verb, Root: item.Roots.To, Entry: *item.From}
	if op.Path, op.Mode = item.To, item.Mode; item.Over != nil {
		op.Over = *item.Over
	}
	return op
}

// Replacing is the mode of a file that takes another's place. It is that one's, with the run bits set or cleared.
func Replacing(old fs.FileMode, runs bool) fs.FileMode {
	switch {
	case !runs:
		return old &^ 0o111
	case old&0o100 == 0:
		return old | old&0o444>>2
	}
	return old
}

// An Outcome is what came of an Item. With no Failure, it has the copy's Stamp and a file's Sum.
type Outcome struct {
	Failure *tree.Failure
	Stamp   tree.Stamp
	Sum     tree.Sum
}

// A FullError is a file that there was no room for.
type FullError struct {
	Item    *Item
	Failure *tree.Failure
}

func (e *FullError) Error() string { return e.Item.To + ": " + e.Failure.Error() }

// A Mover copies one way.
type Mover struct {
	From, To tree.Tree
	Meter    *Meter
	// Durable is that of each tree.Op.
	Durable bool
	// Done is told of each item, one at a time. It is not told of those in a folder that has failed.
	Done func(*Item, Outcome)

	window window
	mu     sync.Mutex
}

// Move takes items in which each folder comes before what is in it. It stops at a *FullError, and where a Tree cannot be reached.
// Its partial files then stay, for the next try to go on from.
func (m *Mover) Move(ctx context.Context, items []Item) error {
	made, files, err := m.makeFolders(ctx, items)
	if err == nil {
		err = m.copyFiles(ctx, files)
	}
	// Filling a folder changes its time.
	for batch := range slices.Chunk(made, 8*batchFiles) {
		if err == nil {
			_, err = m.To.Do(ctx, opsOf(batch, func(item *Item) tree.Op { return item.writing(tree.SetTime) }))
		}
	}
	return err
}

func opsOf(items []*Item, op func(*Item) tree.Op) []tree.Op {
	ops := make([]tree.Op, len(items))
	for i, item := range items {
		ops[i] = op(item)
	}
	return ops
}

// done returns an error where the outcome is to stop the rest.
func (m *Mover) done(item *Item, outcome Outcome) error {
	if outcome.Failure.Has(tree.Full) {
		return &FullError{item, outcome.Failure}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Done(item, outcome)
	if item.isLarge() {
		m.Meter.add(1, 0)
	} else {
		m.Meter.add(1, item.From.Size)
	}
	return nil
}

// makeFolders goes one level at a time, so that nothing is put into a folder that could not be made: its name may be another's.
// It returns the folders that it made, and the other items that have theirs.
func (m *Mover) makeFolders(ctx context.Context, items []Item) (made, files []*Item, _ error) {
	var levels [][]*Item
	for i := range items {
		if item := &items[i]; item.From.Kind != tree.Folder {
			files = append(files, item)
		} else {
			depth := strings.Count(item.To, "/")
			levels = append(levels, make([][]*Item, max(0, depth+1-len(levels)))...)
			levels[depth] = append(levels[depth], item)
		}
	}
	type place struct{ root, path string }
	failed := map[place]bool{}
	hasNoFolder := func(item *Item) bool {
		if !failed[place{item.Roots.To, tree.Parent(item.To)}] {
			return false
		}
		failed[place{item.Roots.To, item.To}] = item.From.Kind == tree.Folder
		m.Meter.add(1, item.From.Size)
		return true
	}
	for _, level := range levels {
		for batch := range slices.Chunk(slices.DeleteFunc(level, hasNoFolder), 8*batchFiles) {
			results, err := m.To.Do(ctx, opsOf(batch, func(item *Item) tree.Op { return item.writing(tree.Put) }))
			if err != nil {
				return nil, nil, err
			}
			for i, item := range batch {
				if results[i].Failure == nil {
					made = append(made, item)
				} else {
					failed[place{item.Roots.To, item.To}] = true
				}
				if err := m.done(item, Outcome{Failure: results[i].Failure}); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	return made, slices.DeleteFunc(files, hasNoFolder), nil
}

// copyFiles takes the small ones first, as those are the code.
func (m *Mover) copyFiles(ctx context.Context, files []*Item) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	var batch, large []*Item
	var size int64
	send := func() {
		items, bytes := batch, size
		batch, size = nil, 0
		group.Go(func() error { return m.window.within(ctx, bytes, func() error { return m.copySmall(ctx, items) }) })
	}
	for _, item := range files {
		if item.isLarge() {
			large = append(large, item)
			continue
		}
		if len(batch) == batchFiles || size+item.From.Size > tree.BlockSize {
			send()
		}
		batch, size = append(batch, item), size+item.From.Size
	}
	if len(batch) > 0 {
		send()
	}
	slices.SortStableFunc(large, func(a, b *Item) int { return cmp.Compare(a.From.Size, b.From.Size) })
	for _, item := range large {
		group.Go(func() error { return m.copyLarge(ctx, item) })
	}
	return group.Wait()
}

func (m *Mover) copySmall(ctx context.Context, items []*Item) error {
	files := slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return item.From.Kind != tree.File })
	read, err := m.From.Do(ctx, opsOf(files, func(item *Item) tree.Op { return item.reading(tree.Read) }))
	if err != nil {
		return err
	}
	var puts []tree.Op
	var put []*Item
	for _, item := range items {
		op := item.writing(tree.Put)
		if op.Durable = m.Durable; op.Kind == tree.File {
			got := checked(read[0], op.Size)
			if read = read[1:]; got.Failure != nil {
				_ = m.done(item, Outcome{Failure: got.Failure})
				continue
			}
			op.Data, op.Sum = got.Data, smallSum(got.Data)
		}
		puts, put = append(puts, op), append(put, item)
	}
	results, err := m.To.Do(ctx, puts)
	for i, result := range results {
		err = cmp.Or(err, m.done(put[i], Outcome{result.Failure, result.Stamp, puts[i].Sum}))
	}
	return err
}

// checked fails a read that has not that many bytes.
func checked(read tree.Result, size int64) tree.Result {
	if read.Failure == nil && int64(len(read.Data)) != size {
		read.Failure = &tree.Failure{Cause: tree.Changed}
	}
	return read
}

// smallSum is the Sum of a file of one block, or of none.
func smallSum(data []byte) tree.Sum {
	if len(data) == 0 {
		return tree.SumOf(nil)
	}
	block := tree.SumOf(data)
	return tree.SumOf(block[:])
}
