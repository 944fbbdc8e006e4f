package project

import (
	"context"
	"slices"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook/tree"
)

// A round is one call of Round.
type round struct {
	*Project
	Options
	ctx     context.Context
	cluster tree.Tree
	report  Report
	// answered is set once the options have settled a question.
	answered bool
	// afterEach, if set, is called when a file has been copied or has failed.
	afterEach func()

	// The rest is one pass's. changes are to the base, and stale is set once a file was not as it had been listed.
	listed  [2]tree.Listing
	ignorer *ignorer
	changes []reconcile.Record
	stale   bool
}

func (r *round) tree(s side) tree.Tree { return [2]tree.Tree{local.Tree{}, r.cluster}[s] }
func (r *round) rootOf(s side) string  { return [2]string{r.Folder, r.root}[s] }

// pass looks at both sides and acts on what it sees. It reports whether there is a reason to look again.
func (r *round) pass(last bool) (again bool, err error) {
	r.report.Question, r.report.Skipped, r.stale = nil, nil, false
	if err := r.list(); err != nil {
		return false, err
	}
	if q := r.doubt(); q != nil {
		if again, err = r.settle(q); again || err != nil || r.report.Question != nil || r.Quick {
			return again, err
		}
	}
	if r.listed[there].Failure != nil && !r.DryRun {
		if err := r.makeRoot(there); err != nil {
			return false, err
		}
	}
	r.noteUnreadable()
	r.markIgnored()
	if err := r.fillSums(); err != nil {
		return false, err
	}
	steps := r.holdBack(slices.DeleteFunc(reconcile.Plan(r.snapshots(), r.Restore), func(step reconcile.Step) bool {
		if step.Action == reconcile.Blocked && !r.Quick {
			r.skip(step.Path(), &tree.Failure{Cause: tree.InTheWay})
		}
		return step.Action == reconcile.Blocked || r.inTransit[step.Path()] && !r.DryRun
	}))
	if r.DryRun {
		r.foretell(steps)
		return false, nil
	}
	if q := r.report.Question; r.SendOnly && q != nil && slices.ContainsFunc(q.Large, func(one Large) bool { return !one.Fetch }) {
		return false, nil
	}
	if r.Quick {
		steps = r.onlySends(steps)
	}
	if cleared, err := r.clearTheWay(steps); err != nil || cleared && !last {
		return true, err
	}
	err = r.copyAll(steps)
	r.report.Unfinished = r.report.Unfinished || r.stale && (r.Background || last)
	return r.stale && !r.Background && r.report.Bulk == nil, err
}

// settle answers a question about a whole folder where the options can, and otherwise asks it. It reports whether the listings are now outdated.
func (r *round) settle(q *Question) (outdated bool, _ error) {
	switch {
	case r.Quick:
		r.report.Unfinished = true
	case r.answer(q):
		return true, nil
	case q.About == MissingHere && len(r.listed[there].Entries) == 0:
		return false, &FolderError{Path: r.Folder}
	case r.Refill && q.About != TooMany:
		// With nothing in common, each side gets all that the other has.
		r.changes, r.base, r.Doubted = append(r.changes, forgetting(r.base)...), []reconcile.Record{}, false
		if q.About == MissingHere && !r.DryRun {
			return false, r.makeRoot(here)
		}
	default:
		r.report.Question = q
	}
	return false, nil
}

func (r *round) makeRoot(s side) error {
	results, err := r.tree(s).Do(r.ctx, []tree.Op{{Verb: tree.MakeAll, Root: r.rootOf(s)}})
	if err == nil && results[0].Failure != nil {
		return &FolderError{Path: r.rootOf(s), OnCluster: s == there, NoRoom: s == there && results[0].Failure.Has(tree.Full), Detail: results[0].Failure.Detail}
	}
	return err
}

// holdBack takes out the steps that wait for an answer, or that the answer has left out.
func (r *round) holdBack(steps []reconcile.Step) []reconcile.Step {
	q := &Question{About: TooLarge, Large: findLarge(steps, r.Choices, r.fetchedUnasked)}
	held := pathSet{}
	for _, one := range q.Large {
		held[one.Path] = true
	}
	switch {
	case r.Quick:
		// It cannot see what is held on the way down, so it leaves the question as it is.
		known := setOf(r.Held)
		r.report.Unfinished = slices.ContainsFunc(q.Large, func(one Large) bool { return !known[one.Path] })
	case len(held) == 0:
		r.Held = nil
	case !r.answer(q):
		r.Held, r.report.Question = held.list(), q
	case r.Agree:
		return steps
	}
	return slices.DeleteFunc(steps, func(step reconcile.Step) bool {
		e, _ := source(step)
		return e != nil && held.covering(e.Path) != ""
	})
}

// onlySends leaves all that needs to know the cluster's folder to a round that looks at it.
func (r *round) onlySends(steps []reconcile.Step) []reconcile.Step {
	return slices.DeleteFunc(steps, func(step reconcile.Step) bool {
		if step.Action == reconcile.Trash || step.Action == reconcile.SetAside {
			r.report.Unfinished = true
		}
		return step.Action != reconcile.Send && (step.Action != reconcile.Agree || step.Base.Unsure)
	})
}

// foretell reports what the steps would do.
func (r *round) foretell(steps []reconcile.Step) {
	for i, step := range steps {
		switch step.Action {
		case reconcile.Trash:
			r.report.Trashed = append(r.report.Trashed, step.Path())
		case reconcile.SetAside, reconcile.FetchBeside:
			r.report.Conflicts = append(r.report.Conflicts, Conflict{step.Path(), r.conflictName(step.Path())})
		case reconcile.Send, reconcile.Fetch:
			if e, from := source(step); e.Kind != tree.Folder || i+1 == len(steps) || !tree.Below(steps[i+1].Path(), e.Path) {
				r.noteCopied(from, e.Path)
			}
		default:
		}
	}
}

func (r *round) noteCopied(from side, path string) {
	list := [2]*[]string{&r.report.Sent, &r.report.Fetched}[from]
	*list = append(*list, path)
}

func isChanging(why *tree.Failure) bool { return why.Has(tree.Changed) || why.Has(tree.Missing) }

// skip reports a file that was not copied. In the background, one that is changing just waits for the next round.
func (r *round) skip(path string, why *tree.Failure) {
	changing := isChanging(why)
	if r.stale = r.stale || changing; !changing || !r.Background {
		r.report.Skipped = append(r.report.Skipped, files.Skipped{Path: path, Failure: why})
	}
}

func forgetting(records []reconcile.Record) (changes []reconcile.Record) {
	for _, record := range records {
		changes = append(changes, reconcile.Record{Entry: tree.Entry{Path: record.Path}})
	}
	return changes
}

// saveChanges follows every pass, however that has ended.
func (r *round) saveChanges() error {
	changes := r.changes
	if r.changes, r.listed = nil, [2]tree.Listing{}; len(changes) == 0 || r.DryRun {
		return nil
	}
	r.base = merged(r.base, changes)
	if err := writeBase(r.BaseFile, r.base); err != nil {
		return &BaseError{r.BaseFile, err}
	}
	return nil
}
