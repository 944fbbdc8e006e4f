package project

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"slices"

	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// A storedRecord is a reconcile.Record in the BaseFile, which is a gob stream of lists of them. Gob goes by these names.
type storedRecord struct {
	Path, Target     string
	Kind             byte
	Sum              []byte
	Size, Time, Mode int64
	TimeThere        int64
	ModeThere        int64
	Beside           string
	Gone, Unsure     bool
}

// readBase takes a file that is damaged for none. That loses nothing: files are then compared by their content, and none is trashed.
// One that is only in use is an error, as it can be read later.
func readBase(name string) ([]reconcile.Record, error) {
	base := []reconcile.Record{}
	file, err := disk.Open(name)
	if _, inUse := errors.AsType[*disk.InUseError](err); inUse {
		return nil, &BaseError{name, err}
	} else if err != nil {
		return base, nil
	}
	defer func() { _ = file.Close() }()
	for decoder := gob.NewDecoder(file); ; {
		var some []storedRecord
		if err := decoder.Decode(&some); errors.Is(err, io.EOF) {
			return base, nil
		} else if err != nil {
			return base[:0], nil
		}
		for _, s := range some {
			r := reconcile.Record{There: tree.Stamp{Size: s.Size, ModifiedAt: s.TimeThere, Mode: fs.FileMode(s.ModeThere)}, Beside: s.Beside, Gone: s.Gone, Unsure: s.Unsure}
			r.Entry = tree.Entry{Path: s.Path, Target: s.Target, Kind: tree.Kind(s.Kind), Stamp: tree.Stamp{Size: s.Size, ModifiedAt: s.Time, Mode: fs.FileMode(s.Mode)}}
			if copy(r.Sum[:], s.Sum); r.Path == "" || len(base) > 0 && tree.Compare(base[len(base)-1].Path, r.Path) >= 0 {
				return base[:0], nil
			}
			base = append(base, r)
		}
	}
}

func writeBase(name string, base []reconcile.Record) error {
	var text bytes.Buffer
	encoder := gob.NewEncoder(&text)
	var some []storedRecord
	for records := range slices.Chunk(base, 1000) {
		some = some[:0]
		for i := range records {
			r := &records[i]
			some = append(some, storedRecord{
				r.Path, r.Target, byte(r.Kind), r.Sum[:], r.Size, r.ModifiedAt, int64(r.Mode), r.There.ModifiedAt, int64(r.There.Mode), r.Beside, r.Gone, r.Unsure,
			})
		}
		if err := encoder.Encode(some); err != nil {
			return err
		}
	}
	return disk.Replace(name, text.Bytes())
}

// merged returns base with the changes, of which the last for a path counts. One that is Absent removes its record.
func merged(base, changes []reconcile.Record) []reconcile.Record {
	slices.SortStableFunc(changes, func(a, b reconcile.Record) int { return tree.Compare(a.Path, b.Path) })
	all := changes[:0]
	if len(base) > 0 {
		all = make([]reconcile.Record, 0, len(base)+len(changes))
	}
	for i, change := range changes {
		for len(base) > 0 && tree.Compare(base[0].Path, change.Path) <= 0 {
			if base[0].Path != change.Path {
				all = append(all, base[0])
			}
			base = base[1:]
		}
		if change.Kind != tree.Absent && (i+1 == len(changes) || changes[i+1].Path != change.Path) {
			all = append(all, change)
		}
	}
	return append(all, base...)
}

// recordsFrom returns that of a path and those below it.
func recordsFrom(base []reconcile.Record, path string) []reconcile.Record {
	first, _ := slices.BinarySearchFunc(base, path, func(r reconcile.Record, path string) int { return tree.Compare(r.Path, path) })
	end := first
	for end < len(base) && (base[end].Path == path || tree.Below(base[end].Path, path)) {
		end++
	}
	return base[first:end]
}
