package model

import (
	"context"
	"maps"
	"path"
	"slices"

	"nbferry/notebook"
)

// Browse lists the files of the rules that are right in that folder.
func (s site) Browse(ctx context.Context, at notebook.Path) (notebook.Listing, error) {
	return ask(ctx, s.conn, other, func() (notebook.Listing, error) {
		listing := notebook.Listing{Path: at, Kind: notebook.PathMissing}
		for _, file := range slices.Sorted(maps.Keys(s.rules.Files)) {
			if path.Dir(file) == path.Clean(string(at)) {
				listing.Kind, listing.Entries = notebook.PathFolder, append(listing.Entries, notebook.Entry{Name: notebook.Path(path.Base(file))})
			}
		}
		return listing, nil
	})
}

func (s site) Notebooks(ctx context.Context, folder string) (notebook.Listing, error) {
	listing, err := s.Browse(ctx, notebook.Path(folder))
	listing.Entries = notebook.RecentNotebooks(listing.Entries)
	return listing, err
}
