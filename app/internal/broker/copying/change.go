package copying

import (
	"context"
	"path"
	"strings"
	"unicode"

	"nbferry/app/internal/session"
	"nbferry/notebook/tree"
)

const longestName = 255

// Change makes a folder, renames or deletes on the cluster.
func Change(ctx context.Context, on tree.Tree, change session.FileChange) error {
	whole, name := path.Clean(string(change.Path)), strings.TrimSpace(change.Name)
	if change.Kind != session.DeleteFile && (name == "" || name == "." || name == ".." || len(name) > longestName ||
		strings.ContainsFunc(name, func(c rune) bool { return c == '/' || unicode.IsControl(c) })) {
		return session.FileNameBad.About(shown(name), "")
	}
	op := tree.Op{Verb: tree.Delete, Root: path.Dir(whole), Entry: tree.Entry{Path: path.Base(whole), Target: name}}
	switch change.Kind {
	case session.MakeFolder:
		op = tree.Op{Verb: tree.Put, Root: whole, Entry: tree.Entry{Path: name, Kind: tree.Folder, Stamp: tree.Stamp{Mode: 0o777}}}
	case session.RenameFile:
		op.Verb = tree.Rename
	case session.DeleteFile:
	default:
		return session.FileChangeRefused.About(shown(whole), "")
	}
	if !path.IsAbs(whole) || strings.ContainsRune(whole, 0) {
		return session.FileChangeRefused.About(shown(whole), "")
	}
	found, err := on.Resolve(ctx, []string{op.Root, "~", path.Join(op.Root, name)})
	switch {
	case err != nil:
		return Explain(err)
	case change.Kind == session.MakeFolder && found[2].Kind != tree.Absent:
		return session.FileNameTaken.About(name, "")
	case change.Kind != session.MakeFolder && tree.Holds(path.Join(found[0].Real, op.Path), found[1].Real):
		// The home folder has the sessions, and the keys that sign in.
		return session.FileChangeRefused.About(shown(whole), "")
	}
	results, err := on.Do(ctx, []tree.Op{op})
	if err != nil {
		return Explain(err)
	}
	switch failure := results[0].Failure; {
	case failure == nil:
		return nil
	case failure.Has(tree.Full):
		return session.CopyClusterFull.About(name, failure.Detail)
	case change.Kind != session.DeleteFile && (failure.Has(tree.InTheWay) || failure.Has(tree.Changed)):
		return session.FileNameTaken.About(name, "")
	default:
		return session.FileChangeRefused.About(shown(whole), failure.Detail)
	}
}
