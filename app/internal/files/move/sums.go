package move

import (
	"context"

	"golang.org/x/sync/errgroup"

	"nbferry/notebook/tree"
)

// sumBytes is how much one request has read for its sums, unless that is one file.
const sumBytes = 64 << 20

// FillSums reads files where they are, and gives each its Sum. It returns why, for those that it could not read as they were listed.
func FillSums(ctx context.Context, on tree.Tree, root string, files []*tree.Entry) (map[*tree.Entry]*tree.Failure, error) {
	failures := make([]*tree.Failure, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce / 2)
	for next := 0; next < len(files); {
		first, ops := next, []tree.Op(nil)
		for size := int64(0); next < len(files) && len(ops) < 4*batchFiles && size < sumBytes; next++ {
			ops, size = append(ops, tree.Op{Verb: tree.Sums, Root: root, Entry: *files[next]}), size+files[next].Size
		}
		group.Go(func() error {
			results, err := on.Do(ctx, ops)
			for i, result := range results {
				if failures[first+i] = result.Failure; result.Failure == nil {
					files[first+i].Sum = tree.SumOf(result.Data)
				}
			}
			return err
		})
	}
	err := group.Wait()
	unread := map[*tree.Entry]*tree.Failure{}
	for i, failure := range failures {
		if failure != nil {
			unread[files[i]] = failure
		}
	}
	return unread, err
}
