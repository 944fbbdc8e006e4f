package notebook

import (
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
		all := func(name string) (set []string) {
			for _, text := range texts(answer, name) {
				set = append(set, cleanPath(text))
			}
			slices.Sort(set)
			return slices.Compact(set)
		}
		one := byName(answer)
		readers := PathReaders{Full: cleanPath(one["full"]), Exists: one["exists"] != "", Closed: all("closed"), Groups: all("group"), Listed: all("listed")}
		if private := all("private"); len(private) > 0 {
			readers.Private = private[0]
		}
		found.Paths[queries[i]] = readers
	}
	return found, nil
}

// cleanPath is empty for a path that no request could hold.
func cleanPath(text string) string {
	return when(text != "" && !strings.ContainsFunc(text, unicode.IsControl), path.Clean(text))
}
