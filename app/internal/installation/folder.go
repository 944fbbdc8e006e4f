// Package installation puts a release's files into a folder and takes them out again, while an earlier
// release may be running from there. It knows nothing of the registry, the broker or the installer's pages.
//
// Windows lets a running program be moved, but not overwritten or deleted. So every change is a list of moves, which
// can be undone, and what goes is moved into a temporary folder beside the installed one.
package installation

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nbferry/app/internal/i18n"
	"nbferry/notebook/disk"
)

// listName is the file that names what was installed. Nothing else in the folder is ever removed.
const listName = "installed-files.txt"

// A Folder is where nbferry is installed, by its whole path.
type Folder string

// Install puts the release in the place of what was installed. If it fails, the folder is as it was.
func (f Folder) Install(release fs.FS) error {
	old, err := f.installed()
	if err != nil {
		return err
	}
	temporary, err := f.newTemporary()
	if err != nil {
		return err
	}
	staged := filepath.Join(temporary, "new")
	names, err := stage(release, staged)
	if err != nil {
		return err
	}
	var moves []move
	for _, name := range old {
		if !slices.Contains(names, name) {
			moves = append(moves, f.moveOut(name, temporary)...)
		}
	}
	for _, name := range names {
		moves = append(moves, f.moveOut(name, temporary)...)
		moves = append(moves, move{filepath.Join(staged, name), f.Path(name)})
	}
	defer f.removeEmptyFolders(slices.Concat(old, names))
	return moveAll(moves)
}

// Remove takes out what was installed, but for the spared files, and the folder if it is then empty. If it fails, the folder is as it was.
func (f Folder) Remove(spared ...string) error {
	names, err := f.installed()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return &fs.PathError{Op: "open", Path: f.Path(listName), Err: fs.ErrNotExist}
	}
	temporary, err := f.newTemporary()
	if err != nil {
		return err
	}
	var moves []move
	for _, name := range names {
		if !slices.Contains(spared, name) {
			moves = append(moves, f.moveOut(name, temporary)...)
		}
	}
	defer f.removeEmptyFolders(names)
	return moveAll(moves)
}

// Sweep deletes the temporary folders of Install and Remove. One is left while a program in it is running.
func (f Folder) Sweep() (gone, left []string) {
	for _, folder := range f.temporaries() {
		if os.RemoveAll(folder) == nil {
			gone = append(gone, folder)
		} else {
			left = append(left, folder)
		}
	}
	return gone, left
}

// Programs lists the installed programs of those names, with the ones that they have replaced.
func (f Folder) Programs(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, f.Path(name))
		for _, temporary := range f.temporaries() {
			paths = append(paths, filepath.Join(temporary, "old", name))
		}
	}
	return paths
}

// Path is where a file of the release is installed.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) newTemporary() (string, error) {
	parent, name := filepath.Split(string(f))
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, name+".setup-*.tmp")
}

func (f Folder) temporaries() (folders []string) {
	parent, name := filepath.Split(string(f))
	ours := regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(name) + `\.setup-\d+\.tmp$`)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if ours.MatchString(entry.Name()) {
			folders = append(folders, filepath.Join(parent, entry.Name()))
		}
	}
	return folders
}

// installed reads the list, as Notepad may have saved it. A line that leads out of the folder is no file of ours.
func (f Folder) installed() (names []string, err error) {
	text, err := disk.ReadFile(f.Path(listName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // These decoders never fail.
	for line := range strings.Lines(string(text)) {
		if name := path.Clean(strings.TrimSpace(line)); name != "." && filepath.IsLocal(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// stage copies the release to the folder's own disk, so that a full one is found before anything has changed.
func stage(release fs.FS, to string) (names []string, err error) {
	if err := os.CopyFS(to, release); err != nil {
		return nil, err
	}
	err = fs.WalkDir(release, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	names = append(names, listName)
	return names, os.WriteFile(filepath.Join(to, listName), []byte(strings.Join(names, "\n")+"\n"), 0o644)
}

// moveOut has no move where there is no file. A folder of that name is the user's.
func (f Folder) moveOut(name, temporary string) []move {
	if info, err := os.Lstat(f.Path(name)); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	}
	return []move{{f.Path(name), filepath.Join(temporary, "old", name)}}
}

func (f Folder) removeEmptyFolders(files []string) {
	for _, name := range files {
		for name != "." {
			name = path.Dir(name)
			if info, err := os.Lstat(f.Path(name)); err == nil && info.IsDir() {
				_ = os.Remove(f.Path(name)) // This fails unless it is empty.
			}
		}
	}
}

// A NotUndoneError is a failure after which some of the old files are still in a temporary folder.
type NotUndoneError struct{}

func (NotUndoneError) Error() string { return i18n.Text("installer.not-undone") }

type move struct{ from, to string }

func moveAll(moves []move) error {
	for i, m := range moves {
		err := rename(m.from, m.to)
		if err == nil {
			continue
		}
		undone := true
		for _, done := range slices.Backward(moves[:i]) {
			undone = rename(done.to, done.from) == nil && undone
		}
		if !undone {
			return errors.Join(NotUndoneError{}, err)
		}
		return err
	}
	return nil
}

// rounds is how many of disk's waits a file may take. A virus scanner holds a large program that is new to it for longer than a document.
const rounds = 4

func rename(from, to string) error {
	err := os.MkdirAll(filepath.Dir(to), 0o755)
	if err != nil {
		return err
	}
	for range rounds {
		err = disk.Rename(from, to)
		if _, held := errors.AsType[*disk.InUseError](err); !held {
			break
		}
	}
	return err
}
