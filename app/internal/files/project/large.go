package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"nbferry/app/internal/files/reconcile"
	"nbferry/notebook"
	"nbferry/notebook/tree"
)

const (
	// AskAbove is how much one round copies each way without a question.
	AskAbove = 200 << 20
	// A file of largeFile or more is asked about by itself, so that the small ones beside it can go on.
	largeFile = 20 << 20
)

// Large is a file or a folder that is held back.
type Large struct {
	Path  string
	Fetch bool
	Bytes int64
	Files int
}

// A pathSet has each of its paths stand for all that is below it too.
type pathSet map[string]bool

func setOf(paths []notebook.Path) pathSet {
	set := pathSet{}
	for _, path := range paths {
		set[string(path)] = true
	}
	return set
}

// covering returns the member that is the path or holds it, or else nothing.
func (s pathSet) covering(path string) string {
	for len(s) > 0 && path != "" {
		if s[path] {
			return path
		}
		path = tree.Parent(path)
	}
	return ""
}

func (s pathSet) list() (paths []notebook.Path) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		paths = append(paths, notebook.Path(path))
	}
	return paths
}

// source is what a step copies, and from which side. It is nil for any other step.
func source(step reconcile.Step) (*tree.Entry, side) {
	switch step.Action {
	case reconcile.Send:
		return step.Here, here
	case reconcile.Fetch, reconcile.FetchBeside:
		return step.There, there
	default:
		return nil, here
	}
}

// findLarge returns what is to be held back, largest first: all that was held before, and whatever brings the rest within the limit.
func findLarge(steps []reconcile.Step, choices Choices, fetchedUnasked int64) (large []Large) {
	agreed, held := setOf(choices.Agreed), setOf(choices.Held)
	for _, from := range []side{here, there} {
		var copied []*tree.Entry
		for _, step := range steps {
			if e, s := source(step); e != nil && s == from && e.Kind == tree.File && agreed.covering(e.Path) == "" {
				copied = append(copied, e)
			}
		}
		holdLargest(copied, held, [2]int64{0, fetchedUnasked}[from])
		totals := map[string]Large{}
		for _, e := range copied {
			if path := held.covering(e.Path); path != "" {
				totals[path] = Large{path, from == there, totals[path].Bytes + e.Size, totals[path].Files + 1}
			}
		}
		large = slices.AppendSeq(large, maps.Values(totals))
	}
	slices.SortFunc(large, func(a, b Large) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path)) })
	return large
}

func holdLargest(copied []*tree.Entry, held pathSet, earlier int64) {
	rest := slices.DeleteFunc(slices.Clone(copied), func(e *tree.Entry) bool { return held.covering(e.Path) != "" })
	if earlier+bytesOf(rest) <= AskAbove {
		return
	}
	// groups has the smaller files by what they are in at the top.
	groups := map[string][]*tree.Entry{}
	var left int64
	for _, e := range rest {
		if top, _, _ := strings.Cut(e.Path, "/"); e.Size < largeFile {
			groups[top], left = append(groups[top], e), left+e.Size
		} else {
			held[e.Path] = true
		}
	}
	for _, group := range slices.SortedFunc(maps.Values(groups), func(a, b []*tree.Entry) int {
		return cmp.Or(cmp.Compare(bytesOf(b), bytesOf(a)), cmp.Compare(a[0].Path, b[0].Path))
	}) {
		if left <= AskAbove {
			return
		}
		// The files are in order, so the first and the last tell what all are in.
		common := group[0].Path
		for len(group) > 1 && !tree.Below(group[len(group)-1].Path, common) {
			common = tree.Parent(common)
		}
		held[common], left = true, left-bytesOf(group)
	}
}

func bytesOf(entries []*tree.Entry) (total int64) {
	for _, e := range entries {
		total += e.Size
	}
	return total
}

// answer settles a question about size as the options say, and reports whether they did.
func (r *round) answer(q *Question) bool {
	if !(r.LeaveOut && (q.About == TooLarge || q.About == TooMany) || r.Agree && q.About == TooLarge) {
		return false
	}
	leftOut, keptHere, agreed := setOf(r.LeftOut), setOf(r.KeptHere), setOf(r.Agreed)
	for _, one := range q.Large {
		switch {
		case r.Agree:
			agreed[one.Path] = true
		case one.Fetch || q.About == TooMany:
			leftOut[one.Path] = true
		default:
			keptHere[one.Path] = true
		}
	}
	r.LeftOut, r.KeptHere, r.Agreed, r.Held = leftOut.list(), keptHere.list(), agreed.list(), nil
	r.answered, r.fetchedUnasked = true, 0
	return true
}

// leaveSkippedOut is what LeaveOut means where there was no question: files that can never be copied are to be left in peace.
func (r *round) leaveSkippedOut() {
	leftOut := setOf(r.LeftOut)
	for _, one := range r.report.Skipped {
		leftOut[one.Path] = true
	}
	r.LeftOut, r.report.Skipped = leftOut.list(), nil
}
