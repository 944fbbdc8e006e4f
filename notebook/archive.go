package notebook

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io/fs"
	"strings"
)

// jobArchive returns the folders' files, side by side, as a .tar.gz in base64. Every start waits for them to cross
// the student's uplink, and this is less than half their size.
func jobArchive(folders ...fs.FS) (string, error) {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	compressed := gzip.NewWriter(encoded)
	archive := tar.NewWriter(compressed)
	for _, folder := range folders {
		names, _ := fs.Glob(folder, "*")
		for _, name := range names {
			data, err := fs.ReadFile(folder, name)
			if err != nil {
				return "", err
			}
			data = []byte(unixLines(string(data)))
			if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}); err != nil {
				return "", err
			}
			if _, err := archive.Write(data); err != nil {
				return "", err
			}
		}
	}
	err := errors.Join(archive.Close(), compressed.Close(), encoded.Close())
	return text.String(), err
}
