package session

import (
	"slices"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Direction is which way files go.
type Direction string

// The directions.
const (
	Upload   Direction = "upload"
	Download Direction = "download"
)

// A CopyRequest asks for files and whole folders to be copied, as by cp -r. A path on this computer is
// absolute, and one on the cluster is read like a request's folder.
type CopyRequest struct {
	Cluster   settings.Cluster `json:"cluster"`
	Direction Direction        `json:"direction"`
	Sources   []notebook.Path  `json:"sources"`
	// Destination is the folder to copy into. Where it is no folder and there is one source, it is the copy's own path.
	Destination notebook.Path `json:"destination"`
	Existing    OnExisting    `json:"existing,omitempty"`
}

// OnExisting is what becomes of a file that is at the destination already, with other content.
type OnExisting string

// The choices. With AskFirst, nothing is copied until ResumeTransfer brings another.
const (
	AskFirst     OnExisting = ""
	Replace      OnExisting = "replace"
	KeepExisting OnExisting = "keep"
	// KeepBoth gives the copy another name, such as "data (2).csv".
	KeepBoth OnExisting = "both"
)

// A TransferID names a Transfer on this computer.
type TransferID string

// TransferState is where a Transfer stands.
type TransferState string

// The states of a Transfer. One that has Failed can be resumed.
const (
	TransferPreparing    TransferState = "preparing"
	TransferAsking       TransferState = "asking"
	TransferCopying      TransferState = "copying"
	TransferReconnecting TransferState = "reconnecting"
	TransferNeedsSignIn  TransferState = "needs-sign-in"
	TransferDone         TransferState = "done"
	TransferFailed       TransferState = "failed"
	TransferCancelled    TransferState = "cancelled"
)

// Over holds once nothing more is copied unasked.
func (s TransferState) Over() bool {
	return s == TransferDone || s == TransferFailed || s == TransferCancelled
}

// A Transfer is one CopyRequest as front ends see it, and as --json prints it. Its paths are for showing.
type Transfer struct {
	ID          TransferID    `json:"id"`
	Cluster     string        `json:"cluster"`
	Direction   Direction     `json:"direction"`
	Sources     []string      `json:"sources"`
	Destination string        `json:"destination"`
	State       TransferState `json:"state"`
	// Status is one plain line, which has the progress, the rate and the time left while files are copied.
	Status   string       `json:"status"`
	Progress CopyProgress `json:"progress"`
	// Existing are the files that are at the destination with other content: those that are asked about, or were kept.
	Existing Paths `json:"existing,omitzero"`
	// Skipped are the files that could not be copied. The others were, and the transfer has then failed.
	Skipped SkippedFiles `json:"skipped,omitzero"`
	Problem *Problem     `json:"problem,omitempty"`
}

// MostListed is how many of a long list of files are named.
const MostListed = 100

// Paths are the first of Count.
type Paths struct {
	Count int      `json:"count"`
	First []string `json:"first,omitempty"`
}

// Add counts a path, and lists it if there is room.
func (p *Paths) Add(path string) {
	if p.Count++; p.Count <= MostListed {
		p.First = append(p.First, path)
	}
}

// And returns both lists as one.
func (p Paths) And(more Paths) Paths {
	first := slices.Concat(p.First, more.First)
	return Paths{p.Count + more.Count, first[:min(len(first), MostListed)]}
}

// SkippedFiles are the first of Count.
type SkippedFiles struct {
	Count int           `json:"count"`
	First []SkippedFile `json:"first,omitempty"`
}

// A SkippedFile could not be copied, with all that is in it. Reason says why in plain words.
type SkippedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// CopyProgress is how far copying has got. Files counts links and folders too.
type CopyProgress struct {
	Files      int   `json:"files"`
	TotalFiles int   `json:"total_files"`
	Bytes      int64 `json:"bytes"`
	TotalBytes int64 `json:"total_bytes"`
	// BytesPerSecond and SecondsLeft are 0 until they are known.
	BytesPerSecond int64 `json:"bytes_per_second,omitempty"`
	SecondsLeft    int   `json:"seconds_left,omitempty"`
}

// Fraction is between 0 and 1. Each file counts for a little more than its size, so that many small ones show progress too.
func (p CopyProgress) Fraction() float64 {
	const perFile = 16 << 10
	return float64(p.Bytes+perFile*int64(p.Files)) / float64(max(1, p.TotalBytes+perFile*int64(p.TotalFiles)))
}

// Spell gives "120 MB of 300 MB · 25 MB/s · 7 s left".
func (p CopyProgress) Spell() string {
	return i18n.Join(" · ",
		i18n.With("copy.progress", i18n.Args{"Done": i18n.FileSize(p.Bytes), "Total": i18n.FileSize(p.TotalBytes)}),
		i18n.When(p.BytesPerSecond > 0, i18n.With("copy.rate", i18n.Args{"Subject": i18n.FileSize(p.BytesPerSecond)})),
		i18n.When(p.SecondsLeft > 0, i18n.With("copy.left", i18n.Args{"Subject": i18n.RoughDuration(time.Duration(p.SecondsLeft) * time.Second)})))
}

// A FileChange is one change to the files on a cluster. Its paths are absolute.
type FileChange struct {
	Kind FileChangeKind `json:"kind"`
	Path notebook.Path  `json:"path"`
	// Name is the new folder's in Path, or Path's new name in its own folder.
	Name string `json:"name,omitempty"`
}

// FileChangeKind tells what a FileChange does.
type FileChangeKind string

// The kinds of FileChange. Neither of the first two replaces what has that name.
const (
	MakeFolder FileChangeKind = "make-folder"
	RenameFile FileChangeKind = "rename"
	// DeleteFile is for good, and takes a folder with all that is in it. Of a link it takes only the link.
	DeleteFile FileChangeKind = "delete"
)

// What can go wrong with a copy or a FileChange.
const (
	CopySourceMissing Code = "copy-source-missing"
	CopyNoFolder      Code = "copy-no-folder"
	CopySameName      Code = "copy-same-name"
	CopyIncomplete    Code = "copy-incomplete"
	CopyClusterFull   Code = "copy-cluster-full"
	CopyLocalFull     Code = "copy-local-full"
	CopyUnavailable   Code = "copy-unavailable"
	CopyTooMany       Code = "copy-too-many-files"
	UnknownTransfer   Code = "unknown-transfer"
	FileNameBad       Code = "file-name-bad"
	FileNameTaken     Code = "file-name-taken"
	FileChangeRefused Code = "file-change-refused"
)
