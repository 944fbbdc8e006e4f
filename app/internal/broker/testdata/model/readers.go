package model

import (
	"context"
	"path"
	"strings"

	"nbferry/notebook"
)

// Readers has every path exist, in a home that others cannot enter.
func (s site) Readers(ctx context.Context, queries []notebook.PathQuery) (notebook.Readers, error) {
	return ask(ctx, s.conn, other, func() (notebook.Readers, error) {
		found := notebook.Readers{Home: "/home/model", Paths: map[notebook.PathQuery]notebook.PathReaders{}}
		for _, q := range queries {
			readers := notebook.PathReaders{Full: q.Path, Exists: true}
			if !path.IsAbs(q.Path) {
				readers.Full, readers.Closed = path.Join(found.Home, strings.TrimPrefix(q.Path, "~")), []string{found.Home}
			}
			found.Paths[q] = readers
		}
		return found, nil
	})
}
