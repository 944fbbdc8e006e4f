package batch

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"nbferry/app/gui/internal/forms"
	"nbferry/notebook"
)

// The bounds of the search on this computer.
const (
	searchTime    = 2 * time.Second
	searchFolders = 500
	searchDepth   = 3
	// folderEntries is how much of one folder is read.
	folderEntries = 5000
)

// notSearched are the folders that hold programs or media. macOS asks the user before several of them are opened.
var notSearched = strings.Fields(`node_modules site-packages __pycache__ Library Applications AppData Pictures Movies Music Videos snap
	OneDrive Dropbox`)

// SystemAsksFirst holds where the user is asked before a usual folder may be opened. Tests try both.
var SystemAsksFirst = runtime.GOOS == "darwin"

// searchRoots are where recent notebooks are looked for: the folders that the user has lately used, the usual ones, and home.
// Where the system asks before a usual folder is opened, those that have not been used are withheld.
func searchRoots(home string, used []string, asksFirst bool) (roots, withheld []string) {
	// A whole disk is never searched, nor all that is above home.
	roots = slices.DeleteFunc(slices.Clone(used), func(folder string) bool {
		return folder == "" || filepath.Dir(folder) == folder || forms.Within(home, folder)
	})
	for _, usual := range forms.UsualFolders(home) {
		if asksFirst && !slices.ContainsFunc(used, func(folder string) bool { return forms.Within(folder, usual.Path) }) {
			withheld = append(withheld, usual.Path)
		} else {
			roots = append(roots, usual.Path)
		}
	}
	return append(roots, home), withheld
}

// recentOnLaptop gives the newest notebooks by their whole paths, from the folders nearest to the roots. It follows no link. It blocks.
func recentOnLaptop(ctx context.Context, roots, withheld []string) []notebook.Entry {
	var files []notebook.Entry
	var spent time.Duration
	seen := map[string]bool{}
	for _, folder := range withheld {
		seen[folder] = true
	}
	level := roots
	for depth := 0; depth <= searchDepth; depth++ {
		var next []string
		for _, folder := range level {
			if seen[folder] || len(seen) >= searchFolders || spent > searchTime || ctx.Err() != nil {
				continue
			}
			seen[folder] = true
			began := time.Now()
			found, below := readForNotebooks(folder, depth == 0)
			files, next = append(files, found...), append(next, below...)
			// Opening a root may wait for the user's permission.
			if depth > 0 {
				spent += time.Since(began)
			}
		}
		level = next
	}
	return notebook.RecentNotebooks(files)
}

// readForNotebooks gives nothing for a folder that cannot be read, or that is a Python environment and no root.
func readForNotebooks(folder string, isRoot bool) (files []notebook.Entry, below []string) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, nil
	}
	defer func() { _ = dir.Close() }()
	entries, _ := dir.ReadDir(folderEntries)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		switch {
		case (name == "pyvenv.cfg" || name == "conda-meta") && !isRoot:
			return nil, nil
		case strings.HasPrefix(name, ".") || slices.Contains(notSearched, name):
		case entry.IsDir():
			below = append(below, path)
		case notebook.Path(name).IsNotebook() || filepath.Ext(name) == ".out":
			if info, err := entry.Info(); err == nil {
				files = append(files, notebook.Entry{Name: notebook.Path(path), ModifiedAt: info.ModTime()})
			}
		}
	}
	return files, below
}
