package advisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

const (
	maxModuleFindings = 5
	// maxModuleOffers bounds the offers for one module, and the versions that Lmod is asked about.
	maxModuleOffers = 3
)

// A stray is a name among the modules that is like none of the cluster's. It may be a package's.
type stray struct {
	module string
	// asPackage is empty if it cannot be one.
	asPackage string
	output    string
}

func withStrays(packages []string, strays []stray) (all []string) {
	for _, s := range strays {
		if s.asPackage != "" {
			all = append(all, s.asPackage)
		}
	}
	return append(all, packages...)
}

// mendModules reports each module that fails, and returns r with the best fix for it. So a later module,
// or a package, is not blamed for what only follows from an earlier mistake.
func (c *check) mendModules(ctx context.Context, r notebook.Request, packages []string, withSiteModules func(notebook.Request) notebook.Request) (_ notebook.Request, strays []stray) {
	unexplained := notebook.ModuleNames(c.request)
	for range maxModuleFindings {
		failure, names := c.moduleFailure(ctx, r, withStrays(packages, strays)), notebook.ModuleNames(r)
		if failure == nil || !failure.NotFound && failure.Prerequisites == nil || !slices.Contains(unexplained, names[failure.Index]) {
			break
		}
		module, before := names[failure.Index], names[:failure.Index]
		unexplained = replaced(unexplained, module)
		list := c.listModules(ctx, before)
		// Some login nodes show no modules at all. One that is in view has failed for want of another, which only nodes may have.
		if failure.NotFound && (len(list.Visible) == 0 || notebook.ModuleVersions(module, list.Visible) != nil) {
			break
		}
		if p, remedies := c.explainModule(ctx, module, failure, list); remedies != nil {
			c.add(p, "module", remedies...)
			remedies[0].edit(&r)
		} else {
			strays = append(strays, stray{module, i18n.When(c.looksUpPackages, asPackage(module)), failure.Output})
			removeModule(module)(&r)
			r = withSiteModules(r)
		}
	}
	return r, strays
}

// explainModule gives no remedy for a stray.
func (c *check) explainModule(ctx context.Context, module string, failure *notebook.ModuleFailure, list notebook.ModuleList) (*session.Problem, []remedy) {
	hidden := func(ways []moduleWay) (*session.Problem, []remedy) {
		args := i18n.Args{"Subject": module, "Name": strings.Join(ways[0].parents, ", ")}
		return finding(session.ModuleFailed, "module-hidden", args, failure.Output), takeWays(module, ways)
	}
	if failure.Prerequisites != nil {
		return hidden([]moduleWay{{failure.Prerequisites, module}})
	}
	if ways := c.waysTo(ctx, module, list); ways != nil {
		return hidden(ways)
	}
	name, version := splitModule(module)
	meant := nearestSpelling(name, moduleNamesIn(list.All))
	// scipy is one letter from SCIP.
	if meant == "" || !strings.EqualFold(meant, name) && notebook.CommonPackage(name) != "" {
		return nil, nil
	}
	target := meant + i18n.When(version != "", "/"+version)
	if notebook.ModuleVersions(target, list.All) == nil {
		target = cmp.Or(notebook.NearestModule(target, list.Visible), notebook.NearestModule(target, list.All))
	}
	remedies := takeWays(module, c.waysTo(ctx, target, list))
	if meant == name {
		return session.ModuleGone.About(module, failure.Output), remedies
	}
	return finding(session.ModuleFailed, "module-misspelled", i18n.Args{"Subject": module, "Name": target}, failure.Output), remedies
}

// A moduleWay is a module, with those that must be loaded before it.
type moduleWay struct {
	parents []string
	module  string
}

// waysTo puts first the ways that change the least of what is loaded. Lmod also lists what a module holds, to which there is none.
func (c *check) waysTo(ctx context.Context, module string, list notebook.ModuleList) (ways []moduleWay) {
	if notebook.ModuleVersions(module, list.Visible) != nil {
		return []moduleWay{{module: module}}
	}
	versions := notebook.ModuleVersions(module, list.All)
	if versions == nil {
		return nil
	}
	slices.Reverse(versions)
	versions = versions[:min(len(versions), maxModuleOffers)]
	all := c.moduleParents(ctx, versions)
	for _, version := range versions {
		for _, parents := range all[version] {
			lacking := slices.DeleteFunc(slices.Clone(parents), func(parent string) bool { return slices.Contains(list.Loaded, parent) })
			if len(lacking) > 0 && !slices.ContainsFunc(ways, func(w moduleWay) bool { return slices.Equal(w.parents, lacking) }) {
				ways = append(ways, moduleWay{lacking, module})
			}
		}
	}
	loaded := moduleNamesIn(list.Loaded)
	swaps := func(w moduleWay) int {
		return len(slices.DeleteFunc(moduleNamesIn(w.parents), func(name string) bool { return !slices.Contains(loaded, name) }))
	}
	slices.SortStableFunc(ways, func(a, b moduleWay) int { return cmp.Or(swaps(a)-swaps(b), len(a.parents)-len(b.parents)) })
	return ways[:min(len(ways), maxModuleOffers)]
}

func takeWays(old string, ways []moduleWay) (remedies []remedy) {
	for _, way := range ways {
		r := remedy{label: "use", subject: strings.Join(append(slices.Clone(way.parents), way.module), ", "), edit: way.inPlaceOf(old)}
		if way.module == old {
			r.label, r.subject = "load-first", strings.Join(way.parents, ", ")
		}
		remedies = append(remedies, r)
	}
	return remedies
}

// inPlaceOf also puts each parent where the request has another version of it, and moves up one that comes too late.
func (w moduleWay) inPlaceOf(old string) edit {
	return func(r *notebook.Request) {
		names := notebook.ModuleNames(*r)
		for _, parent := range w.parents {
			parentName, _ := splitModule(parent)
			for i, module := range names {
				if name, _ := splitModule(module); name == parentName {
					names[i] = parent
				}
			}
		}
		r.Modules = replaced(appended(names, old), old, append(slices.Clone(w.parents), w.module)...)
	}
}

func removeModule(old string) edit {
	return func(r *notebook.Request) { r.Modules = replaced(notebook.ModuleNames(*r), old) }
}

func (c *check) explainStray(s stray, trial notebook.PackageTrial) {
	name, _ := splitModule(s.module)
	common := notebook.CommonPackage(name)
	if !trial.Found && common == "" {
		c.add(finding(session.ModuleFailed, "module-unknown", about(s.module), s.output), "module", remedy{"remove", s.module, removeModule(s.module), true})
		return
	}
	item := asPackage(s.module)
	if len(trial.Versions) > 0 || item == "" {
		item = common
	}
	c.add(finding(session.ModuleFailed, "module-is-package", about(s.module), ""), "module", remedy{label: "to-packages", subject: s.module, edit: func(r *notebook.Request) {
		removeModule(s.module)(r)
		r.Packages, r.Download = appended(r.Packages, item), r.Download || trial.Missing && trial.IndexOff && trial.Versions == nil
	}})
}

// asPackage spells a module as a requirement, or gives "".
func asPackage(module string) string {
	name, version := splitModule(module)
	item := cmp.Or(notebook.CommonPackage(name), name)
	if version != "" && strings.Trim(version, "0123456789.") == "" {
		item += "==" + version + ".*"
	}
	_, valid := notebook.ParsePackage(item)
	return i18n.When(valid, item)
}

// splitModule takes what follows the last slash for the version.
func splitModule(module string) (name, version string) {
	if at := strings.LastIndexByte(module, '/'); at >= 0 {
		return module[:at], module[at+1:]
	}
	return module, ""
}

func moduleNamesIn(modules []string) (names []string) {
	for _, module := range modules {
		name, _ := splitModule(module)
		names = append(names, name)
	}
	return slices.Compact(names)
}
