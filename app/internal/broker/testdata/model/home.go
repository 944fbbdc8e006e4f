package model

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nbferry/notebook"
	"nbferry/notebook/apps"
)

// This file has all that is in the user's home, but for the sessions' folders.

func (s site) ReadFile(ctx context.Context, name, dir string) ([]byte, error) {
	return ask(ctx, s.conn, other, func() ([]byte, error) {
		if strings.Contains(name+dir, "$") {
			return nil, notebook.ErrJobOnly
		}
		if text, found := s.rules.Files[path.Join(dir, strings.TrimPrefix(name, notebook.OnCluster))]; found {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
}

// FindServer needs the cluster only for a token that is hidden, which the model's Jupyter never is.
func (site) FindServer(ctx context.Context, pasted string) (apps.Server, string, error) {
	return notebook.Site{}.FindServer(ctx, pasted)
}

func (s site) Software(ctx context.Context) (notebook.Software, error) {
	return ask(ctx, s.conn, other, func() (notebook.Software, error) {
		return notebook.Software{Modules: s.visibleModules(nil)}, nil
	})
}

func (s site) Download(ctx context.Context, _ string, _ notebook.Request, _ []byte) error {
	return do(ctx, s.conn, Download, func() error { return nil })
}

// Environments has all in use while a job is known to be live.
func (s site) Environments(ctx context.Context, jobs notebook.KnownJobs) ([]notebook.Environment, error) {
	return ask(ctx, s.conn, other, func() ([]notebook.Environment, error) {
		all := slices.Clone(s.rules.Environments)
		for i := range all {
			all[i].InUse = len(jobs.Live) > 0
		}
		return all, nil
	})
}

func (s site) RebuildEnvironment(ctx context.Context, _ notebook.KnownJobs, id string) error {
	return do(ctx, s.conn, other, func() error {
		s.rules.Environments[s.environment(id)].Whole = false
		return nil
	})
}

// RemoveEnvironment moves what the user has edited.
func (s site) RemoveEnvironment(ctx context.Context, _ notebook.KnownJobs, id string) error {
	return do(ctx, s.conn, other, func() error {
		i := s.environment(id)
		if s.rules.Environments[i].Edited != nil {
			s.rules.Moved = append(s.rules.Moved, "~/nbferry-files/"+id)
		}
		s.rules.Environments = slices.Delete(s.rules.Environments, i, i+1)
		return nil
	})
}

// Sharing has the teacher's folder under /project, and built wherever a shared environment is listed there.
func (s site) Sharing(ctx context.Context, r notebook.Request, name string) (notebook.Sharing, error) {
	return ask(ctx, s.conn, other, func() (notebook.Sharing, error) {
		folder := path.Join("/project", path.Base(cmp.Or(r.SharedEnv, name)))
		built := slices.ContainsFunc(s.rules.Environments, func(e notebook.Environment) bool { return e.Folder == folder })
		return notebook.Sharing{Folder: folder, Owner: "teacher", Built: built}, nil
	})
}

func (s site) environment(id string) int {
	return slices.IndexFunc(s.rules.Environments, func(e notebook.Environment) bool { return e.ID == id })
}

func (s site) MovedFiles(ctx context.Context) ([]string, error) {
	return ask(ctx, s.conn, other, func() ([]string, error) { return s.rules.Moved, nil })
}

// Space has a line for each session's folder.
func (s site) Space(ctx context.Context) ([]notebook.Space, error) {
	return ask(ctx, s.conn, other, func() (all []notebook.Space, _ error) {
		for id, f := range s.folders {
			kind := notebook.SpaceEnded
			if f.closedAt.IsZero() {
				kind = notebook.SpaceLive
			}
			all = append(all, notebook.Space{Kind: kind, Folder: id})
		}
		return all, nil
	})
}

func (s site) ClearEnded(ctx context.Context) error {
	return do(ctx, s.conn, other, func() error {
		s.prune(0)
		return nil
	})
}

// ClearPipCache has nothing to remove, as the model's jobs install nothing.
func (s site) ClearPipCache(ctx context.Context) error {
	return do(ctx, s.conn, other, func() error { return nil })
}
