package notebook

import (
	"strings"

	"nbferry/notebook/internal/remote"
)

// A fileMode is what print_mode tells of a file or a folder. Its mode is as ls shows it.
type fileMode struct{ mode, owner, group, path string }

func modesOf(parts []remote.Part, name string) (all []fileMode) {
	const modeLength = len("drwxr-xr-x")
	for _, text := range texts(parts, name) {
		if facts := strings.Split(strings.TrimSpace(text), "\n"); len(facts) == 4 && len(facts[0]) >= modeLength {
			all = append(all, fileMode{facts[0], oneLine(facts[1]), oneLine(facts[2]), oneLine(facts[3])})
		}
	}
	return all
}

// An audience is the accounts, other than the owner's, that a mode lets in.
type audience int

const (
	nobodyElse audience = iota
	groupMembers
	listedAccounts
	everyone
)

// hasMembers is false where the site gives each user a group of their own.
func (f fileMode) hasMembers() bool { return f.group != f.owner }

// audience tells who can pass through a folder or, with read, who can read a file or a folder.
func (f fileMode) audience(read bool) audience {
	allows := func(bits string) bool {
		return (!read || bits[0] == 'r') && (f.mode[0] != 'd' || strings.Contains("xst", bits[2:]))
	}
	// A member of the group is judged by its bits alone. With an access list, those are its mask.
	switch group, others := allows(f.mode[4:7]), allows(f.mode[7:10]); {
	case others && (group || !f.hasMembers()):
		return everyone
	case group && strings.HasSuffix(f.mode, "+"):
		return listedAccounts
	case group && f.hasMembers():
		return groupMembers
	}
	return nobodyElse
}
