package settings

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nbferry/notebook/wording"
)

const maxNameLength = 80

// CheckName reports why name cannot name a cluster or a profile.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return wording.Errorf("the name is empty")
	case utf8.RuneCountInString(name) > maxNameLength:
		return wording.Errorf("the name %.20q… is longer than %d characters", name, maxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		return wording.Errorf("the name %q holds a line break or control character", name)
	case name != strings.TrimSpace(name):
		return wording.Errorf("the name %q begins or ends with a space", name)
	case name[0] == '-':
		return wording.Errorf("the name %q begins with a dash, so it would be read as an option", name)
	}
	return nil
}

// FreeName numbers a name that is taken.
func FreeName(name string, taken []string) string {
	free := name
	for n := 2; slices.ContainsFunc(taken, func(t string) bool { return sameName(t, free) }); n++ {
		free = fmt.Sprintf("%.*s %d", maxNameLength-5, name, n)
	}
	return free
}

func sameName(a, b string) bool { return foldName(a) == foldName(b) }

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
