package advisor

import (
	"context"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// withoutApp is the request of a batch job as it is checked, as that starts no app.
func withoutApp(r notebook.Request, isBatch bool) notebook.Request {
	if isBatch {
		r.Interface = ""
	}
	return r
}

// withAppPackage adds the package that a job would have to install for its app, if that is worth looking up.
func (c *check) withAppPackage(packages []string) []string {
	if name := c.request.Needs().Checked; c.looksUpPackages && name != "" && c.request.Needs().Program == "" {
		return appended(packages, name)
	}
	return packages
}

// checkApp takes the trial of tried. A request that may get its app from its own lines, file or container has none there.
func (c *check) checkApp(ctx context.Context, tried notebook.Request, trial notebook.Trial) {
	needs := tried.Needs()
	name, isProgram := needs.Checked, needs.Program != ""
	// A package that the user has named is blamed as such.
	if !trial.LacksApp || !isProgram && (!trial.Packages[name].Missing || slices.Contains(c.request.Packages, name)) {
		return
	}
	list := c.listModules(ctx, notebook.ModuleNames(tried))
	bare := func(text string) string { return strings.ReplaceAll(notebook.NormalName(text), "-", "") }
	for _, module := range moduleNamesIn(list.All) {
		if bare(module) != bare(name) {
			continue
		}
		// One that is loaded may add to PATH only on a compute node.
		if slices.Contains(moduleNamesIn(list.Loaded), module) {
			return
		}
		if ways := c.waysTo(ctx, module, list); ways != nil {
			add := remedy{label: "add-module", subject: strings.Join(append(slices.Clone(ways[0].parents), module), ", "), edit: ways[0].inPlaceOf(module)}
			c.add(finding(session.AppMissing, "app-in-module", i18n.Args{"Subject": name, "Name": module}, ""), "module", add)
			return
		}
	}
	switch {
	case isProgram:
		c.add(finding(session.AppMissing, "app-missing", about(name), ""), "interface")
	case trial.Packages[name].IndexOff:
		c.add(finding(session.AppMissing, "app-unavailable", about(name), ""), "interface", remedy{label: "download", edit: func(r *notebook.Request) { r.Download = true }})
	default:
		c.add(finding(session.AppMissing, "app-unavailable", about(name), ""), "interface")
	}
}
