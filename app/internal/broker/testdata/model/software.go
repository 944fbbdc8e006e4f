package model

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nbferry/notebook"
)

func (c *Cluster) visibleModules(loaded []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.rules.Modules)), func(module string) bool {
		return slices.ContainsFunc(c.rules.Modules[module], func(parent string) bool { return !slices.Contains(loaded, parent) })
	})
}

// load stops at the first module that is not in view.
func (c *Cluster) load(names []string) (loaded []string) {
	for _, name := range names {
		versions := notebook.ModuleVersions(name, c.visibleModules(loaded))
		if versions == nil {
			break
		}
		loaded = append(loaded, versions[len(versions)-1])
	}
	return loaded
}

func (s site) TryRequest(ctx context.Context, r notebook.Request, packages []string) (notebook.Trial, error) {
	return ask(ctx, s.conn, Try, func() (notebook.Trial, error) {
		trial := notebook.Trial{Folder: s.rules.Folders[r.Dir], Environment: s.rules.Folders[r.Venv+r.Conda]}
		names := notebook.ModuleNames(r)
		if loaded := s.load(names); len(loaded) < len(names) {
			trial.Module = &notebook.ModuleFailure{Index: len(loaded), NotFound: true}
			return trial, nil
		}
		trial.Loaded, trial.Packages = true, map[string]notebook.PackageTrial{}
		trial.LacksConda, trial.Python = r.FromFile.Conda != "" && !slices.Contains(names, "miniforge3"), "3.9"
		app := r.Needs().Checked
		trial.LacksApp = app != "" && !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), app) })
		for _, item := range packages {
			s.counts[Package]++
			trial.Packages[item] = s.rules.Packages[item]
		}
		return trial, nil
	})
}

func (s site) ListModules(ctx context.Context, after []string) (notebook.ModuleList, error) {
	return ask(ctx, s.conn, Modules, func() (notebook.ModuleList, error) {
		loaded := s.load(after)
		return notebook.ModuleList{Visible: s.visibleModules(loaded), All: slices.Sorted(maps.Keys(s.rules.Modules)), Loaded: loaded}, nil
	})
}

func (s site) ModuleParents(ctx context.Context, modules []string) (map[string][][]string, error) {
	return ask(ctx, s.conn, Modules, func() (map[string][][]string, error) {
		parents := map[string][][]string{}
		for _, module := range modules {
			parents[module] = [][]string{s.rules.Modules[module]}
		}
		return parents, nil
	})
}
