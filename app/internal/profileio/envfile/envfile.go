// Package envfile reads an environment.yml, pyproject.toml, uv.lock or requirements.txt into what a job needs of it:
// lines for pip, and a file for conda. It runs nothing, and does not know which computer a file is on.
package envfile

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/wording"
)

// MaxLockSize bounds a uv.lock, which has a line for each wheel of each platform.
const MaxLockSize = 16 << 20

// ErrNoPackages is the fault of a file that is about something else, such as a pyproject.toml with only a tool's settings.
var ErrNoPackages = wording.Errorf("it lists no packages")

// Files are those of one computer. Their names have slashes.
type Files struct {
	Read func(name string) ([]byte, error)
	// ForJob gives the path by which a job finds a file, or "" if it cannot.
	ForJob func(name string) string
	// Requirements reads a file for pip, with those that it includes.
	Requirements func(name string, read func(name string) ([]byte, error)) (string, error)
}

// A reader gathers what one file asks for.
type reader struct {
	Files
	name          string
	lines         []string
	conda, python string
	imports       string
}

// Read tells a file's kind by its name. With noConda, a conda file's packages are for pip too. The result has no name.
func Read(name string, files Files, noConda bool) (notebook.EnvironmentFile, error) {
	r := &reader{Files: files, name: name}
	var err error
	// Notepad adds .txt to a name.
	switch base := strings.ToLower(path.Base(name)); path.Ext(strings.TrimSuffix(base, ".txt")) {
	case ".yml", ".yaml":
		err = r.readConda(noConda)
	case ".toml":
		err = r.readProject()
	case ".lock":
		err = r.readLock()
	default:
		if path.Ext(base) != ".txt" {
			return notebook.EnvironmentFile{}, errOtherKind
		}
		err = r.addRequirements(name, r.Read)
	}
	if err != nil {
		return notebook.EnvironmentFile{}, err
	}
	return notebook.EnvironmentFile{Requirements: strings.Join(r.lines, "\n"), Conda: r.conda, Python: r.python, Imports: r.imports}, nil
}

var errOtherKind = wording.Errorf("it is not an environment.yml, a pyproject.toml, a uv.lock or a requirements.txt")

// text is a file as any editor may have saved it.
func (r *reader) text(name string, limit int) (string, error) {
	data, err := r.Read(name)
	if err == nil && len(data) > limit {
		err = wording.Errorf("it is larger than %d MB", limit>>20)
	}
	if err != nil {
		return "", err
	}
	text := settings.PlainSpaces(settings.PlainText(data))
	if strings.ContainsRune(text, 0) {
		return "", settings.ErrNotUTF8
	}
	// A letter of another encoding does no harm in a comment or an author's name, and add refuses it in a package's.
	return strings.ToValidUTF8(text, "\ufffd"), nil
}

func (r *reader) beside(name string) string {
	if name = strings.ReplaceAll(name, `\`, "/"); path.IsAbs(name) {
		return name
	}
	return path.Join(path.Dir(r.name), name)
}

var (
	named = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([\w\s,.-]*)\])?\s*(@\s*\S+|\(?\s*(?:[<>]=?|[=!~]=)=?\s*[\w\s.*+!<>=~,-]+\)?)?\s*(?:;\s*([^\n]+))?$`)
	// windowsOnly are what `pip freeze` lists on Windows for Jupyter's sake.
	windowsOnly = regexp.MustCompile(`(?i)^(pywin32|pypiwin32|pywinpty|wincertstore)\s*([=<>~][^;]*)?$`)
)

// A requirement names a package. Its version may be a link, after an @.
type requirement struct{ name, extras, version, marker string }

func parseRequirement(text string) (requirement, error) {
	m := named.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return requirement{}, notRequirement(text)
	}
	version := m[3]
	if !strings.HasPrefix(version, "@") {
		version = strings.Trim(strings.Join(strings.Fields(version), ""), "()")
	}
	return requirement{m[1], strings.Join(strings.Fields(m[2]), ""), version, m[4]}, nil
}

func notRequirement(text string) error {
	if strings.ContainsRune(text, '\ufffd') {
		return settings.ErrNotUTF8
	}
	return wording.Errorf("%.60q is not a package; write its name and version like numpy or numpy>=2.1", text)
}

func (q requirement) String() string {
	return q.name + around("[", q.extras, "]") + strings.Replace(q.version, "@", " @", min(1, strings.Count(q.version, "@"))) + around(" ; ", q.marker, "")
}

func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

func (r *reader) add(line string) {
	if !slices.Contains(r.lines, line) && !windowsOnly.MatchString(line) {
		r.lines = append(r.lines, line)
	}
}

// addNamed checks the requirement as it is put together, as its parts come from anywhere in the file.
func (r *reader) addNamed(q requirement) error {
	_, err := parseRequirement(q.String())
	r.add(q.String())
	return err
}

func (r *reader) addIndex(link string) error {
	if strings.ContainsFunc(link, func(c rune) bool { return c <= ' ' }) {
		return wording.Errorf("%.60q is not the address of a package index", link)
	}
	// PyPI is reached as the site's pip reaches it, and an index in a folder is on another computer.
	if strings.HasPrefix(link, "http") && !strings.HasPrefix(link, "https://pypi.org/") {
		r.add("--extra-index-url " + link)
	}
	return nil
}

var variable = regexp.MustCompile(`^~|\$(\w+)`)

// forPip is the line by which pip finds a path from the job's folder, after an option or none.
func (r *reader) forPip(option, name, extras string) (string, error) {
	there := r.ForJob(name)
	if there == "" || strings.Contains(there, "\n") {
		return "", wording.Errorf("it needs %s, which is outside the project's folder and so does not go to the cluster", name)
	}
	// pip fills in only ${NAME}.
	there = variable.ReplaceAllStringFunc(there, func(found string) string { return "${" + cmp.Or(found[1:], "HOME") + "}" })
	if !strings.ContainsAny(there[:1], "/$.") {
		there = "./" + there
	}
	if there += around("[", extras, "]"); option != "" && strings.ContainsAny(there, ` '"`) {
		there = shellescape.Quote(there)
	}
	return around("", option, " ") + there, nil
}

func (r *reader) addPath(name, extras string, editable bool) error {
	line, err := r.forPip(map[bool]string{true: "-e"}[editable], r.beside(name), extras)
	r.add(line)
	return err
}

var (
	relativePath = regexp.MustCompile(`^(?:(-e|--editable)[\s=]*)?(\.{1,2}(?:[/\\][^[;]*)?)(?:\[([\w,.-]*)\])?$`)
	constraints  = regexp.MustCompile(`(?m)^[ \t]*(?:-c|--constraint[ =])[ =]*([^\s:#]+)[ \t]*(?:#.*)?$`)
)

// addRequirements takes the lines of a file for pip. One that has a relative path means it from the environment file's folder.
func (r *reader) addRequirements(name string, read func(string) ([]byte, error)) error {
	text, err := r.Requirements(name, func(name string) ([]byte, error) {
		data, err := read(name)
		if err != nil || len(data) > settings.MaxFileSize {
			return data, err
		}
		// A constraints file that goes to the cluster is read there.
		return []byte(constraints.ReplaceAllStringFunc(settings.PlainText(data), func(line string) string {
			there, err := r.forPip("-c", path.Join(path.Dir(name), constraints.FindStringSubmatch(line)[1]), "")
			if err != nil {
				return line
			}
			r.add(there)
			return ""
		})), nil
	})
	for _, line := range notebook.RequirementLines(text) {
		if m := relativePath.FindStringSubmatch(line); m != nil {
			err = cmp.Or(err, r.addPath(m[2], m[3], m[1] != ""))
		} else if !windowsOnly.MatchString(line) {
			r.lines = append(r.lines, line)
		}
	}
	return err
}

func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, %w", path.Base(name), err)
}
