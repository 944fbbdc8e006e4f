package notebook

import (
	"context"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// Room is what is left where the session folders are kept.
type Room struct {
	FreeBytes int64
	// Quota is the quota command's warning. It is empty while the user is within their limits.
	Quota string
}

// Room writes a file beside the session folders, to find out whether a job could.
func (s Site) Room(ctx context.Context) (Room, error) {
	parts, err := s.callIn(ctx, remote.Check, "writable")
	answer := files(parts)
	kib, _ := strconv.ParseInt(answer["free"], 10, 53)
	return Room{FreeBytes: kib << 10, Quota: strings.TrimSpace(Redact(answer["quota"], ""))}, err
}

// Python returns the version of the Python that needs no module, or "" if there is none that is new enough.
func (s Site) Python(ctx context.Context) (string, error) {
	parts, err := s.callIn(ctx, remote.Check, "python_version")
	return oneLine(files(parts)["python"]), err
}
