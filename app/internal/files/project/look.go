package project

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/sync/errgroup"

	"nbferry/app/internal/files/local"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/tree"
)

// A side indexes what is kept of both.
type side int

const (
	here side = iota
	there
)

func (s side) of(row reconcile.Row) *tree.Entry { return [2]*tree.Entry{row.Here, row.There}[s] }

// CheckFolder finds what is wrong with a folder on this computer before there is a Project. It must be there, and
// may not hold the home folder, with its keys and start-up files.
func CheckFolder(ctx context.Context, folder string) *FolderError {
	home, _ := os.UserHomeDir()
	found, _ := local.Tree{}.Resolve(ctx, []string{folder, home})
	if wide := home != "" && tree.Holds(found[0].Real, found[1].Real); wide || found[0].Kind != tree.Folder || !filepath.IsAbs(folder) {
		return &FolderError{Path: folder, TooWide: wide}
	}
	return nil
}

// resolve finds the cluster's folder, once for each connection.
func (r *round) resolve() error {
	if r.rootOn != r.cluster {
		found, err := r.cluster.Resolve(r.ctx, []string{r.Dir, "~"})
		switch {
		case err != nil:
			return err
		case tree.Holds(found[0].Real, found[1].Real):
			return &FolderError{Path: r.Dir, OnCluster: true, TooWide: true}
		case found[0].Kind != tree.Folder && found[0].Kind != tree.Absent, found[0].HasUnsetVariable():
			return &FolderError{Path: r.Dir, OnCluster: true}
		}
		r.root, r.rootOn = found[0].Real, r.cluster
	}
	r.report.Root = r.root
	return nil
}

func (r *round) request(root string) tree.ScanRequest {
	request := tree.ScanRequest{Root: root, Hide: staysPut, Markers: markers, Limit: MostFiles}
	for _, path := range r.LeftOut {
		request.Skip = append(request.Skip, string(path))
	}
	return request
}

// list scans both sides at once.
func (r *round) list() error {
	var both errgroup.Group
	both.Go(func() (err error) {
		if r.Quick {
			r.listed[there] = r.asLastSeen()
			return nil
		}
		request := r.request(r.root)
		request.Fresh = r.Fresh
		r.listed[there], err = r.cluster.Scan(r.ctx, request)
		r.report.Listed += len(r.listed[there].Entries)
		return err
	})
	inBase := func(folder string) bool { return len(recordsFrom(r.base, folder)) > 0 }
	unlisted, err := r.listHere(inBase)
	if err = cmp.Or(both.Wait(), err); err != nil {
		return err
	}
	onCluster := func(folder string) bool { return tree.Find(r.listed[there].Entries, folder) != nil }
	if slices.ContainsFunc(unlisted, onCluster) {
		_, err = r.listHere(func(folder string) bool { return onCluster(folder) || inBase(folder) })
	}
	for s, root := range []string{r.Folder, r.root} {
		if why := r.listed[s].Failure; why != nil && !why.Has(tree.Missing) {
			return &FolderError{Path: root, OnCluster: side(s) == there, Detail: why.Detail}
		}
	}
	return err
}

func (r *round) listHere(alsoThere func(string) bool) (unlisted []string, err error) {
	filter := &ignorer{folder: r.Folder, matcher: gitignore.New(""), kept: setOf(r.KeptHere), alsoThere: alsoThere}
	for i := range r.base {
		// The cluster has it already, under the name that is ignored.
		if beside := r.base[i].Beside; beside != "" {
			filter.kept[beside] = true
		}
	}
	r.listed[here], err = local.Tree{}.ScanWith(r.ctx, r.request(r.Folder), filter)
	r.ignorer = filter
	r.report.LocalTime = time.Since(r.listed[here].At)
	return filter.unlisted, err
}

// asLastSeen is safe to act on, since a file is only put in the place of what was expected there.
func (r *round) asLastSeen() tree.Listing {
	listing := tree.Listing{Entries: make([]tree.Entry, 0, len(r.base))}
	for _, record := range r.base {
		if record.Stamp = record.There; !record.Gone {
			listing.Entries = append(listing.Entries, record.Entry)
		}
	}
	return listing
}

func (r *round) snapshots() reconcile.Snapshots {
	return reconcile.Snapshots{Base: r.base, Here: r.listed[here].Entries, There: r.listed[there].Entries}
}

// mayChangeUnseen holds for a file that was written so near to the listing that the next write could have the same time.
// Lustre, FAT and others keep only whole seconds.
func mayChangeUnseen(s tree.Stamp, listedAt time.Time) bool {
	tick := 50 * time.Millisecond
	if s.ModifiedAt%int64(time.Second) == 0 {
		tick = 3 * time.Second
	}
	// It may also have been written while the scan ran, or by a file server whose clock is ahead.
	age := listedAt.Sub(time.Unix(0, s.ModifiedAt))
	return age < tick && age > -10*time.Minute
}

// fillSums gives a Sum to each file that could have the content of its record, or of the other side. It reads only those whose Stamp is new.
func (r *round) fillSums() error {
	var unknown [2][]*tree.Entry
	summed := [2]map[string]tree.Entry{{}, {}}
	for row := range r.snapshots().Rows() {
		for _, s := range []side{here, there} {
			e, other, b := s.of(row), (1 - s).of(row), row.Base
			if e == nil || e.Kind != tree.File || e.Sum != (tree.Sum{}) {
				continue
			}
			asRecorded := b != nil && b.Kind == tree.File && b.Size == e.Size
			switch before, read := r.summed[s][e.Path]; {
			case asRecorded && !b.Unsure && e.ModifiedAt == [2]tree.Stamp{b.Stamp, b.There}[s].ModifiedAt:
				e.Path, e.Sum = b.Path, b.Sum
			case read && before.Stamp == e.Stamp:
				e.Sum, summed[s][e.Path] = before.Sum, before
			case asRecorded || other != nil && other.Kind == tree.File && other.Size == e.Size:
				unknown[s] = append(unknown[s], e)
			}
		}
	}
	var both errgroup.Group
	var unread [2]map[*tree.Entry]*tree.Failure
	for _, s := range []side{here, there} {
		both.Go(func() (err error) {
			unread[s], err = move.FillSums(r.ctx, r.tree(s), r.rootOf(s), unknown[s])
			return err
		})
	}
	err := both.Wait()
	for s, entries := range unknown {
		for _, e := range entries {
			if why := unread[s][e]; why != nil {
				// Nothing can be said of it in this pass.
				e.Kind = tree.Excluded
				r.skip(e.Path, why)
			} else if err == nil && !mayChangeUnseen(e.Stamp, r.listed[s].At) {
				summed[s][e.Path] = *e
			}
		}
	}
	if r.Quick {
		summed[there] = r.summed[there]
	}
	r.summed = summed
	return err
}

// markIgnored does so for the cluster's side of what has been deleted here.
func (r *round) markIgnored() {
	for row := range r.snapshots().Rows() {
		if row.Here == nil && row.There != nil && row.Base != nil {
			row.There.Ignored = r.ignorer.matches(*row.There)
		}
	}
}

func (r *round) noteUnreadable() {
	for _, listing := range r.listed {
		for _, e := range listing.Entries {
			if e.Kind == tree.Unreadable && !e.Ignored {
				r.skip(e.Path, &tree.Failure{Cause: tree.Denied})
			}
		}
	}
}
