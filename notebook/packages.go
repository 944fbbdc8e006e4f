package notebook

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A NamedPackage is a requirement that names a package and no source or marker, so that it can be looked up.
type NamedPackage struct{ Name, Extras, Versions string }

var namedPackage = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]{0,98}[A-Za-z0-9])?) *(\[[\w ,.-]{0,100}\])? *([<>=!~][\w .*+!<>=~,-]{1,100})?$`)

// archiveName is what pip takes for a file, even with no folder.
var archiveName = regexp.MustCompile(`(?i)\.(whl|zip|tgz|tbz|txz|tlz|tar(\.\w+)?)$`)

// ParsePackage reports false for any other requirement.
func ParsePackage(item string) (NamedPackage, bool) {
	m := namedPackage.FindStringSubmatch(strings.TrimSpace(item))
	if m == nil || archiveName.MatchString(m[1]) || archiveName.MatchString(m[3]) {
		return NamedPackage{}, false
	}
	return NamedPackage{m[1], m[2], m[3]}, true
}

func (p NamedPackage) String() string { return p.Name + p.Extras + p.Versions }

var nameSeparators = regexp.MustCompile(`[-_.]+`)

// NormalName is the spelling by which pip compares the names of packages.
func NormalName(name string) string {
	return strings.ToLower(nameSeparators.ReplaceAllString(name, "-"))
}

// PackagesToLookUp returns those of a request's requirements that pip can only take from where it is set to look.
// They are MaxPackageTrials at most. It reports false if an option among them may change where that is.
func PackagesToLookUp(items []string) (named []string, sure bool) {
	var others strings.Builder
	for _, item := range items {
		if _, ok := ParsePackage(item); ok {
			named = append(named, item)
		} else if strings.HasPrefix(item, "-") && !strings.HasPrefix(item, "-e") && !strings.HasPrefix(item, "--editable") {
			return nil, false
		} else {
			others.WriteString(" " + NormalName(item))
		}
	}
	// A path or a link may be the source of a package that is also named.
	return slices.DeleteFunc(named[:min(len(named), MaxPackageTrials)], func(item string) bool {
		p, _ := ParsePackage(item)
		return strings.Contains(others.String(), NormalName(p.Name))
	}), true
}

//go:embed common_packages.txt
var commonPackagesText string

// commonPackages also returns the package that each other name stands for.
var commonPackages = sync.OnceValues(func() (names []string, importedAs map[string]string) {
	importedAs = map[string]string{}
	for _, line := range RequirementLines(commonPackagesText) {
		words := strings.Fields(line)
		names = append(names, words[0])
		for _, other := range words[1:] {
			importedAs[other] = words[0]
		}
	}
	return names, importedAs
})

// CommonPackage returns the well-known Python package that goes by a name, or "".
func CommonPackage(name string) string {
	names, importedAs := commonPackages()
	if slices.Contains(names, NormalName(name)) {
		return NormalName(name)
	}
	return importedAs[NormalName(name)]
}

// A PackageTrial is what pip's sources say of one requirement. With neither Found nor Missing, they left a doubt.
type PackageTrial struct {
	Found   bool `json:"found"`
	Missing bool `json:"missing"`
	// Versions are those that there are of a missing one, oldest first.
	Versions []string `json:"versions"`
	// Nearest is a package that can be had and is spelled much the same. BuiltIn means that it is part of Python.
	Nearest string `json:"nearest"`
	BuiltIn bool   `json:"built_in"`
	// IndexOff means that a download would look in more places.
	IndexOff bool `json:"index_off"`
}

// packageQuestion is what find_packages.py reads.
func (s Site) packageQuestion(r Request, packages []string) string {
	common, importedAs := commonPackages()
	question, _ := json.Marshal(struct { // These types cannot fail.
		Packages       []string          `json:"packages"`
		NoIndex        bool              `json:"no_index"`
		Download       bool              `json:"download"`
		OwnEnvironment bool              `json:"own_environment"`
		Common         []string          `json:"common"`
		ImportedAs     map[string]string `json:"imported_as"`
	}{packages, s.Wheelhouse, r.Download, r.Venv+r.Conda != "", common, importedAs})
	return string(question)
}

var releaseVersion = regexp.MustCompile(`^\d{1,9}(\.\d{1,9}){0,5}(\.post\d{1,9})?$`)

func readPackageTrials(text string) map[string]PackageTrial {
	all := map[string]PackageTrial{}
	for line := range strings.Lines(text) {
		_ = json.Unmarshal([]byte(line), &all) // A site's Python may print lines of its own.
	}
	for item, trial := range all {
		for i, version := range trial.Versions {
			// A site's own build, such as 2.1+site, is asked for as 2.1.
			trial.Versions[i], _, _ = strings.Cut(version, "+")
		}
		trial.Versions = slices.DeleteFunc(trial.Versions, func(version string) bool { return !releaseVersion.MatchString(version) })
		slices.SortFunc(trial.Versions, compareVersions)
		trial.Versions = slices.Compact(trial.Versions)
		if nearest, _ := ParsePackage(trial.Nearest); nearest.Name != trial.Nearest {
			trial.Nearest = ""
		}
		all[item] = trial
	}
	return all
}
