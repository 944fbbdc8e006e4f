package notebook

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// PieceSize is the most that one read gives. Other scripts get their turn in the shell between two.
const PieceSize = 1 << 20

// A Position is how far a file has been read. The zero value is its start.
type Position struct {
	Offset int64 `json:"offset,omitempty"`
	// Version is the last Piece's.
	Version string `json:"version,omitempty"`
	// Sum is the SHA-256 of what has been read, in hex. A file that only grows needs none.
	Sum string `json:"sum,omitempty"`
}

// A Piece is a part of a file, as it is on the cluster: nothing in it is redacted.
type Piece struct {
	Data []byte `json:"data,omitempty"`
	// Size is the whole file's, and Version changes whenever the file does.
	Size    int64  `json:"size,omitempty"`
	Version string `json:"version,omitempty"`
	// Changed is set, with no Data, where what has been read is no longer how the file begins.
	Changed bool `json:"changed,omitempty"`
}

// ReadPiece reads on in the file at an absolute path. It may fail with fs.ErrNotExist or fs.ErrPermission.
// A running notebook's copy is replaced every few seconds, but its earlier cells stay as they are, so the reading goes on in the new one.
func (s Site) ReadPiece(ctx context.Context, path string, from Position) (Piece, error) {
	parts, err := s.callIn(ctx, remote.Piece, "piece", path, strconv.FormatInt(max(0, from.Offset), 10), strconv.Itoa(PieceSize), from.Version, from.Sum)
	if err != nil {
		return Piece{}, err
	}
	answer := byName(parts)
	if _, missing := answer["missing"]; missing {
		return Piece{}, fs.ErrNotExist
	}
	piece := Piece{Version: oneLine(answer["version"])}
	if _, err := fmt.Sscan(piece.Version, &piece.Size); err != nil {
		return Piece{}, fs.ErrPermission
	}
	if _, piece.Changed = answer["changed"]; piece.Changed {
		return piece, nil
	}
	data, err := unpackPiece(answer["data"])
	if err != nil {
		return Piece{}, fmt.Errorf("reading %s: %w", path, err)
	}
	// It is longer where the file has grown since its size was taken, and shorter where it was cut or has gone stale on NFS.
	want := min(piece.Size-from.Offset, PieceSize)
	if piece.Changed = want < 0 || int64(len(data)) < want; !piece.Changed {
		piece.Data = data[:want]
	}
	return piece, nil
}

func unpackPiece(text string) ([]byte, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(unpacked, PieceSize))
	return data, errors.Join(err, unpacked.Close())
}
