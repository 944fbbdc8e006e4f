package envfile

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/wording"
)

// A project is a pyproject.toml.
type project struct {
	Project *struct {
		Name         string              `json:"name"`
		Python       string              `json:"requires-python"`
		Dependencies []string            `json:"dependencies"`
		Extras       map[string][]string `json:"optional-dependencies"`
		Dynamic      []string            `json:"dynamic"`
	} `json:"project"`
	Groups map[string][]textOr[groupInclude] `json:"dependency-groups"`
	Build  *struct {
		Requires []string `json:"requires"`
	} `json:"build-system"`
	Tool struct {
		Poetry *poetry `json:"poetry"`
		UV     struct {
			DefaultGroups   *oneOrMany[string]           `json:"default-groups"`
			DevDependencies []string                     `json:"dev-dependencies"`
			Sources         map[string]oneOrMany[source] `json:"sources"`
			Indexes         []index                      `json:"index"`
		} `json:"uv"`
		Setuptools struct {
			Dynamic struct {
				Dependencies struct {
					Files oneOrMany[string] `json:"file"`
				} `json:"dependencies"`
			} `json:"dynamic"`
		} `json:"setuptools"`
	} `json:"tool"`
}

type groupInclude struct {
	Group string `json:"include-group"`
}

type index struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Explicit bool   `json:"explicit"`
}

// A source is where uv or Poetry is told to take a package from.
type source struct {
	Git          string `json:"git"`
	Rev          string `json:"rev"`
	Tag          string `json:"tag"`
	Branch       string `json:"branch"`
	Subdirectory string `json:"subdirectory"`
	URL          string `json:"url"`
	Path         string `json:"path"`
	Editable     bool   `json:"editable"`
	Index        string `json:"index"`
	Workspace    bool   `json:"workspace"`
	Marker       string `json:"marker"`
}

func (r *reader) readProject() error {
	p, err := readTOML[project](r, r.name, settings.MaxFileSize)
	if err != nil {
		return err
	}
	if p.Project == nil && p.Groups == nil && p.Tool.Poetry == nil {
		return ErrNoPackages
	}
	wanted, err := p.requirements()
	for _, q := range wanted {
		err = cmp.Or(err, r.addFromProject(&p, q))
	}
	if p.Project != nil {
		r.python = p.Project.Python
	}
	return cmp.Or(err, r.addPoetry(&p), r.addDynamic(&p), r.addItself(&p))
}

// groups are those that `uv sync` installs.
func (p *project) groups() []string {
	switch chosen := p.Tool.UV.DefaultGroups; {
	case chosen == nil:
		return []string{"dev"}
	case slices.Equal(*chosen, []string{"all"}):
		return append(slices.Sorted(maps.Keys(p.Groups)), "dev")
	default:
		return *chosen
	}
}

// requirements are the project's dependencies and those of its groups.
func (p *project) requirements() (all []requirement, err error) {
	var texts []string
	if p.Project != nil {
		texts = slices.Clone(p.Project.Dependencies)
	}
	for groups, i := slices.Clone(p.groups()), 0; i < len(groups); i++ {
		if groups[i] == "dev" {
			texts = append(texts, p.Tool.UV.DevDependencies...)
		}
		for _, item := range p.Groups[groups[i]] {
			if item.table.Group == "" {
				texts = append(texts, item.text)
			} else if !slices.Contains(groups, item.table.Group) {
				groups = append(groups, item.table.Group)
			}
		}
	}
	extras := map[string]bool{}
	for i := 0; i < len(texts); i++ {
		q, err := parseRequirement(texts[i])
		if err != nil {
			return nil, err
		}
		if p.Project == nil || notebook.NormalName(q.name) != notebook.NormalName(p.Project.Name) {
			all = append(all, q)
			continue
		}
		// A project names itself to ask for its own extras.
		for extra := range strings.SplitSeq(q.extras, ",") {
			if !extras[extra] {
				texts, extras[extra] = append(texts, p.Project.Extras[extra]...), true
			}
		}
	}
	return all, nil
}

// addFromProject takes a package from where tool.uv.sources says.
func (r *reader) addFromProject(p *project, q requirement) (err error) {
	sources := []source{{}}
	for name, given := range p.Tool.UV.Sources {
		if notebook.NormalName(name) == notebook.NormalName(q.name) {
			sources = given
		}
	}
	for _, s := range sources {
		for _, index := range p.Tool.UV.Indexes {
			if !index.Explicit || index.Name == s.Index {
				err = cmp.Or(err, r.addIndex(index.URL))
			}
		}
		err = cmp.Or(err, r.addFrom(s, q))
	}
	return err
}

func (r *reader) addFrom(s source, q requirement) error {
	link := s.URL
	switch {
	case s.Workspace:
		return wording.Errorf("%s is a member of a uv workspace; use the workspace's uv.lock", q.name)
	case s.Path != "":
		return r.addPath(s.Path, q.extras, s.Editable)
	case s.Git != "":
		link = strings.TrimPrefix(s.Git, "git+")
		if !strings.Contains(link, "://") {
			link = "ssh://" + strings.Replace(link, ":", "/", 1)
		}
		link = "git+" + link + around("@", cmp.Or(s.Rev, s.Tag, s.Branch), "")
	}
	if link != "" {
		q.version, q.marker = "@ "+link+around("#subdirectory=", s.Subdirectory, ""), allOf(q.marker, s.Marker)
	}
	return r.addNamed(q)
}

// addDynamic reads the files in which setuptools is told to find the dependencies.
func (r *reader) addDynamic(p *project) (err error) {
	if p.Project != nil && slices.Contains(p.Project.Dynamic, "dependencies") {
		for _, name := range p.Tool.Setuptools.Dynamic.Dependencies.Files {
			err = cmp.Or(err, r.addRequirements(r.beside(name), r.Read))
		}
	}
	return err
}

var compiles = regexp.MustCompile(`(?im)^(maturin|scikit.build|meson|cython|pybind11|nanobind|setuptools.rust)`)

// addItself lets the project's own code be imported, if it goes to the cluster. Only one that has compiled parts
// is installed for that, since a build needs tools from an index and leaves its files in the project.
func (r *reader) addItself(p *project) error {
	folder := r.ForJob(path.Dir(r.name))
	if folder != "" && p.Build != nil && compiles.MatchString(strings.Join(p.Build.Requires, "\n")) {
		return r.addPath(".", "", true)
	}
	r.imports = folder
	return nil
}

// allOf joins markers. Each keeps its own meaning.
func allOf(markers ...string) string {
	markers = slices.DeleteFunc(slices.Clone(markers), func(marker string) bool { return marker == "" })
	for i, marker := range markers {
		if len(markers) > 1 && strings.Contains(marker, " or ") {
			markers[i] = "(" + marker + ")"
		}
	}
	return strings.Join(markers, " and ")
}
