package notebook

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// Software is what a user has on a cluster besides the scheduler's offer. Paths in home begin with ~.
type Software struct {
	Modules []string         `json:"modules"`
	Conda   []OwnEnvironment `json:"conda"`
	Venvs   []OwnEnvironment `json:"virtualenvs"`
	// Folders are the project and scratch folders that the user can write to.
	Folders []string `json:"folders"`
}

// An OwnEnvironment is one that the user made.
type OwnEnvironment struct {
	Path    string `json:"path"`
	Jupyter bool   `json:"jupyter"`
}

// Inventory asks the scheduler what it has, without holding up the shell.
func (s Site) Inventory(ctx context.Context) (scheduler.Inventory, error) {
	surveyor, ok := s.Scheduler.(scheduler.Surveyor)
	if !ok {
		return scheduler.Inventory{}, errors.ErrUnsupported
	}
	return surveyor.Survey(ctx, s.aside().Shell)
}

// Estimate tries a request from the folder that it would be submitted from, without holding up the shell.
func (s Site) Estimate(ctx context.Context, r scheduler.Resources) (scheduler.Estimate, error) {
	surveyor, ok := s.Scheduler.(scheduler.Estimator)
	if !ok {
		return scheduler.Estimate{}, errors.ErrUnsupported
	}
	return surveyor.Estimate(ctx, func(ctx context.Context, trial string) (scheduler.Output, error) {
		script := s.placed(remote.Places)
		script.Call("from_submit_folder", trial)
		parts, err := s.aside().run(ctx, script)
		return scheduler.Output{Stdout: files(parts)["output"]}, err
	}, r)
}

// Assigned is the scheduler's, without holding up the shell.
func (s Site) Assigned(ctx context.Context, jobID string) (partition, qos string, err error) {
	surveyor, ok := s.Scheduler.(scheduler.Estimator)
	if !ok {
		return "", "", errors.ErrUnsupported
	}
	return surveyor.Assigned(ctx, s.aside().Shell, jobID)
}

// History is the scheduler's, without holding up the shell. It is empty where that keeps none.
func (s Site) History(ctx context.Context, jobID string) (scheduler.History, error) {
	historian, ok := s.Scheduler.(scheduler.Historian)
	if !ok {
		return scheduler.History{}, nil
	}
	history, err := historian.History(ctx, s.aside().Shell, jobID)
	for i, event := range history.Events {
		history.Events[i].What = Redact(event.What, "")
	}
	return history, err
}

// Software looks for modules, environments and folders, without holding up the shell.
func (s Site) Software(ctx context.Context) (Software, error) {
	script := remote.New(remote.Software)
	script.Call("software")
	parts, err := s.aside().run(ctx, script)
	return readSoftware(parts), err
}

// A line of `module -t avail` may end in a remark such as (default) or <L>. Others name a folder or are prose.
var moduleLine = regexp.MustCompile(`(?m)^(\w[\w.+@/-]*[\w+]|\w)(?: ?[(<].*)?[ \r]*$`)

func readSoftware(parts []remote.Part) Software {
	found := Software{Modules: []string{}, Conda: []OwnEnvironment{}, Venvs: []OwnEnvironment{}, Folders: []string{}}
	home := strings.TrimSuffix(files(parts)["home"], "/")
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

// ErrJobOnly means that a path holds a variable that the login node lacks, and a job may have.
var ErrJobOnly = errors.New("the path holds a variable that is not set on the login node")

// ReadFile returns up to a byte more than 1 MB of a file, which is named like a Request's Requirements.
func (s Site) ReadFile(ctx context.Context, path, dir string) ([]byte, error) {
	script := remote.New(remote.Places)
	script.Call("text", path, dir)
	parts, err := s.run(ctx, script)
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
