package notebook

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"nbferry/notebook/internal/job"
)

var onlyForBatch, onlyForJupyter = regexp.MustCompile(`^(batch\.sh|execute\.py)$`), regexp.MustCompile(`^(keep|tab|sockets)`)

// jobArchive returns the job's scripts as a .tar.gz in base64. Every start waits for them to cross
// the student's uplink, and this is less than half their size.
func jobArchive(batch bool) (string, error) {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	compressed := gzip.NewWriter(encoded)
	archive := tar.NewWriter(compressed)
	names, _ := fs.Glob(job.Files, "*")
	for _, name := range names {
		if !batch && onlyForBatch.MatchString(name) || batch && onlyForJupyter.MatchString(name) {
			continue
		}
		data, err := job.Files.ReadFile(name)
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
	err := errors.Join(archive.Close(), compressed.Close(), encoded.Close())
	return text.String(), err
}
