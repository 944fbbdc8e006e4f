package notebook

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/internal/remote"
)

// Software is what a user has on a cluster besides the scheduler's offer. Paths in home begin with ~.
type Software struct {
	Modules []string         `json:"modules"`
	Conda   []OwnEnvironment `json:"conda"`
	Venvs   []OwnEnvironment `json:"virtualenvs"`
	// Folders are the project and scratch folders that the user can write to.
	Folders []string `json:"folders"`
}

// Software looks for modules, environments and folders, without holding up the shell.
func (s Site) Software(ctx context.Context) (Software, error) {
	parts, err := s.inBackground().callIn(ctx, remote.Software, "software")
	return readSoftware(parts), err
}

// An OwnEnvironment is one that the user made.
type OwnEnvironment struct {
	Path    string `json:"path"`
	Jupyter bool   `json:"jupyter"`
}

// A line of `module -t avail` may end in a remark such as (default) or <L>. Others name a folder or are prose.
var moduleLine = regexp.MustCompile(`(?m)^(\w[\w.+@/-]*[\w+]|\w)(?: ?[(<].*)?[ \r]*$`)

func readSoftware(parts []remote.Part) Software {
	found := Software{Modules: []string{}, Conda: []OwnEnvironment{}, Venvs: []OwnEnvironment{}, Folders: []string{}}
	home := strings.TrimSuffix(byName(parts)["home"], "/")
	short := func(path string) string {
		if rest, inHome := strings.CutPrefix(path, home+"/"); inHome && home != "" {
			path = "~/" + strings.TrimLeft(rest, "/")
		}
		return oneLine(path)
	}
	for _, part := range parts {
		jupyters, path, _ := strings.Cut(part.Text, " ")
		switch part.Name {
		case "modules":
			found.Modules = listedModules(part.Text)
		case "conda":
			found.Conda = append(found.Conda, OwnEnvironment{short(path), number(jupyters) > 0})
		case "venv":
			found.Venvs = append(found.Venvs, OwnEnvironment{short(path), number(jupyters) > 0})
		case "folder":
			found.Folders = append(found.Folders, short(part.Text))
		}
	}
	return found
}

// NearestModule returns the module to take for one that is not among those available: the next
// version up, or else the newest. It is empty if the module is there, or no version of it is.
func NearestModule(wanted string, available []string) string {
	name := func(module string) string {
		return strings.ToLower(module[:max(0, strings.LastIndexByte(module, '/'))])
	}
	var versions []string
	for _, module := range available {
		if name(module) == cmp.Or(name(wanted), strings.ToLower(wanted)) {
			versions = append(versions, module)
		}
	}
	if versions == nil || ModuleVersions(wanted, available) != nil {
		return ""
	}
	slices.SortFunc(versions, compareVersions)
	return NearestVersion(when(name(wanted) != "", wanted), versions)
}

// NearestVersion returns the next one up of some that are sorted, or else the newest, as it does if none is wanted.
func NearestVersion(wanted string, versions []string) string {
	next := slices.IndexFunc(versions, func(version string) bool {
		return compareVersions(strings.ToLower(version), strings.ToLower(wanted)) >= 0
	})
	if next < 0 || wanted == "" {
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

// PythonVersion returns the version of the Python that needs no module, or "" if there is none that is new enough.
func (s Site) PythonVersion(ctx context.Context) (string, error) {
	parts, err := s.callIn(ctx, remote.Check, "python_version")
	return oneLine(byName(parts)["python"]), err
}

// ErrJobOnly means that a path holds a variable that the login node lacks, and a job may have.
var ErrJobOnly = errors.New("the path holds a variable that is not set on the login node")

// ReadFile returns up to a byte more than 1 MB of a file, which is named like a Request's Requirements.
func (s Site) ReadFile(ctx context.Context, path, dir string) ([]byte, error) {
	return fileIn(s.callIn(ctx, remote.Places, "read_file", path, dir))
}

// fileIn takes the answer of read_file.
func fileIn(parts []remote.Part, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 0:
		return nil, fs.ErrNotExist
	case parts[0].Name != "text":
		return nil, ErrJobOnly
	}
	return base64.StdEncoding.DecodeString(parts[0].Text)
}
