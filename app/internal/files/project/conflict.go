package project

import (
	"path"
	"slices"
	"strconv"
	"time"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/tree"
)

func (r *round) conflictName(file string) string {
	tag := r.ConflictTag + " " + time.Now().Format("2006-01-02 1504")
	for name, n := files.Tagged(file, tag), 2; ; name, n = files.Tagged(file, tag+"-"+strconv.Itoa(n)), n+1 {
		if tree.Find(r.listed[here].Entries, name) == nil && tree.Find(r.listed[there].Entries, name) == nil {
			return name
		}
	}
}

// clearTheWay renames on the cluster, into the trash or aside. It reports whether that has made room for something of this computer's.
func (r *round) clearTheWay(steps []reconcile.Step) (cleared bool, _ error) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s reconcile.Step) bool { return s.Action != reconcile.Trash && s.Action != reconcile.SetAside })
	bin := path.Join(Trash, time.Now().Format("2006-01-02 150405.000"))
	for batch := range slices.Chunk(steps, 1000) {
		var ops []tree.Op
		for _, step := range batch {
			op := tree.Op{Verb: tree.Rename, Root: r.root, Entry: tree.Entry{Path: step.Path(), Target: path.Join(bin, step.Path())}, Over: *step.There}
			if op.Over.Sum = (tree.Sum{}); step.Action == reconcile.SetAside {
				op.Target = r.conflictName(op.Path)
			}
			ops = append(ops, op)
		}
		// This keeps the trash out of Git. It fails where there is one already, or no trash.
		ignoreAll := tree.Entry{Path: Trash + "/.gitignore", Kind: tree.File, Stamp: tree.Stamp{Mode: 0o666, ModifiedAt: time.Now().UnixNano()}}
		results, err := r.cluster.Do(r.ctx, append(ops, tree.Op{Verb: tree.Put, Root: r.root, Entry: ignoreAll, Data: []byte("*\n")}))
		if err != nil {
			return false, err
		}
		for i, step := range batch {
			switch {
			case results[i].Failure != nil:
				r.skip(step.Path(), results[i].Failure)
				continue
			case step.Action == reconcile.Trash:
				r.report.Trashed = append(r.report.Trashed, step.Path())
			default:
				r.report.Conflicts = append(r.report.Conflicts, Conflict{step.Path(), ops[i].Target})
			}
			r.changes, cleared = append(r.changes, forgetting(recordsFrom(r.base, step.Path()))...), cleared || step.Here != nil
		}
	}
	return cleared, nil
}

// besideOf keeps to one copy for as long as the user leaves that as it came, since a job may write its file again and again.
func (r *round) besideOf(step reconcile.Step) (name string, over *tree.Entry) {
	if b := step.Base; b != nil && b.Beside != "" && b.Kind == tree.File {
		if last := tree.Find(r.listed[here].Entries, b.Beside); last != nil && last.Kind == tree.File && last.Size == b.Size {
			over = new(*last)
			over.Sum = b.Sum
			return b.Beside, over
		}
	}
	return r.conflictName(step.Path()), nil
}

// isEdited reads a file on this computer, to tell whether it no longer has the entry's Sum.
func (r *round) isEdited(e *tree.Entry) bool {
	now := *e
	now.Sum = tree.Sum{}
	_, _ = move.FillSums(r.ctx, r.tree(here), r.Folder, []*tree.Entry{&now}) // One that cannot be read is not replaced either.
	return now.Sum != e.Sum
}
