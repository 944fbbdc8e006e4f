package envfile

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/wording"
)

// A lock is a uv.lock. It holds the packages of every platform, Python, extra and group.
type lock struct {
	Version  int      `json:"version"`
	Python   string   `json:"requires-python"`
	Packages []locked `json:"package"`
	// Manifest has the groups of a project that has no name.
	Manifest struct {
		Groups map[string][]edge `json:"dependency-groups"`
	} `json:"manifest"`
}

type locked struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Source       lockedSource      `json:"source"`
	Markers      []string          `json:"resolution-markers"`
	Dependencies []edge            `json:"dependencies"`
	Extras       map[string][]edge `json:"optional-dependencies"`
	Groups       map[string][]edge `json:"dev-dependencies"`
	// Metadata is what the project asked for when it was locked.
	Metadata struct {
		Requires []edge            `json:"requires-dist"`
		Groups   map[string][]edge `json:"requires-dev"`
	} `json:"metadata"`
}

type lockedSource struct {
	Registry     string `json:"registry"`
	Git          string `json:"git"`
	URL          string `json:"url"`
	Subdirectory string `json:"subdirectory"`
	Path         string `json:"path"`
	Directory    string `json:"directory"`
	Editable     string `json:"editable"`
	Virtual      string `json:"virtual"`
}

// An edge leads to a package. It has a version and a source only where several have that name.
type edge struct {
	Name      string       `json:"name"`
	Version   string       `json:"version"`
	Source    lockedSource `json:"source"`
	Extras    []string     `json:"extra"`
	Marker    string       `json:"marker"`
	Specifier string       `json:"specifier"`
}

func (p *locked) isRoot() bool { return cmp.Or(p.Source.Editable, p.Source.Virtual) == "." }

// readLock pins what `uv sync` would install. The hashes are left out, as a site may build its own wheels.
func (r *reader) readLock() error {
	l, err := readTOML[lock](r, r.name, MaxLockSize)
	switch {
	case err != nil:
		return err
	case l.Version == 0:
		return errOtherKind
	case l.Version != 1:
		return wording.Errorf("it was written by a newer uv than nbferry knows; use the pyproject.toml")
	}
	beside := r.beside("pyproject.toml")
	p, err := readTOML[project](r, beside, settings.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return inFile(beside, err)
	}
	root := l.root()
	wanted, err := p.requirements()
	if err != nil {
		return inFile(beside, err)
	}
	// As uv does, it heeds what has been written into the project since the lock was made.
	changed := slices.DeleteFunc(wanted, root.asked)
	edges := slices.Clone(root.Dependencies)
	for _, group := range p.groups() {
		edges = append(edges, root.Groups[group]...)
	}
	needs := l.follow(edges)
	for i := range l.Packages {
		pinned := &l.Packages[i]
		isChanged := slices.ContainsFunc(changed, func(q requirement) bool { return notebook.NormalName(q.name) == pinned.Name })
		if ways := needs[need{pinned, ""}]; ways != nil && !isChanged && !pinned.isRoot() {
			err = cmp.Or(err, r.addLocked(pinned, ways.marker()))
		}
	}
	for _, q := range changed {
		err = cmp.Or(err, r.addFromProject(&p, q))
	}
	r.python = l.Python
	return cmp.Or(err, r.addItself(&p))
}

// root is the project. A workspace that has none installs all of its members.
func (l *lock) root() (root locked) {
	root.Groups, root.Metadata.Groups = l.Manifest.Groups, l.Manifest.Groups
	for i := range l.Packages {
		if p := &l.Packages[i]; p.isRoot() {
			return *p
		} else if p.Source.Editable+p.Source.Virtual != "" {
			root.Dependencies = append(root.Dependencies, edge{Name: p.Name})
		}
	}
	return root
}

// asked reports whether the lock was made for this requirement.
func (p *locked) asked(q requirement) bool {
	clauses := func(versions string) []string { return slices.Sorted(strings.SplitSeq(versions, ",")) }
	all := slices.Clone(p.Metadata.Requires)
	for _, group := range p.Metadata.Groups {
		all = append(all, group...)
	}
	return slices.ContainsFunc(all, func(e edge) bool {
		// One from a link or a folder is recorded with no versions.
		return e.Name == notebook.NormalName(q.name) && (slices.Equal(clauses(e.Specifier), clauses(q.version)) || strings.HasPrefix(q.version, "@"))
	})
}

func (r *reader) addLocked(p *locked, marker string) error {
	s, q := p.Source, requirement{name: p.Name, marker: marker}
	switch {
	case s.Virtual != "":
		return nil
	case s.Registry != "":
		q.version = "==" + p.Version
		return cmp.Or(r.addIndex(s.Registry), r.addNamed(q))
	case s.Git != "":
		link, commit, _ := strings.Cut(s.Git, "#")
		link, query, _ := strings.Cut(link, "?")
		options, _ := url.ParseQuery(query)
		return r.addFrom(source{Git: link, Rev: commit, Subdirectory: options.Get("subdirectory")}, q)
	}
	return r.addFrom(source{URL: s.URL, Subdirectory: s.Subdirectory, Path: cmp.Or(s.Path, s.Directory, s.Editable), Editable: s.Editable != ""}, q)
}

// A need is a package, or one of its extras.
type need struct {
	*locked
	extra string
}

// ways are the conditions under which a package is needed. One is enough, and each is all the markers along a chain of edges.
type ways [][]string

// maxWays bounds the work for one package. Past it, the package is installed wherever its version fits.
const maxWays = 32

// follow returns all that these edges lead to.
func (l *lock) follow(edges []edge) map[need]ways {
	byName, needs := map[string][]*locked{}, map[need]ways{}
	for i := range l.Packages {
		byName[l.Packages[i].Name] = append(byName[l.Packages[i].Name], &l.Packages[i])
	}
	type step struct {
		edges []edge
		way   []string
	}
	for steps := []step{{edges, nil}}; len(steps) > 0; steps = steps[1:] {
		for _, e := range steps[0].edges {
			for _, p := range byName[e.Name] {
				if e.Version != "" && e.Version != p.Version || e.Source != (lockedSource{}) && e.Source != p.Source {
					continue
				}
				for _, extra := range append([]string{""}, e.Extras...) {
					n := need{p, extra}
					if way, isNew := needs[n].admit(steps[0].way, e.Marker, p); isNew {
						needs[n] = append(slices.DeleteFunc(needs[n], func(old []string) bool { return includes(old, way) }), way)
						steps = append(steps, step{n.edges(), way})
					}
				}
			}
		}
	}
	return needs
}

func (n need) edges() []edge {
	if n.extra == "" {
		return n.Dependencies
	}
	return n.Extras[n.extra]
}

// admit returns a way with one more marker, and whether that adds a case to those that are known.
func (known ways) admit(way []string, marker string, p *locked) (_ []string, isNew bool) {
	covered := func(way []string) bool {
		return slices.ContainsFunc(known, func(old []string) bool { return includes(way, old) })
	}
	with := func(way []string, marker string) []string {
		if marker == "" || slices.Contains(way, marker) {
			return way
		}
		return append(slices.Clone(way), marker)
	}
	if way = with(way, marker); !covered(way) && len(known) >= maxWays {
		way = with(nil, strings.Join(p.Markers, " or "))
	}
	return way, !covered(way)
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(marker string) bool { return !slices.Contains(all, marker) })
}

func (known ways) marker() string {
	each := make([]string, len(known))
	for i, way := range known {
		each[i] = allOf(way...)
	}
	return strings.Join(each, " or ")
}
