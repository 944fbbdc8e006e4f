package notebook

import (
	"context"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// FreeSpace is what is left where the session folders are kept.
type FreeSpace struct {
	FreeBytes int64
	// Quota is the quota command's warning. It is empty while the user is within their limits.
	Quota string
}

// CheckDisk writes a file beside the session folders, to find out whether a job could.
func (s Site) CheckDisk(ctx context.Context) (FreeSpace, error) {
	parts, err := s.callIn(ctx, remote.Check, "writable")
	answer := byName(parts)
	kib, _ := strconv.ParseInt(answer["free"], 10, 53)
	return FreeSpace{FreeBytes: kib << 10, Quota: strings.TrimSpace(Redact(answer["quota"], ""))}, err
}

// PythonVersion returns the version of the Python that needs no module, or "" if there is none that is new enough.
func (s Site) PythonVersion(ctx context.Context) (string, error) {
	parts, err := s.callIn(ctx, remote.Check, "python_version")
	return oneLine(byName(parts)["python"]), err
}
