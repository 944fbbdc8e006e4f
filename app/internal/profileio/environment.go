package profileio

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/internal/profileio/envfile"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/disk"
)

// projectFiles are those that a project may have, in the order in which they are tried.
var projectFiles = []string{"uv.lock", condaFile, "environment.yaml", "pyproject.toml", "requirements.txt"}

const condaFile = "environment.yml"

// An EnvironmentError is the fault of an environment file.
type EnvironmentError struct {
	Path string
	Err  error
}

func (e *EnvironmentError) Error() string { return e.Path + ": " + e.Err.Error() }

func (e *EnvironmentError) Unwrap() error { return e.Err }

// WithLocalEnvironment returns r with what its environment file asks for today, if that file is on this computer.
// With none named, it is the project's own.
func WithLocalEnvironment(r notebook.Request) (notebook.Request, error) {
	before, project := r.FromFile, WholeFolder(r.Project)
	r.FromFile = notebook.EnvironmentFile{}
	files := envfile.Files{Read: readLocal, ForJob: func(name string) string { return inProject(project, name) }}
	switch name := projectPath(r, r.Environment); {
	case r.Environment == notebook.NoEnvironment:
	case r.EnvironmentText != "":
		files.ForJob = func(name string) string { return name }
		files.Read = func(name string) ([]byte, error) {
			if name != condaFile {
				return nil, fs.ErrNotExist
			}
			return []byte(r.EnvironmentText), nil
		}
		return withEnvironment(r, condaFile, files, true)
	case isLocal(name):
		return withEnvironment(r, filepath.ToSlash(name), files, true)
	case r.Environment != "":
		if before.Local && before.Named == r.Environment && isElsewhere(before) {
			r.FromFile = before
		}
	case namesOwnPackages(r):
	case project == "":
		// A session that was taken up from the cluster does not know its project.
		if before.Named == "" && before.Path != condaFile {
			r.FromFile = before
		}
	default:
		return withProjectFile(r, files)
	}
	return r, nil
}

// namesOwnPackages holds for a request that says where its packages come from, if only in a set-up line.
func namesOwnPackages(r notebook.Request) bool {
	return r.Requirements+r.RequirementsText+r.Venv+r.Conda+r.Container+r.Dockerfile != "" || activates.MatchString(r.Setup)
}

var activates = regexp.MustCompile(`(?m)^[^#\n]*\bactivate\b`)

// isElsewhere holds for a file that another computer has read, for a session that this one has taken up.
func isElsewhere(f notebook.EnvironmentFile) bool {
	_, err := os.Stat(path.Dir(f.Path))
	return err != nil
}

// withProjectFile takes the first file that lists a package. Where conda is not to be used, a conda file comes last.
func withProjectFile(r notebook.Request, files envfile.Files) (notebook.Request, error) {
	names, found := projectFiles, r
	if r.NoConda {
		names = slices.Concat(names[:1], names[3:], names[1:3])
	}
	for _, name := range names {
		if name = projectPath(r, name); !isLocal(name) {
			continue
		}
		read, err := withEnvironment(r, filepath.ToSlash(name), files, true)
		if errors.Is(err, envfile.ErrNoPackages) {
			continue
		} else if err != nil {
			return r, err
		}
		// A pyproject.toml that leaves the packages to another file still says that there is code to import.
		read.FromFile.Imports = cmp.Or(read.FromFile.Imports, found.FromFile.Imports)
		if found = read; read.FromFile.Requirements+read.FromFile.Conda != "" {
			break
		}
	}
	if name := projectPath(r, "pyproject.toml"); found.FromFile.Imports == "" && found.FromFile.Path != "" && isLocal(name) {
		// Its packages are not used, so neither are its faults in the way.
		code, _ := withEnvironment(r, filepath.ToSlash(name), files, true)
		found.FromFile.Imports = code.FromFile.Imports
	}
	return found, nil
}

// WithClusterEnvironment returns r with what its environment file asks for today, if that file is on the cluster.
func WithClusterEnvironment(r notebook.Request, read func(name string) ([]byte, error)) (notebook.Request, error) {
	if r.EnvironmentPath() == "" {
		return r, nil
	}
	return withEnvironment(r, r.EnvironmentPath(), envfile.Files{ForJob: func(name string) string { return name }, Read: func(name string) ([]byte, error) {
		data, err := read(name)
		if len(data) > settings.MaxFileSize {
			return nil, settings.ErrTooLarge
		}
		return data, err
	}}, false)
}

func withEnvironment(r notebook.Request, name string, files envfile.Files, local bool) (notebook.Request, error) {
	files.Requirements = Requirements
	file, err := envfile.Read(name, files, r.NoConda)
	file.Path, file.Named, file.Local = name, r.Environment, local
	read := r
	if read.FromFile = file; err == nil {
		err = read.Check()
	}
	if err != nil {
		return r, &EnvironmentError{name, err}
	}
	return read, nil
}

// withEnvironmentAsText returns r with what its file asks for in the place of that file, for those who do not have it.
func withEnvironmentAsText(r notebook.Request) notebook.Request {
	if r.FromFile.Path != "" {
		r.RequirementsText, r.EnvironmentText = r.PipText(), r.FromFile.Conda
		r.Environment, r.NoConda, r.FromFile = "", false, notebook.EnvironmentFile{}
	}
	return r
}

// projectPath is the whole path of a file that is named from the project's folder. Any other name stays as it is.
func projectPath(r notebook.Request, name string) string {
	if r.Project != "" && filepath.IsLocal(name) && !strings.HasPrefix(name, notebook.OnCluster) {
		return filepath.Join(WholeFolder(r.Project), name)
	}
	return name
}

// inProject is the path of a file from the project's folder, with slashes, or "" for one outside it.
func inProject(project, name string) string {
	within, err := filepath.Rel(project, filepath.FromSlash(name))
	if project == "" || err != nil || !filepath.IsLocal(within) {
		return ""
	}
	return filepath.ToSlash(within)
}

func readLocal(name string) ([]byte, error) {
	file, err := disk.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, envfile.MaxLockSize+1))
}
