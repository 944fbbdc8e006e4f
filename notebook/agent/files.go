package agent

import (
	"bytes"
	"context"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/notebook/tree"
)

// Resolve implements tree.Tree.
func (f *Files) Resolve(ctx context.Context, paths []string) ([]tree.Resolved, error) {
	answer, err := f.ask(ctx, 1, newMessage("resolve").texts(paths))
	if err != nil {
		return nil, err
	}
	all := make([]tree.Resolved, len(paths))
	for i := range all {
		all[i] = tree.Resolved{Name: answer.text(), Real: answer.text(), Kind: answer.kind(), InFolder: answer.number() != 0}
	}
	return all, answer.end()
}

// Scan implements tree.Tree. It takes only a listing in which each entry is in a folder that is listed too,
// so no name from the cluster can lead out of the root, through a link, or into what is hidden.
func (f *Files) Scan(ctx context.Context, r tree.ScanRequest) (tree.Listing, error) {
	request := newMessage("scan").text(r.Root).texts(r.Names).texts(r.Hide).texts(r.Skip).texts(r.Markers).flag(r.Only != nil).texts(r.Only).flag(r.Fresh).number(int64(r.Limit))
	answer, err := f.ask(ctx, 1, request)
	if err != nil {
		return tree.Listing{}, err
	}
	listing := tree.Listing{Failure: answer.failure(), At: time.Unix(0, answer.number()), Cut: answer.number() != 0}
	records := answer.field()
	if err := answer.end(); err != nil {
		return tree.Listing{}, err
	}
	listing.Entries, err = readEntries(records, r)
	return listing, err
}

// readEntries takes six fields for each entry, which NUL ends.
func readEntries(records []byte, r tree.ScanRequest) ([]tree.Entry, error) {
	const fieldsEach = 6
	count := bytes.Count(records, []byte{0}) / fieldsEach
	if count > r.Limit {
		return nil, ErrCutOff
	}
	next := func() (field []byte) {
		field, records, _ = bytes.Cut(records, []byte{0})
		return field
	}
	number := func() int64 {
		n, _ := strconv.ParseInt(string(next()), 10, 64)
		return n
	}
	entries := make([]tree.Entry, 0, count)
	// above are the folders that the last entry is in, or is.
	above, names := []string{""}, slices.Sorted(slices.Values(r.Names))
	for last := ""; len(entries) < count; {
		e := tree.Entry{Path: string(next()), Target: string(next()), Kind: kindOf(next()), Stamp: tree.Stamp{Size: number(), ModifiedAt: number(), Mode: fs.FileMode(number()).Perm()}}
		at, name := slices.Index(above, tree.Parent(e.Path)), e.Path[strings.LastIndexByte(e.Path, '/')+1:]
		_, asked := slices.BinarySearch(names, name)
		if at < 0 || at == 0 && len(names) > 0 && !asked || e.Kind == tree.Absent || e.Size < 0 || tree.Compare(last, e.Path) >= 0 ||
			name == "" || name == "." || name == ".." || e.Path[0] == '/' {
			return nil, ErrCutOff
		}
		if r.Hides(name) {
			e.Kind = tree.Excluded
		}
		if above = above[:at+1]; e.Kind == tree.Folder {
			above = append(above, e.Path)
		}
		entries, last = append(entries, e), e.Path
	}
	return entries, nil
}

// Do implements tree.Tree.
func (f *Files) Do(ctx context.Context, ops []tree.Op) ([]tree.Result, error) {
	request := newMessage("do")
	for i := range ops {
		op := &ops[i]
		request.text(string(op.Verb)).text(op.Root).text(op.Path).entry(&op.Entry).entry(&op.Over).number(op.Offset).flag(op.Durable).data(op.Data)
		request.bulky = request.bulky || op.Verb == tree.Read
		request.block = op.Verb == tree.Read && op.Size > tree.BlockSize
	}
	// Opening a lane takes two round trips, which pass while the first folders are made.
	answer, err := f.ask(ctx, mostLanes, request)
	if err != nil {
		return nil, err
	}
	results := make([]tree.Result, len(ops))
	for i := range results {
		results[i] = tree.Result{Failure: answer.failure(), Stamp: answer.stamp(), Data: answer.field()}
	}
	return results, answer.end()
}
