// Package tree is the vocabulary for copying between two file systems: what a file is, and the operations that
// either side carries out. It does no I/O, and does not know which side is which.
package tree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Tree is one computer's files. Its errors are those of reaching that computer: what is wrong with one file is a Failure.
type Tree interface {
	// Resolve tells what absolute paths are, with links followed. The cluster reads them like a request's folder.
	Resolve(ctx context.Context, paths []string) ([]Resolved, error)
	Scan(context.Context, ScanRequest) (Listing, error)
	// Do carries the operations out in order, each whatever came of the one before.
	Do(context.Context, []Op) ([]Result, error)
}

// Kind tells what an Entry is.
type Kind byte

// The Kinds.
const (
	Absent Kind = 0
	File   Kind = 'f'
	Folder Kind = 'd'
	Link   Kind = 'l'
	// Special is a socket, a pipe or a device.
	Special Kind = 's'
	// Unreadable is a folder that could not be listed in full, or a name that could not be looked at.
	Unreadable Kind = 'u'
	// Excluded is a folder or a file that the ScanRequest's Skip or Markers name.
	Excluded Kind = 'x'
)

// An Entry is one file, folder or link.
type Entry struct {
	// Path is from a root, with slashes. It may hold any byte but NUL.
	Path string
	// Target is a link's.
	Target string
	Stamp
	// Sum is a file's, and zero until it is known.
	Sum  Sum
	Kind Kind
	// Ignored marks what a .gitignore names.
	Ignored bool
}

// SameContent holds for two folders, two links with one target, and two files whose sums are known to be equal.
func SameContent(a, b *Entry) bool {
	return a.Kind == b.Kind && a.Target == b.Target && (a.Kind != File || a.Sum == b.Sum && a.Sum != Sum{})
}

// A Stamp changes whenever a file is written.
type Stamp struct {
	Size int64
	// ModifiedAt is in nanoseconds since 1970.
	ModifiedAt int64
	Mode       fs.FileMode
}

// Runs reports whether the owner's run bit is set.
func (s Stamp) Runs() bool { return s.Mode&0o100 != 0 }

// BlockSize is how much of a file one operation carries.
const BlockSize = 1 << 20

// A Sum is the first half of a SHA-256. A file's is that of its blocks' sums, so blocks can be copied in any order.
type Sum [16]byte

// SumOf is a block's Sum. Given the sums of all blocks, one after another, it is their file's.
func SumOf(data []byte) Sum {
	whole := sha256.Sum256(data)
	return Sum(whole[:len(Sum{})])
}

// PartialPrefix begins the name under which a file is written until it is whole. No scan lists those.
const PartialPrefix = ".nbferry-part-"

// Resolved is what is at a path. For one that is Absent, Real is where it would be.
type Resolved struct {
	// Name is the last part of the path as it was given, and Real the path with no link in it.
	Name, Real string
	Kind       Kind
	// InFolder is set where the folder above Real exists.
	InFolder bool
}

var variable = regexp.MustCompile(`\$\{?[A-Za-z_]`)

// HasUnsetVariable holds for a path such as $SCRATCH at a site that has none. Nobody wants a file of that name.
func (r Resolved) HasUnsetVariable() bool { return r.Kind == Absent && variable.MatchString(r.Real) }

// A ScanRequest asks for all that is below Root. No link is followed.
type ScanRequest struct {
	Root string
	// Names, if there are any, are all that is wanted of what is directly in Root.
	Names []string
	// Hide has patterns for names that are not listed, in lower case, each with one * at most.
	Hide []string
	// Skip has paths, and Markers the names of files that mark their folder, that are Excluded.
	Skip, Markers []string
	// Only, unless it is nil, has the folders whose content is wanted. Names must then be spelled just as the file system has them.
	Only []string
	// Fresh has each file opened, without which NFS may go on for a minute telling the size and time that it had before a job wrote it.
	Fresh bool
	// Limit is the most entries to list.
	Limit int
}

// Hides reports whether a name is not to be listed.
func (r *ScanRequest) Hides(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, PartialPrefix) || slices.ContainsFunc(r.Hide, func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, before) && strings.HasSuffix(name[len(before):], after)
	})
}

// A Listing is what a scan found, in the order of Compare.
type Listing struct {
	Entries []Entry
	// At is when the scan began, by that computer's clock.
	At time.Time
	// Cut is set where there were more than the limit.
	Cut bool
	// Failure is why Root could not be listed.
	Failure *Failure
}

// Compare orders paths so that all that is in a folder directly follows it.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Below reports whether path is in folder, at any depth.
func Below(path, folder string) bool {
	return len(path) > len(folder) && path[len(folder)] == '/' && strings.HasPrefix(path, folder)
}

// Holds reports whether an absolute path is that folder, or is in it.
func Holds(folder, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// Find returns the entry with that path among sorted ones, or nil.
func Find(entries []Entry, path string) *Entry {
	if i, found := slices.BinarySearchFunc(entries, path, func(e Entry, path string) int { return Compare(e.Path, path) }); found {
		return &entries[i]
	}
	return nil
}

// Parent is empty for a path that is directly in the root.
func Parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '/'))] }
