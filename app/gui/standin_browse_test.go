package gui

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

const clusterHome = "/home/ada"

// onCluster is the file that stands in for one on the cluster, whose folders are all under a hidden one of the laptop's.
func (w *world) onCluster(at string) string {
	return filepath.Join(w.home, ".cluster", toDisk.Replace(absoluteOnCluster(at)))
}

// A cluster's names may hold what those of Windows and macOS may not, so other signs take its place on the disk.
var (
	toDisk   = strings.NewReplacer("\n", "␊", "<", "‹", ">", "›", "\xff", "␡")
	fromDisk = strings.NewReplacer("␊", "\n", "‹", "<", "›", ">", "␡", "\xff")
)

func absoluteOnCluster(at string) string {
	if at = strings.Replace(at, "$SCRATCH", "/scratch/ada", 1); path.IsAbs(at) {
		return at
	}
	return path.Join(clusterHome, strings.TrimPrefix(at, "~"))
}

// putOnCluster makes empty files there, or folders for the names that end in a slash.
func (w *world) putOnCluster(paths ...string) {
	for _, at := range paths {
		folder, name := path.Split(at)
		err := os.MkdirAll(w.onCluster(folder), 0o700)
		if name != "" {
			err = errors.Join(err, os.WriteFile(w.onCluster(at), nil, 0o600))
		}
		if err != nil {
			panic(err)
		}
	}
}

func (w *world) Browse(_ context.Context, caller session.Caller, cluster settings.Cluster, at notebook.Path) (notebook.Listing, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.signedOut = w.signedOut && caller.Unattended; w.signedOut {
		return notebook.Listing{}, session.SignInNeeded.About(cluster.Name, "")
	}
	w.putOnCluster("~/")
	listing := notebook.Listing{Path: notebook.Path(absoluteOnCluster(string(at))), Home: clusterHome, Kind: notebook.PathFile}
	info, err := os.Stat(w.onCluster(string(at)))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		listing.Kind, err = notebook.PathMissing, nil
	case err == nil && info.IsDir():
		listing.Kind = notebook.PathFolder
		listing.Entries, listing.Partial, err = forms.ReadFolder(w.onCluster(string(at)))
		for i, entry := range listing.Entries {
			listing.Entries[i].Name = notebook.Path(fromDisk.Replace(string(entry.Name)))
		}
	}
	return listing, err
}

// Notebooks waits for the test, and then lists the folder alone.
func (w *world) Notebooks(ctx context.Context, caller session.Caller, cluster settings.Cluster, folder string) (notebook.Listing, error) {
	if err := w.simple(ctx, "notebooks %s", folder); err != nil {
		return notebook.Listing{}, err
	}
	listing, err := w.Browse(ctx, caller, cluster, notebook.Path(folder))
	listing.Entries = notebook.RecentNotebooks(listing.Entries)
	return listing, err
}
