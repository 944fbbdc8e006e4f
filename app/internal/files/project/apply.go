package project

import (
	"errors"
	"slices"
	"time"

	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/tree"
)

const (
	// In the background, a large file waits until it has been left alone for settleTime, and one that has failed waits for retryTime.
	settleTime = 5 * time.Second
	retryTime  = 10 * time.Minute
	// inUseRetryTime takes its place for a file that another program had open, since closing that leaves no trace.
	inUseRetryTime = 20 * time.Second
)

// A failure is a file that could not be copied as it then was.
type failure struct {
	why   *tree.Failure
	stamp tree.Stamp
	at    time.Time
}

func (f failure) isRecent() bool {
	if f.why.Has(tree.InUse) {
		return time.Since(f.at) < inUseRetryTime
	}
	return time.Since(f.at) < retryTime
}

// record notes that both sides have the content of e, with these stamps.
func (r *round) record(e tree.Entry, stamps [2]tree.Stamp) {
	e.Stamp, e.Ignored = stamps[here], false
	unsure := e.Kind == tree.File && (mayChangeUnseen(stamps[here], r.listed[here].At) || mayChangeUnseen(stamps[there], r.listed[there].At))
	r.changes = append(r.changes, reconcile.Record{Entry: e, There: stamps[there], Unsure: unsure})
}

// copyAll carries out the steps that rename nothing.
func (r *round) copyAll(steps []reconcile.Step) error {
	var items [2][]move.Item
	roots := [2]*move.Roots{{From: r.Folder, To: r.root}, {From: r.root, To: r.Folder}}
	waiting := ""
	r.changes = slices.Grow(r.changes, len(steps))
	for _, step := range steps {
		switch e, from := source(step); {
		case step.Action == reconcile.Agree:
			r.record(*step.Here, [2]tree.Stamp{step.Here.Stamp, step.There.Stamp})
		case step.Action == reconcile.MarkGone:
			gone := *step.Base
			gone.Gone, gone.Unsure = true, false
			r.changes = append(r.changes, gone)
		case step.Action == reconcile.Forget:
			r.changes = append(r.changes, forgetting([]reconcile.Record{*step.Base})...)
		case e == nil || tree.Below(e.Path, waiting):
		case r.waits(e, from):
			waiting = e.Path
		default:
			items[from] = append(items[from], r.itemOf(step, roots[from]))
		}
	}
	if r.SendOnly {
		items[there] = nil
	}
	if err := r.keepPartials(items); err != nil {
		return err
	}
	if r.Last && bytesToCopy(items[here]) > bulkAbove {
		// Whoever has stopped a job in the middle of its upload does not want to wait for that.
		items[here], r.report.Unsent = nil, true
	}
	if r.Defer {
		items = r.deferBulk(items)
	}
	r.Reached(Planned, &r.report)
	return r.copyBothWays(items)
}

// copyBothWays fetches first, as nobody waits for what is sent but a start, which fetches nothing. A full disk on one side does not stop the other way.
func (r *round) copyBothWays(items [2][]move.Item) error {
	if err := r.copy(there, items[there], Fetching); err != nil {
		return err
	}
	return r.copy(here, items[here], Sending)
}

// keepPartials notes the large files that are about to be begun, and discards what earlier rounds have left of any others.
func (r *round) keepPartials(items [2][]move.Item) error {
	for _, from := range []side{here, there} {
		needed := move.PartialsOf(items[from])
		others := move.Without(r.Partials[from], needed)
		if !r.Quick && r.bulk == nil && (from == here || !r.SendOnly) {
			if err := move.Discard(r.ctx, r.tree(1-from), others); err != nil {
				return err
			}
			others = nil
		}
		r.Partials[from] = append(needed, others...)
	}
	return nil
}

func (r *round) waits(e *tree.Entry, on side) bool {
	if !r.Background {
		return false
	}
	// A quick round cannot learn what a file was in the way of.
	if before := r.failed[e.Path]; before.stamp == e.Stamp && before.isRecent() && (r.Quick || !isChanging(before.why)) {
		r.noteFailure(on, e.Path, before.why)
		return true
	}
	unsettled := e.Size > tree.BlockSize && r.listed[on].At.Sub(time.Unix(0, e.ModifiedAt)).Abs() < settleTime
	if unsettled {
		r.report.Postponed = e.Path
	}
	return unsettled
}

func (r *round) itemOf(step reconcile.Step, roots *move.Roots) move.Item {
	e, from := source(step)
	item := move.Item{Roots: roots, From: e, To: e.Path, Over: (1 - from).of(step.Row), Mode: e.Mode}
	switch {
	case step.Action == reconcile.FetchBeside:
		item.To, item.Over = r.besideOf(step)
	case item.Over != nil:
		// The run bit goes along only if it has changed on its own side.
		changed := e.Runs() != [2]tree.Stamp{step.Base.Stamp, step.Base.There}[from].Runs()
		item.Mode = move.Replacing(item.Over.Mode, changed && e.Runs() || !changed && item.Over.Runs())
	}
	return item
}

func (r *round) copy(from side, items []move.Item, stage Stage) error {
	if len(items) == 0 {
		return nil
	}
	r.Meter.Reset(0, 0)
	r.Meter.Expect(items)
	r.Reached(stage, &r.report)
	left, filled := make(map[*move.Item]bool, len(items)), map[string]bool{}
	for i := range items {
		left[&items[i]], filled[tree.Parent(items[i].To)] = true, true
	}
	// What has arrived here counts as the user's own from then on, so it must outlast a power cut.
	mover := move.Mover{From: r.tree(from), To: r.tree(1 - from), Meter: &r.Meter, Durable: from == there}
	mover.Done = func(item *move.Item, outcome move.Outcome) {
		if delete(left, item); outcome.Failure != nil {
			r.fail(from, item, outcome.Failure)
		} else if r.copied(from, item, outcome); !filled[item.To] {
			r.noteCopied(from, item.To)
		}
		if r.afterEach != nil {
			r.afterEach()
		}
	}
	err := mover.Move(r.ctx, items)
	full, isFull := errors.AsType[*move.FullError](err)
	if !isFull {
		return err
	}
	// The rest would only fill the disk again at each round, and keep Jupyter from saving.
	r.fail(from, full.Item, full.Failure)
	for item := range left {
		r.failed[item.From.Path] = failure{full.Failure, item.From.Stamp, time.Now()}
	}
	return move.Discard(r.ctx, r.tree(1-from), move.PartialsOf(items))
}

func (r *round) copied(from side, item *move.Item, outcome move.Outcome) {
	e := *item.From
	e.Sum = outcome.Sum
	var stamps [2]tree.Stamp
	stamps[from], stamps[1-from] = e.Stamp, outcome.Stamp
	if from == there && item.Over == nil && e.Size >= largeFile && setOf(r.Agreed).covering(e.Path) == "" {
		r.fetchedUnasked += e.Size
	}
	if r.record(e, stamps); item.To == e.Path {
		return
	}
	// The file of that name here has other content, whatever its time.
	record := &r.changes[len(r.changes)-1]
	if record.ModifiedAt, record.Beside = 0, item.To; item.Over == nil {
		r.report.Conflicts = append(r.report.Conflicts, Conflict{e.Path, item.To})
	}
}

func (r *round) fail(from side, item *move.Item, why *tree.Failure) {
	e := item.From
	r.failed[e.Path] = failure{why, e.Stamp, time.Now()}
	// What it was to replace may have other content under the same size and time, so the next pass reads both.
	if records := recordsFrom(r.base, e.Path); why.Has(tree.Changed) && len(records) > 0 && records[0].Kind == tree.File {
		doubted := records[0]
		if doubted.Unsure = true; item.To == doubted.Beside && r.isEdited(item.Over) {
			doubted.Beside = ""
		}
		r.changes = append(r.changes, doubted)
	}
	r.noteFailure(from, e.Path, why)
}

func (r *round) noteFailure(from side, path string, why *tree.Failure) {
	if noRoom := [2]*string{&r.report.NoRoomThere, &r.report.NoRoomHere}[from]; !why.Has(tree.Full) {
		r.skip(path, why)
	} else if *noRoom == "" {
		*noRoom = path
	}
}
