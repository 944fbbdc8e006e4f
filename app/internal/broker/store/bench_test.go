package store

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSave changes one session of a copy of the state folder that "make bench" names, or of a sample.
func BenchmarkSave(b *testing.B) {
	text := read(b, filepath.Join(cmp.Or(os.Getenv("NBFERRY_BENCH_STORE"), format1), files[0]))
	dir, _ := storeWith(b, text)
	s := open(b, dir)
	r := *s.Records()[0]
	for n := 0; b.Loop(); n++ {
		r.Profile = strconv.Itoa(n)
		require.Nil(b, s.Save(r))
	}
}

// Most steps of a session change nothing in its record.
func BenchmarkSaveUnchanged(b *testing.B) {
	dir, _ := storeWith(b, read(b, filepath.Join(format1, files[0])))
	s := open(b, dir)
	r := *s.Records()[0]
	for b.Loop() {
		require.Nil(b, s.Save(r))
	}
}
