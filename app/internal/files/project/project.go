// Package project keeps a folder on this computer in step with one on a cluster, one round at a time.
// Package reconcile decides what a round does, and the caller when there is one.
package project

import (
	"context"
	"time"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook"
	"nbferry/notebook/tree"
)

const (
	// MostFiles is how many files, folders and links either side may have.
	MostFiles = 250_000
	// Trash is the folder in the cluster's, to which deleted files go.
	Trash = ".nbferry-trash"
	// passes is how often a round looks again, after it has moved something out of the way or met a file that was changing.
	passes = 4
)

// A Project is one pair of folders. Only its Meter may be used during a round.
type Project struct {
	// Folder is on this computer. Dir is on the cluster, as it was typed.
	Folder, Dir string
	// ConflictTag goes into the name of the cluster's version of a file that had changed on both sides.
	ConflictTag string
	// BaseFile keeps what the folders last had in common.
	BaseFile string
	Choices
	// Partials are the large files that may have been begun on the cluster, and on this computer.
	Partials [2][]move.Partial
	// Claim, if set, can refuse the cluster's folder before each round.
	Claim func(root string, dryRun bool) error
	Meter move.Meter

	// base is nil until it has been read.
	base []reconcile.Record
	// root is Dir as rootOn has resolved it.
	root   string
	rootOn tree.Tree
	// summed are files that have been read and are in no record, and failed those that could not be copied.
	summed [2]map[string]tree.Entry
	failed map[string]failure
	// fetchedUnasked is the bytes of the new large files that have come since the last answer, as a job may write one at every epoch.
	fetchedUnasked int64
	// bulk is nil unless one is under way. inTransit are those of its files that have not been adopted.
	bulk      *Bulk
	inTransit pathSet
}

// Choices are what the user has said, or has yet to say. Each path stands for all that is below it too.
type Choices struct {
	// LeftOut is not even listed. KeptHere is as if a .gitignore named it.
	LeftOut  []notebook.Path `json:"left_out,omitempty"`
	KeptHere []notebook.Path `json:"kept_here,omitempty"`
	Agreed   []notebook.Path `json:"agreed,omitempty"`
	Held     []notebook.Path `json:"held,omitempty"`
	// Doubted is set from when this computer's folder is missing or empty until that is answered, or most of its files are back.
	Doubted bool `json:"doubted,omitempty"`
}

// Options tell a round how far to go.
type Options struct {
	// Quick takes the cluster's folder to be as it last was, and only sends.
	Quick bool
	// Background passes over large files that are being written, and files that have just failed.
	Background bool
	// Restore sends again what was deleted on the cluster.
	Restore bool
	// SendOnly leaves what is to be fetched to the next round, and does nothing while there is a question about what is to be sent.
	SendOnly bool
	// Fresh is that of the cluster's tree.ScanRequest.
	Fresh bool
	// Last is for when no job is left. It sends only what takes no time.
	Last bool
	// Defer leaves what would hold up the next round to a Bulk.
	Defer  bool
	DryRun bool
	// TakeIn forgets what was left out.
	TakeIn bool
	// Refill and Emptied answer a question about a folder that is missing or empty. Agree and LeaveOut answer one about size.
	Refill, Emptied, Agree, LeaveOut bool
	// Reached, if set, is told of the round's stages, with what is known by then.
	Reached func(Stage, *Report)
}

// A Stage is how far a round has got.
type Stage int

// The Stages. One that has nothing to copy leaves Sending or Fetching out.
const (
	Planned Stage = iota
	Sending
	Fetching
)

// A Report is what a round did, or would do.
type Report struct {
	// Root is the cluster's folder.
	Root                   string
	Sent, Fetched, Trashed []string
	Conflicts              []Conflict
	Skipped                []files.Skipped
	// NoRoomThere and NoRoomHere name a file that a full disk or quota has kept out.
	NoRoomThere, NoRoomHere string
	Question                *Question
	// Listed is how many entries were listed on the cluster, and LocalTime how long it took to list this computer's.
	Listed    int
	LocalTime time.Duration
	// Unfinished is set where something is left for a round that is not Quick.
	Unfinished bool
	// Postponed names a large file that is left to a later round, as it is being written or must wait for a Bulk.
	Postponed string
	// Bulk is what has been deferred, if anything. Unsent is set where a Last round has left files for the next start.
	Bulk   *Bulk
	Unsent bool
}

// A Conflict is a path that had changed on both sides. The cluster's version is now at Copy.
type Conflict struct{ Path, Copy string }

// A Question holds back what is Large, or else the whole round.
type Question struct {
	About Subject
	Large []Large
}

// A Subject is what a Question is about.
type Subject int

// The Subjects.
const (
	TooLarge Subject = iota
	TooMany
	MissingHere
	EmptyHere
	EmptyThere
)

// A FolderError is a folder that cannot be one of a project's.
type FolderError struct {
	Path      string
	OnCluster bool
	// TooWide is set for one that holds a home folder. Any other is missing, no folder, or cannot be read or made.
	TooWide bool
	NoRoom  bool
	Detail  string
}

func (e *FolderError) Error() string { return e.Path + " cannot be a project's folder: " + e.Detail }

// A BaseError is a failure to read or write the BaseFile.
type BaseError struct {
	File string
	Err  error
}

func (e *BaseError) Error() string { return e.Err.Error() }

func (e *BaseError) Unwrap() error { return e.Err }

// Round brings the folders into step. Its errors are a *FolderError, a *BaseError, and those of Claim and the cluster's Tree.
func (p *Project) Round(ctx context.Context, cluster tree.Tree, o Options) (Report, error) {
	r := &round{Project: p, Options: o, ctx: ctx, cluster: cluster}
	if o.Reached == nil {
		r.Reached = func(Stage, *Report) {}
	}
	if err := p.wake(); err != nil {
		return r.report, err
	}
	if !o.Background {
		clear(p.failed)
	}
	if err := p.adoptFinished(); err != nil {
		return r.report, err
	}
	if o.DryRun {
		defer func(base []reconcile.Record, choices Choices) { p.base, p.Choices = base, choices }(p.base, p.Choices)
	}
	if o.TakeIn {
		p.LeftOut, p.KeptHere = nil, nil
	}
	err := r.resolve()
	if err == nil && p.Claim != nil {
		err = p.Claim(p.root, o.DryRun)
	}
	for left, again := passes, true; err == nil && again && left > 0; left-- {
		again, err = r.pass(left == 1)
		if unsaved := r.saveChanges(); err == nil {
			err = unsaved
		}
	}
	if err == nil && o.LeaveOut && !r.answered {
		r.leaveSkippedOut()
	}
	return r.report, err
}

// Rest frees the memory that only a round needs.
func (p *Project) Rest() {
	p.base, p.summed, p.failed, p.rootOn = nil, [2]map[string]tree.Entry{}, nil, nil
}

// wake undoes Rest.
func (p *Project) wake() (err error) {
	if p.base == nil {
		p.failed, p.fetchedUnasked = map[string]failure{}, 0
		p.base, err = readBase(p.BaseFile)
	}
	return err
}
