package notebook

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"nbferry/notebook/internal/remote"
)

// A PathQuery names a path as a Request does. A relative one starts in the folder From, or else at home.
type PathQuery struct {
	Path, From string
	// CondaName says that Path is the name of a conda environment.
	CondaName bool
}

// Readers is what the login node tells of the user's paths, for handing them to other accounts.
type Readers struct {
	Home  string
	Paths map[PathQuery]PathReaders
}

// PathReaders says who can read one path.
type PathReaders struct {
	// Full means the same to every account. It is empty for a variable or a name that the login node does not know.
	Full   string
	Exists bool
	Owner  string
	// Closed are the folders on the way that others cannot pass through, from the top down.
	Closed []string
	// Private is the path itself or a file in it, if others cannot read that.
	Private string
	// Groups are those that a reader must be in, and Listed are the places where an access list decides.
	Groups, Listed []string
}

// Readers looks at the paths and changes nothing.
func (s Site) Readers(ctx context.Context, queries []PathQuery) (Readers, error) {
	script := remote.New(remote.Readers)
	script.Call("print_home")
	for _, q := range queries {
		script.Call("readers", q.Path, q.From, flag(q.CondaName))
	}
	parts, err := s.inBackground().run(ctx, script)
	if err != nil {
		return Readers{}, err
	}
	found := Readers{Home: cleanPath(byName(parts)["home"]), Paths: map[PathQuery]PathReaders{}}
	answers := groups(parts, "path")
	for i, answer := range answers[:min(len(answers), len(queries))] {
		found.Paths[queries[i]] = readReaders(answer)
	}
	return found, nil
}

func readReaders(parts []remote.Part) PathReaders {
	r, read := PathReaders{Full: cleanPath(byName(parts)["full"])}, modesOf(parts, "read")
	if r.Exists = len(read) > 0; r.Exists {
		r.Owner = read[0].owner
	}
	for i, file := range slices.Concat(read, modesOf(parts, "step")) {
		isRead := i < len(read)
		switch audience, name := file.audience(isRead), path.Clean(file.path); {
		case audience == nobodyElse && isRead:
			r.Private = cmp.Or(r.Private, name)
		case audience == nobodyElse:
			r.Closed = append(r.Closed, name)
		case audience == groupMembers:
			r.Groups = append(r.Groups, file.group)
		case audience == listedAccounts:
			r.Listed = append(r.Listed, name)
		}
	}
	for _, list := range []*[]string{&r.Closed, &r.Groups, &r.Listed} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return r
}

// cleanPath is empty for a path that no request could hold.
func cleanPath(text string) string {
	return when(text != "" && !strings.ContainsFunc(text, unicode.IsControl), path.Clean(text))
}
