//go:build linux

package notebook_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

func TestAFileIsReadInPiecesAndOnInOneThatBeginsTheSame(t *testing.T) {
	h := newKeptHome(t)
	path := filepath.Join(h.dir, "-a $(b) 'é'.ipynb")
	content := make([]byte, notebook.PieceSize+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	replace := func(with []byte) {
		require.NoError(t, os.WriteFile(path+".new", with, 0o600))
		require.NoError(t, os.Rename(path+".new", path))
	}
	read := func(from notebook.Position) notebook.Piece {
		piece, err := h.ReadPiece(t.Context(), path, from)
		require.NoError(t, err)
		return piece
	}
	replace(content)
	head, rest := content[:notebook.PieceSize], content[notebook.PieceSize:]
	first := read(notebook.Position{})
	require.True(t, slices.Equal(head, first.Data))
	require.EqualValues(t, len(content), first.Size)
	next := notebook.Position{Offset: notebook.PieceSize, Version: first.Version, Sum: fmt.Sprintf("%x", sha256.Sum256(head))}
	require.Equal(t, rest, read(next).Data)

	replace(slices.Concat(head, []byte("another cell")))
	require.Equal(t, "another cell", string(read(next).Data))

	replace(slices.Concat([]byte("x"), content))
	require.True(t, read(next).Changed)
	next.Sum = ""
	require.Len(t, read(next).Data, len(rest)+1, "with no sum, it is taken to have grown")

	replace(nil)
	require.True(t, read(next).Changed, "it has been cut")
	empty := read(notebook.Position{})
	require.Equal(t, []any{false, int64(0), 0}, []any{empty.Changed, empty.Size, len(empty.Data)})
}

func TestOnlyARegularFileIsReadInPieces(t *testing.T) {
	h := newKeptHome(t)
	pipe := filepath.Join(h.dir, "pipe")
	require.NoError(t, exec.Command("mkfifo", pipe).Run())
	for _, path := range []string{pipe, h.dir, filepath.Join(h.dir, "gone")} {
		_, err := h.ReadPiece(t.Context(), path, notebook.Position{})
		require.ErrorIs(t, err, fs.ErrNotExist, path)
	}
}

func TestASparedSessionsFolderOutlastsItsTime(t *testing.T) {
	h := newKeptHome(t)
	_, _, err := h.Discover(t.Context(), 0, "other", keptBatch)
	require.NoError(t, err)
	require.FileExists(t, h.path(keptBatch, "session.json"))
	require.NoFileExists(t, h.path(keptAttached, "session.json"))
}
