package notebook

import (
	"context"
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
			for _, m := range moduleLine.FindAllStringSubmatch(part.Text, -1) {
				found.Modules = append(found.Modules, m[1])
			}
		case "conda":
			found.Conda = append(found.Conda, OwnEnvironment{short(path), number(jupyters) > 0})
		case "venv":
			found.Venvs = append(found.Venvs, OwnEnvironment{short(path), number(jupyters) > 0})
		case "folder":
			found.Folders = append(found.Folders, short(part.Text))
		}
	}
	slices.SortFunc(found.Modules, compareVersions)
	found.Modules = slices.Compact(found.Modules)
	return found
}
