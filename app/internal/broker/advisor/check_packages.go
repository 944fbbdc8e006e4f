package advisor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// maxPackageFindings keeps another cluster's whole requirements file from filling the screen.
const maxPackageFindings = 10

func (c *check) packagesIn(field string) []string {
	switch field {
	case "requirements":
		return notebook.RequirementLines(settings.Decode(c.file))
	case "requirements-text":
		return notebook.RequirementLines(c.request.RequirementsText)
	case "environment":
		return notebook.RequirementLines(c.request.FromFile.Requirements)
	}
	return c.request.Packages
}

// checkPackages takes the trials of the packages that were looked up, with the modules of tried.
func (c *check) checkPackages(ctx context.Context, tried notebook.Request, trials map[string]notebook.PackageTrial) {
	limit := len(c.problems) + maxPackageFindings
	for _, field := range []string{"package", "requirements", "requirements-text", "environment"} {
		items := c.packagesIn(field)
		allFound := len(items) > 0
		for i, item := range items {
			allFound = allFound && trials[item].Found
			if len(c.problems) == limit || trials[item].Missing && slices.Contains(items[:i], item) {
				continue
			}
			if p, remedies := c.explainPackage(ctx, tried, item, trials[item]); p != nil {
				if field != "package" {
					// A file is the user's to change.
					remedies = slices.DeleteFunc(remedies, func(r remedy) bool { return r.label != "download" })
				}
				c.add(p, field, remedies...)
			}
		}
		if allFound {
			c.checked = append(c.checked, field)
		}
	}
}

var (
	// condaVersion is how conda pins a version, which pip cannot read.
	condaVersion = regexp.MustCompile(`^= *(\d[\d.]*)$`)
	firstVersion = regexp.MustCompile(`\d+(\.\d+)*`)
)

func (c *check) explainPackage(ctx context.Context, tried notebook.Request, item string, trial notebook.PackageTrial) (*session.Problem, []remedy) {
	asked, _ := notebook.ParsePackage(item)
	use := func(name, versions string) remedy {
		other := notebook.NamedPackage{Name: name, Extras: asked.Extras, Versions: versions}.String()
		return remedy{label: "use", subject: other, edit: replacePackage(item, other)}
	}
	if m := condaVersion.FindStringSubmatch(asked.Versions); m != nil {
		return finding(session.InstallFailed, "package-one-equals", about(item), ""), []remedy{use(asked.Name, "=="+strings.TrimSuffix(m[1], ".")+".*")}
	}
	if !trial.Missing {
		return nil, nil
	}
	remove, version := remedy{"remove", item, replacePackage(item), true}, firstVersion.FindString(asked.Versions)
	var download []remedy
	if trial.IndexOff {
		download = []remedy{{label: "download", edit: func(r *notebook.Request) { r.Download = true }}}
	}
	args := about(item)
	if trial.BuiltIn {
		remove.lastResort = false
		return finding(session.PackageMissing, "package-built-in", args, ""), []remedy{remove}
	}
	if len(trial.Versions) > 0 {
		args["Name"] = notebook.NearestVersion(version, trial.Versions)
		return finding(session.PackageMissing, "package-version", args, ""), append([]remedy{use(asked.Name, "=="+args["Name"])}, download...)
	}
	if move, isModule := c.moveToModules(ctx, tried, item, asked.Name, version); isModule {
		return finding(session.PackageMissing, "package-is-module", about(asked.Name), ""), append([]remedy{move}, download...)
	}
	// A well-known name is more likely to be lacking than misspelled.
	wellKnown := notebook.CommonPackage(asked.Name) == notebook.NormalName(asked.Name)
	if args["Name"] = trial.Nearest; trial.Nearest != "" && !wellKnown {
		return finding(session.PackageMissing, "package-misspelled", args, ""), append([]remedy{use(trial.Nearest, asked.Versions)}, download...)
	}
	if wellKnown && !trial.IndexOff {
		return finding(session.PackageMissing, "package-lacking", args, ""), []remedy{remove}
	}
	return finding(session.PackageMissing, i18n.ID("package-unknown"+i18n.When(trial.IndexOff, "-here")), args, ""), append(download, remove)
}

func (c *check) moveToModules(ctx context.Context, tried notebook.Request, item, name, version string) (_ remedy, isModule bool) {
	list := c.listModules(ctx, notebook.ModuleNames(tried))
	names := moduleNamesIn(list.All)
	at := slices.IndexFunc(names, func(module string) bool { return notebook.NormalName(module) == notebook.NormalName(name) })
	if at < 0 {
		return remedy{}, false
	}
	module := names[at]
	if versions := notebook.ModuleVersions(module+"/"+version, list.All); versions != nil {
		module = versions[len(versions)-1]
	}
	ways := c.waysTo(ctx, module, list)
	if ways == nil {
		return remedy{}, false
	}
	return remedy{label: "to-modules", subject: name, edit: func(r *notebook.Request) {
		replacePackage(item)(r)
		// It takes the place of another version.
		modules := notebook.ModuleNames(*r)
		old := slices.IndexFunc(modules, func(other string) bool { return moduleNamesIn([]string{other})[0] == names[at] })
		if old < 0 {
			ways[0].inPlaceOf(module)(r)
		} else if module != names[at] {
			ways[0].inPlaceOf(modules[old])(r)
		}
	}}, true
}

func replacePackage(old string, others ...string) edit {
	return func(r *notebook.Request) { r.Packages = replaced(r.Packages, old, others...) }
}
