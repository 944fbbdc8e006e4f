package move

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"nbferry/notebook/tree"
)

const sumSize = int64(len(tree.Sum{}))

// do is Tree.Do for one operation, whose failure is then the error.
func do(ctx context.Context, on tree.Tree, op tree.Op) (tree.Result, error) {
	results, err := on.Do(ctx, []tree.Op{op})
	switch {
	case err != nil:
		return tree.Result{}, err
	case results[0].Failure != nil:
		return tree.Result{}, results[0].Failure
	}
	return results[0], nil
}

func (m *Mover) copyLarge(ctx context.Context, item *Item) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var copied atomic.Int64
	outcome, err := m.copyBlocks(ctx, item, &copied)
	failure, failed := errors.AsType[*tree.Failure](err)
	if failed {
		outcome.Failure = failure
		if _, err = m.To.Do(ctx, []tree.Op{item.writing(tree.Discard)}); !failure.Has(tree.Full) {
			m.Meter.skip(item.From.Size - copied.Load())
		}
	}
	if err != nil {
		return err
	}
	return m.done(item, outcome)
}

// copyBlocks sends those that the partial file lacks. What that has is known by its content alone, so nothing need be remembered between tries.
func (m *Mover) copyBlocks(ctx context.Context, item *Item, copied *atomic.Int64) (Outcome, error) {
	there, err := do(ctx, m.To, item.writing(tree.Begin))
	var here tree.Result
	if err == nil && len(there.Data) > 0 {
		here, err = do(ctx, m.From, item.reading(tree.Sums))
	}
	if err != nil {
		return Outcome{}, err
	}
	size := item.From.Size
	sums := make([]byte, (size+tree.BlockSize-1)/tree.BlockSize*sumSize)
	known := int64(min(copy(sums, here.Data), len(there.Data)))
	group, blocksCtx := errgroup.WithContext(ctx)
	group.SetLimit(mostInFlight / tree.BlockSize)
	for offset, at := int64(0), int64(0); offset < size && blocksCtx.Err() == nil; offset, at = offset+tree.BlockSize, at+sumSize {
		length, sum := min(tree.BlockSize, size-offset), sums[at:at+sumSize]
		if at+sumSize <= known && bytes.Equal(sum, there.Data[at:at+sumSize]) {
			copied.Add(length)
			m.Meter.skip(length)
			continue
		}
		group.Go(func() error {
			err := m.window.within(blocksCtx, length, func() error { return m.copyBlock(blocksCtx, item, offset, sum) })
			if err == nil {
				copied.Add(length)
				m.Meter.add(0, length)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Outcome{}, err
	}
	commit := item.writing(tree.Commit)
	commit.Sum = tree.SumOf(sums)
	whole, err := do(ctx, m.To, commit)
	return Outcome{Stamp: whole.Stamp, Sum: commit.Sum}, err
}

// copyBlock also fills in the block's sum.
func (m *Mover) copyBlock(ctx context.Context, item *Item, offset int64, sum []byte) error {
	read, write := item.reading(tree.Read), item.writing(tree.Write)
	read.Offset, write.Offset = offset, offset
	got, err := do(ctx, m.From, read)
	if err != nil {
		return err
	}
	if failure := checked(got, min(tree.BlockSize, item.From.Size-offset)).Failure; failure != nil {
		return failure
	}
	own := tree.SumOf(got.Data)
	copy(sum, own[:])
	write.Data = got.Data
	_, err = do(ctx, m.To, write)
	return err
}
