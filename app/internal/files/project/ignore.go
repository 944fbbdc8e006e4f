package project

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nbferry/notebook/tree"
)

// staysPut are the names that are copied in neither direction: version control, keys, environments, caches,
// Jupyter's checkpoints, and what editors, file managers and file systems leave about.
var staysPut = []string{
	".git", ".hg", ".svn", ".ssh", ".nbferry*",
	".venv", ".tox", ".nox", ".pixi", "node_modules", "*.egg-info",
	"__pycache__", ".cache", ".*_cache", ".ipynb_checkpoints", ".virtual_documents", ".jupyter_ystore.db",
	".~*", "~$*", ".*.swp", ".ds_store", "._*", "thumbs.db", "desktop.ini", ".trash", ".trash-*", ".nfs0*",
}

// markers are files that tell a virtualenv, a conda environment or a cache, whatever its folder is named.
var markers = []string{"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}

const maxIgnoreFile = 1 << 20

// An ignorer is a local.Filter that heeds each .gitignore in the project.
type ignorer struct {
	folder  string
	matcher *gitignore.Matcher
	// alsoThere tells the ignored folders whose content matters all the same, as results come back into them.
	alsoThere func(path string) bool
	// unlisted are the others.
	unlisted []string
}

func (f *ignorer) Enter(folder string, names []string) error {
	if !slices.Contains(names, ".gitignore") {
		return nil
	}
	file, err := os.Open(filepath.Join(f.folder, folder, ".gitignore"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxIgnoreFile), unicode.BOMOverride(transform.Nop)))
	f.matcher.AddPatterns(text, folder)
	return err
}

func (f *ignorer) Ignores(e tree.Entry) (ignored, listed bool) {
	ignored = f.matcher.MatchPath(e.Path, e.Kind == tree.Folder)
	if listed = !ignored || e.Kind != tree.Folder || f.alsoThere(e.Path); !listed {
		f.unlisted = append(f.unlisted, e.Path)
	}
	return ignored, listed
}
