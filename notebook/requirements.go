package notebook

import (
	"regexp"
	"slices"
	"strings"
)

var requirementsComment = regexp.MustCompile(`(^|\s)#.*`)

func requirementLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(requirementsComment.ReplaceAllString(line, "")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// The job's sources.py tells the same apart.
var (
	pathOrLink  = regexp.MustCompile(`^(?:(?:-e|--editable)[\s=]*\w+\+\w+://|[.~]|[^-\s;][^;]*/)`)
	neverChange = regexp.MustCompile(`git\+\S+@[0-9a-f]{40}\b|https?://\S*(?:-\d[^/\s]*\.(?:whl|zip|tar\.\w+)\b|[#&]sha\d+=)`)
)

// canChange reports whether a requirement names a path, a branch or a link, whose content may be another next time.
func canChange(item string) bool {
	return pathOrLink.MatchString(item) && !neverChange.MatchString(item)
}

// conda builds each package in a folder such as NAME_1700000000000/work, which pip freeze then gives as its source.
// conda's own export writes NAME=VERSION=BUILD, which pip cannot read.
var frozenByConda = regexp.MustCompile(`^[\w.-]+\s*@\s*file://\S*(?:_\d{10,}/work\b|/conda-bld/|/feedstock_root/|/croot[/-])|^[\w.-]+=[\w.!+]+=\w+$`)

// FrozenByConda returns the first requirement that only conda could install, or "".
func FrozenByConda(texts ...string) string {
	lines := requirementLines(strings.Join(texts, "\n"))
	if i := slices.IndexFunc(lines, frozenByConda.MatchString); i >= 0 {
		return oneLine(lines[i])
	}
	return ""
}
