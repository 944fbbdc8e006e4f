// Package local is this computer's files as a tree.Tree. Every write goes through an os.Root, so no name and no link
// can lead it out of the folder that the user chose. It knows nothing of clusters.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// Tree has no state.
type Tree struct{}

// Resolve implements tree.Tree.
func (Tree) Resolve(_ context.Context, paths []string) ([]tree.Resolved, error) {
	all := make([]tree.Resolved, len(paths))
	for i, given := range paths {
		given = filepath.Clean(given)
		one := tree.Resolved{Name: filepath.Base(given), Real: given}
		info, err := os.Stat(given)
		if resolved, unresolved := filepath.EvalSymlinks(given); unresolved == nil {
			one.Real = resolved
		}
		switch {
		case err == nil:
			one.Kind = kindOf(info)
		case !errors.Is(err, fs.ErrNotExist):
			one.Kind = tree.Unreadable
		}
		above, err := os.Stat(filepath.Dir(one.Real))
		one.InFolder, one.Real = err == nil && above.IsDir(), filepath.ToSlash(one.Real)
		all[i] = one
	}
	return all, nil
}

func kindOf(info fs.FileInfo) tree.Kind {
	switch mode := info.Mode(); {
	case mode&fs.ModeSymlink != 0:
		return tree.Link
	case mode.IsDir():
		return tree.Folder
	case disk.IsFile(info):
		return tree.File
	}
	return tree.Special
}

func stampOf(info fs.FileInfo) tree.Stamp {
	stamp := tree.Stamp{ModifiedAt: info.ModTime().UnixNano(), Mode: info.Mode().Perm()}
	if disk.IsFile(info) {
		stamp.Size = info.Size()
	}
	return stamp
}

// Scan implements tree.Tree.
func (t Tree) Scan(ctx context.Context, r tree.ScanRequest) (tree.Listing, error) {
	return t.ScanWith(ctx, r, nil)
}

// A Filter has a say in a scan.
type Filter interface {
	// Enter is told of each folder before what is in it. With an error, the folder counts as unreadable.
	Enter(folder string, names []string) error
	// Ignores reports whether an entry is Ignored, and whether a folder is to be listed all the same.
	Ignores(e tree.Entry) (ignored, listed bool)
}

// ScanWith is Scan with a filter, which may be nil.
func (Tree) ScanWith(ctx context.Context, r tree.ScanRequest, filter Filter) (tree.Listing, error) {
	s := scan{ScanRequest: r, ctx: ctx, filter: filter, skip: setOf(r.Skip), only: setOf(r.Only), Listing: tree.Listing{At: time.Now()}}
	var err error
	names, wanted := slices.Compact(slices.Sorted(slices.Values(r.Names))), setOf(r.Names)
	if len(names) == 0 || r.Only != nil {
		names, err = s.names("")
		names = slices.DeleteFunc(names, func(name string) bool { return len(wanted) > 0 && !wanted[name] })
	}
	if err == nil && filter != nil {
		err = filter.Enter("", names)
	}
	if s.Failure = failureOf(err); err == nil {
		s.visitAll("", names)
	}
	return s.Listing, context.Cause(ctx)
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}

type scan struct {
	tree.ScanRequest
	tree.Listing
	ctx        context.Context
	filter     Filter
	skip, only map[string]bool
}

func namesIn(folder string) ([]string, error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return file.Readdirnames(0)
}

// spelledSo is false where the file system would take the path for that of a name in another case, or in another form of Unicode.
func spelledSo(whole string) bool {
	names, err := namesIn(filepath.Dir(whole))
	return err != nil || slices.Contains(names, filepath.Base(whole))
}

func (s *scan) names(folder string) ([]string, error) {
	names, err := namesIn(filepath.Join(s.Root, folder))
	names = slices.DeleteFunc(names, s.Hides)
	slices.Sort(names)
	return names, err
}

func (s *scan) visitAll(folder string, names []string) {
	for _, name := range names {
		if s.Cut = len(s.Entries) >= s.Limit; s.Cut || s.ctx.Err() != nil {
			return
		}
		s.visit(path.Join(folder, name))
	}
}

func (s *scan) visit(at string) {
	e, names, err := s.look(at)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return
	case err != nil:
		e.Kind, names = tree.Unreadable, nil
	}
	s.Entries = append(s.Entries, e)
	s.visitAll(at, names)
}

func (s *scan) look(at string) (e tree.Entry, names []string, err error) {
	if e = (tree.Entry{Path: at, Kind: tree.Excluded}); s.skip[at] {
		return e, nil, nil
	}
	whole := filepath.Join(s.Root, at)
	info, err := os.Lstat(whole)
	if err != nil {
		return e, nil, err
	}
	e.Kind, e.Stamp = kindOf(info), stampOf(info)
	listed := s.Only == nil || s.only[at]
	if s.filter != nil {
		e.Ignored, listed = s.filter.Ignores(e)
	}
	switch {
	case e.Kind == tree.Link:
		e.Target, err = os.Readlink(whole)
		e.Target = filepath.ToSlash(e.Target)
	case e.Kind == tree.Folder && listed:
		names, err = s.names(at)
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.Markers, name) }) {
			e.Kind, names = tree.Excluded, nil
		} else if err == nil && s.filter != nil {
			err = s.filter.Enter(at, names)
		}
	}
	return e, names, err
}
