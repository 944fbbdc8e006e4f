package notebook

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// The bounds of a search for notebooks, which runs on a file system that many share.
const (
	searchSeconds = 4
	searchFolders = 200
	searchDepth   = 3
	mostRecent    = 20
)

// Notebooks lists the newest notebooks in and below a folder, which is read like a Request's Dir, without holding up the shell.
func (s Site) Notebooks(ctx context.Context, folder string) (Listing, error) {
	parts, err := s.inBackground().callIn(ctx, remote.Browse, "find_notebooks", folder, strconv.Itoa(searchSeconds), strconv.Itoa(searchFolders), strconv.Itoa(searchDepth))
	if err != nil {
		return Listing{}, err
	}
	listing := readListing(byName(parts))
	listing.Entries = RecentNotebooks(listing.Entries)
	return listing, nil
}

// IsNotebook goes by the name.
func (p Path) IsNotebook() bool { return strings.EqualFold(path.Ext(string(p)), ".ipynb") }

// A batch job names its output NODE-JOBID.out, and its copy NAME-JOBID.ipynb, with a count if that is taken.
var (
	outputName = regexp.MustCompile(`-(\d+)\.out$`)
	copyNames  = []*regexp.Regexp{regexp.MustCompile(`^(.+)-(\d+)\.ipynb$`), regexp.MustCompile(`^(.+)-(\d+)-\d\.ipynb$`)}
)

// RecentNotebooks picks the newest notebooks among files, less those that a request could not name and the executed copies that batch
// jobs left. lab-2.ipynb is no copy: that takes its job's output among the files, or a long number and the original beside it.
func RecentNotebooks(files []Entry) []Entry {
	const longNumber = 5
	names, jobs := map[Path]bool{}, map[string]bool{}
	for _, file := range files {
		names[file.Name] = true
		if m := outputName.FindStringSubmatch(string(file.Name)); m != nil {
			jobs[m[1]] = true
		}
	}
	recent := slices.DeleteFunc(slices.Clone(files), func(file Entry) bool {
		return !file.Name.IsNotebook() || !file.Name.Typable() || slices.ContainsFunc(copyNames, func(copyName *regexp.Regexp) bool {
			m := copyName.FindStringSubmatch(string(file.Name))
			return m != nil && (jobs[m[2]] || len(m[2]) >= longNumber && names[Path(m[1]+".ipynb")])
		})
	})
	slices.SortFunc(recent, func(a, b Entry) int { return cmp.Or(b.ModifiedAt.Compare(a.ModifiedAt), cmp.Compare(a.Name, b.Name)) })
	return recent[:min(len(recent), mostRecent)]
}
