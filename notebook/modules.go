package notebook

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/internal/remote"
)

// moduleName is what may be tried. Lmod hands a name that it does not know to a shell of its own.
var moduleName = regexp.MustCompile(`^\w[\w.+@/:=,-]{0,200}$`)

// A ModuleFailure is a module that did not load on the login node.
type ModuleFailure struct {
	// Index is its place in ModuleNames.
	Index int
	// NotFound is set if that is for want of some module's file, and not, say, because it refuses to load on a login node.
	NotFound bool
	// Prerequisites are what it asked to be loaded first.
	Prerequisites []string
	Output        string
}

// These are the words of Lmod and of Environment Modules.
var (
	moduleNotFound      = regexp.MustCompile(`module\(s\) are unknown|exist\s+but\s+cannot\s+be\s+loaded\s+as\s+requested|Unable to locate a modulefile`)
	lmodPrerequisites   = regexp.MustCompile(`without\s+these\s+module\(s\)\s+loaded:\s+(.+)`)
	tclPrerequisite     = regexp.MustCompile(`must be loaded first: (\S+)|Tcl command execution failed: prereq\s+(\S+)`)
	lmodHierarchyLevels = regexp.MustCompile(`You\s+will\s+need\s+to\s+load\s+all\s+module\(s\)[^\n]*\n\s*\n((?: +\S.*\n)+)`)
)

func readModuleFailure(parts []remote.Part, names []string) *ModuleFailure {
	outputs, loaded := texts(parts, "module"), len(texts(parts, "loaded"))
	// Old Environment Modules report a failure only in their output.
	if i := slices.IndexFunc(outputs, func(output string) bool { return strings.Contains(output, ":ERROR:") }); i >= 0 {
		loaded = i
	}
	if loaded >= len(names) {
		return nil
	}
	failure := &ModuleFailure{Index: loaded}
	if loaded < len(outputs) {
		output := PlainText(outputs[loaded])
		failure.Output = lastLines(output, "")
		failure.NotFound = moduleNotFound.MatchString(strings.Join(strings.Fields(output), " "))
		if m := lmodPrerequisites.FindStringSubmatch(output); m != nil {
			failure.Prerequisites = onlyModuleNames(m[1])
		} else if m := tclPrerequisite.FindStringSubmatch(output); m != nil {
			failure.Prerequisites = onlyModuleNames(m[1] + m[2])
		}
	}
	return failure
}

// onlyModuleNames gives nil for a line that holds anything else.
func onlyModuleNames(line string) []string {
	names := splitList(line)
	if slices.ContainsFunc(names, func(name string) bool { return !moduleName.MatchString(name) }) {
		return nil
	}
	return names
}

// A ModuleList is a cluster's modules, as seen with some of them loaded.
type ModuleList struct {
	// Visible can be loaded now. All also has those that an Lmod hierarchy hides.
	Visible, All []string
	Loaded       []string
}

// ListModules asks in the background, after loading modules that TryRequest has loaded.
func (s Site) ListModules(ctx context.Context, after []string) (ModuleList, error) {
	script := remote.New(remote.Trial)
	script.Call("try_modules", after...)
	script.Call("list_modules")
	parts, err := s.inBackground().run(ctx, script)
	answer := byName(parts)
	return ModuleList{
		Visible: listedModules(answer["visible"]), All: listedModules(answer["visible"] + "\n" + answer["all"]),
		Loaded: strings.FieldsFunc(answer["active"], func(c rune) bool { return c == ':' }),
	}, err
}

// listedModules are sorted by name and version.
func listedModules(terse string) []string {
	all := []string{}
	for _, m := range moduleLine.FindAllStringSubmatch(terse, -1) {
		all = append(all, m[1])
	}
	slices.SortFunc(all, compareVersions)
	return slices.Compact(all)
}

// ModuleParents asks Lmod, in the background, what brings each of these listed modules into view.
// Any one of a module's lists will do, loaded in order.
func (s Site) ModuleParents(ctx context.Context, modules []string) (map[string][][]string, error) {
	script := remote.New(remote.Trial)
	for _, module := range modules {
		script.Call("spider", module)
	}
	parts, err := s.inBackground().run(ctx, script)
	parents := map[string][][]string{}
	for i, output := range texts(parts, "spider") {
		if m := lmodHierarchyLevels.FindStringSubmatch(output); m != nil {
			for line := range strings.Lines(m[1]) {
				if names := onlyModuleNames(line); names != nil {
					parents[modules[i]] = append(parents[modules[i]], names)
				}
			}
			slices.SortFunc(parents[modules[i]], func(a, b []string) int { return slices.CompareFunc(b, a, compareVersions) })
		}
	}
	return parents, err
}

// ModuleVersions returns those of the available modules that loading wanted could mean.
func ModuleVersions(wanted string, available []string) (meant []string) {
	for _, module := range available {
		// Lmod takes python/3.11 for python/3.11.5.
		if module == wanted || strings.HasPrefix(module, wanted+".") && strings.Contains(wanted, "/") || strings.HasPrefix(module, wanted+"/") {
			meant = append(meant, module)
		}
	}
	return meant
}
