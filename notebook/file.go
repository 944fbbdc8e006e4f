package notebook

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"

	"nbferry/notebook/internal/remote"
)

// ErrJobOnly means that a path holds a variable that the login node lacks, and a job may have.
var ErrJobOnly = errors.New("the path holds a variable that is not set on the login node")

// ReadFile returns up to a byte more than 1 MB of a file, which is named like a Request's Requirements.
func (s Site) ReadFile(ctx context.Context, path, dir string) ([]byte, error) {
	parts, err := s.callIn(ctx, remote.Places, "read_file", path, dir)
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 0:
		return nil, fs.ErrNotExist
	case parts[0].Name != "text":
		return nil, ErrJobOnly
	}
	return base64.StdEncoding.DecodeString(parts[0].Text)
}
