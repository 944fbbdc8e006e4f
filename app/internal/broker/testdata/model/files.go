package model

import (
	"context"
	"path"
	"strings"

	"nbferry/app/internal/files/local"
	"nbferry/notebook/tree"
)

// Tree implements cluster.Host. The cluster's files are real ones, in the folder that Rules.FilesHome names.
func (c *conn) Tree() tree.Tree { return files{c} }

type files struct{ *conn }

func (f files) Resolve(ctx context.Context, paths []string) ([]tree.Resolved, error) {
	return ask(ctx, f.conn, ListFiles, func() ([]tree.Resolved, error) {
		var whole []string
		for _, typed := range paths {
			if !path.IsAbs(typed) {
				typed = path.Join(f.rules.FilesHome, strings.TrimPrefix(typed, "~"))
			}
			whole = append(whole, typed)
		}
		return local.Tree{}.Resolve(ctx, whole)
	})
}

func (f files) Scan(ctx context.Context, r tree.ScanRequest) (tree.Listing, error) {
	return ask(ctx, f.conn, ScanFiles, func() (tree.Listing, error) { return local.Tree{}.Scan(ctx, r) })
}

func (f files) Do(ctx context.Context, ops []tree.Op) ([]tree.Result, error) {
	return ask(ctx, f.conn, CopyFiles, func() ([]tree.Result, error) {
		results := make([]tree.Result, len(ops))
		for i, op := range ops {
			if f.rules.NoRoomFor != "" && path.Base(op.Path) == f.rules.NoRoomFor && (op.Verb == tree.Put || op.Verb == tree.Write) {
				results[i].Failure = &tree.Failure{Cause: tree.Full}
				continue
			}
			done, err := local.Tree{}.Do(ctx, ops[i:i+1])
			if err != nil {
				return nil, err
			}
			results[i] = done[0]
		}
		return results, nil
	})
}

func (s site) MarkProject(ctx context.Context, id string, sent bool) error {
	return do(ctx, s.conn, MarkProject, func() error {
		s.folderOf(id).projectSent = sent
		return nil
	})
}

// ProjectSent reports whether a session's jobs have been told that their files are there.
func (c *Cluster) ProjectSent(id string) bool {
	defer c.lock()()
	return c.folders[id] != nil && c.folders[id].projectSent
}
