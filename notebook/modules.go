package notebook

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// NearestModule returns the module to take for one that is not among those available: the next
// version up, or else the newest. It is empty if the module is there, or no version of it is.
func NearestModule(wanted string, available []string) string {
	name := func(module string) string {
		return strings.ToLower(module[:max(0, strings.LastIndexByte(module, '/'))])
	}
	var versions []string
	for _, module := range available {
		// Lmod takes python/3.11 for python/3.11.5.
		if module == wanted || strings.HasPrefix(module, wanted+".") || strings.HasPrefix(module, wanted+"/") {
			return ""
		}
		if name(module) == cmp.Or(name(wanted), strings.ToLower(wanted)) {
			versions = append(versions, module)
		}
	}
	if versions == nil {
		return ""
	}
	slices.SortFunc(versions, compareVersions)
	next := slices.IndexFunc(versions, func(module string) bool {
		return compareVersions(strings.ToLower(module), strings.ToLower(wanted)) >= 0
	})
	if next < 0 || name(wanted) == "" {
		next = len(versions) - 1
	}
	return versions[next]
}

var versionPart = regexp.MustCompile(`\d+|\D+`)

// compareVersions puts python/3.9 before python/3.10.
func compareVersions(a, b string) int {
	return cmp.Or(slices.CompareFunc(versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1), func(a, b string) int {
		if a[0] <= '9' && a[0] >= '0' && b[0] <= '9' && b[0] >= '0' {
			return cmp.Or(len(a)-len(b), strings.Compare(a, b))
		}
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	}), strings.Compare(a, b))
}
