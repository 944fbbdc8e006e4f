package model

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"

	"nbferry/notebook"
)

// ReadPiece is the Call for a part of one of Rules.Files.
const ReadPiece Call = "read a piece"

// SaveNotebook writes a batch job's executed copy, and returns its path.
func (j *Job) SaveNotebook(text string) string {
	defer j.cluster.lock()()
	path := fmt.Sprintf("%s/notebook-%s.ipynb", Home, j.status.ID)
	j.report.Status.Files.Result, j.cluster.rules.Files[path] = path, text
	return path
}

func (s site) ReadPiece(ctx context.Context, path string, from notebook.Position) (notebook.Piece, error) {
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	return ask(ctx, s.conn, ReadPiece, func() (notebook.Piece, error) {
		text, found := s.rules.Files[path]
		if !found {
			return notebook.Piece{}, fs.ErrNotExist
		}
		piece := notebook.Piece{Size: int64(len(text))}
		if piece.Changed = from.Offset > piece.Size || from.Sum != "" && from.Sum != sum(text[:from.Offset]); !piece.Changed {
			piece.Data = []byte(text[from.Offset:min(piece.Size, from.Offset+notebook.PieceSize)])
		}
		return piece, nil
	})
}
