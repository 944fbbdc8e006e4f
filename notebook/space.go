package notebook

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// Disk is what a job says of the room in Jupyter's folder.
type Disk string

// The states of a Disk that is short of room.
const (
	DiskLow  Disk = "disk-low"
	DiskFull Disk = "disk-full"
)

// Space is the room that one kind of nbferry's files takes in one place.
type Space struct {
	Kind   SpaceKind `json:"kind"`
	Folder string    `json:"folder"`
	Bytes  int64     `json:"size_bytes"`
	Files  int       `json:"files"`
}

// SpaceKind tells what takes a Space.
type SpaceKind string

// The kinds of Space.
const (
	SpaceEnvironments SpaceKind = "environments"
	SpaceShared       SpaceKind = "shared-environment" // one that this user has built for a class
	SpaceEnded        SpaceKind = "ended-sessions"
	SpaceLive         SpaceKind = "live-sessions"
	SpaceHomes        SpaceKind = "homes"     // what stands in for home, in a container or where that is read-only
	SpaceRecords      SpaceKind = "records"   // all else in .nbferry
	SpaceMoved        SpaceKind = "moved"     // the user's own files, in nbferry-files
	SpacePipCache     SpaceKind = "pip-cache" // filled by nbferry's builds, and by the user's own pip
)

// spaceFolders start in .nbferry. pip's cache and a shared environment are places of their own.
var spaceFolders = map[SpaceKind]string{
	SpaceEnvironments: "envs", SpaceEnded: "sessions", SpaceLive: "sessions", SpaceHomes: "home", SpaceRecords: ".", SpaceMoved: "../nbferry-files",
}

// Space measures all that nbferry keeps, in every place, largest first. It counts files, which can be slow.
func (s Site) Space(ctx context.Context) ([]Space, error) {
	parts, err := s.inBackground().callIn(ctx, remote.Storage, "space")
	all := []Space{}
	for _, place := range groups(parts, "place") {
		for _, part := range place[1:] {
			kind := SpaceKind(part.Name)
			space := Space{Kind: kind, Folder: path.Join(oneLine(place[0].Text), spaceFolders[kind])}
			space.Bytes, space.Files = readSize(part.Text)
			all = append(all, space)
		}
	}
	slices.SortStableFunc(all, func(a, b Space) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return all, err
}

// ClearEnded removes the folders of all closed sessions now. What is the user's in them is moved.
func (s Site) ClearEnded(ctx context.Context) error {
	_, err := s.inBackground().callIn(ctx, remote.Storage, "clear_ended")
	return err
}

// ClearPipCache removes what pip has downloaded or built, and would again if it needed to.
func (s Site) ClearPipCache(ctx context.Context) error {
	_, err := s.inBackground().callIn(ctx, remote.Storage, "clear_pip_cache")
	return err
}

// MovedFiles returns the visible folders that have received files of the user's during the last week.
func (s Site) MovedFiles(ctx context.Context) ([]string, error) {
	parts, err := s.callIn(ctx, remote.Storage, "moved")
	return lines(parts, "moved"), err
}

// readSize reads KiB and a count of files.
func readSize(text string) (bytes int64, files int) {
	kib, count, _ := strings.Cut(text, " ")
	size, _ := strconv.ParseUint(kib, 10, 50)
	return int64(size) << 10, number(count)
}

// FreeSpace is what is left where the session folders are kept.
type FreeSpace struct {
	FreeBytes int64
	// Quota is the quota command's warning. It is empty while the user is within their limits.
	Quota string
}

// CheckDisk writes a file beside the session folders, to find out whether a job could.
func (s Site) CheckDisk(ctx context.Context) (FreeSpace, error) {
	script := s.scriptWithPlaces(remote.Check)
	script.Call("writable")
	parts, err := s.inBackground().run(ctx, script)
	answer := byName(parts)
	kib, _ := strconv.ParseInt(answer["free"], 10, 53)
	return FreeSpace{FreeBytes: kib << 10, Quota: strings.TrimSpace(Redact(answer["quota"], ""))}, err
}
