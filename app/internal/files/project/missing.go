package project

import (
	"slices"
	"strings"

	"nbferry/notebook/tree"
)

// doubt is the question about a folder that cannot be taken as it is, if there is one.
func (r *round) doubt() *Question {
	for s, listing := range r.listed {
		if listing.Cut {
			return &Question{About: TooMany, Large: []Large{fullest(listing.Entries, side(s))}}
		}
	}
	// A purge leaves the folders, and "rm -r *" the hidden files.
	counts := func(e tree.Entry) bool { return e.Kind != tree.Folder && e.Path[0] != '.' }
	isEmpty := func(s side) bool { return !slices.ContainsFunc(r.listed[s].Entries, counts) }
	var shared, stillHere int
	for row := range r.snapshots().Rows() {
		if row.Base != nil && counts(row.Base.Entry) && !row.Base.Gone {
			if shared++; row.Here != nil {
				stillHere++
			}
		}
	}
	// An editor that saves one file into a folder that has been moved does not answer the question.
	r.Doubted = shared > 0 && !isEmpty(there) && !r.Emptied && (isEmpty(here) || r.Doubted && 2*stillHere <= shared)
	switch {
	case r.listed[here].Failure != nil:
		return &Question{About: MissingHere}
	case r.Doubted:
		return &Question{About: EmptyHere}
	case shared > 0 && isEmpty(there) && !isEmpty(here):
		return &Question{About: EmptyThere}
	}
	return nil
}

// fullest is the entry at the top that has the most below it.
func fullest(entries []tree.Entry, on side) (most Large) {
	var now Large
	for _, e := range entries {
		if !strings.Contains(e.Path, "/") {
			now = Large{Path: e.Path, Fetch: on == there}
		}
		if now.Files, now.Bytes = now.Files+1, now.Bytes+e.Size; now.Files > most.Files {
			most = now
		}
	}
	return most
}
