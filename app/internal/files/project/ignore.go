package project

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// staysPut are the names that are copied in neither direction: version control, keys, environments, caches,
// Jupyter's checkpoints, and what editors, file managers and file systems leave about.
var staysPut = []string{
	".git", ".hg", ".svn", ".ssh", ".nbferry*",
	".venv", ".tox", ".nox", ".pixi", "node_modules", "site-packages", "*.egg-info",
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
	// kept are ignored too.
	kept pathSet
	// alsoThere tells the ignored folders whose content matters all the same, as results come back into them.
	alsoThere func(path string) bool
	// unlisted are the others.
	unlisted []string
}

func (f *ignorer) Enter(folder string, names []string) error {
	if !slices.Contains(names, ".gitignore") {
		return nil
	}
	// As for Git, one that is a folder or leads nowhere is none. One that may not be read could name secrets.
	name := filepath.Join(f.folder, folder, ".gitignore")
	if info, err := os.Stat(name); err != nil || !disk.IsFile(info) {
		return nil
	}
	file, err := disk.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxIgnoreFile), unicode.BOMOverride(transform.Nop)))
	// The Finder stores an accent apart from its letter, and an editor does not. Git on a Mac joins them too.
	f.matcher.AddPatterns(norm.NFC.Bytes(text), norm.NFC.String(folder))
	return err
}

func (f *ignorer) matches(e tree.Entry) bool {
	return f.kept.covering(e.Path) != "" || f.matcher.MatchPath(norm.NFC.String(e.Path), e.Kind == tree.Folder)
}

func (f *ignorer) Ignores(e tree.Entry) (ignored, listed bool) {
	ignored = f.matches(e)
	if listed = !ignored || e.Kind != tree.Folder || f.alsoThere(e.Path); !listed {
		f.unlisted = append(f.unlisted, e.Path)
	}
	return ignored, listed
}

// GoesUp reports whether a project sends the file at that path from its folder, with slashes.
func GoesUp(folder, file string) bool {
	filter, hiding, above := ignorer{folder: folder, matcher: gitignore.New("")}, tree.ScanRequest{Hide: staysPut}, ""
	for name := range strings.SplitSeq(path.Clean(file), "/") {
		if name == ".." || hiding.Hides(name) || filter.Enter(above, []string{".gitignore"}) != nil {
			return false
		}
		above = path.Join(above, name)
	}
	return !filter.matcher.MatchPath(norm.NFC.String(above), false)
}
