// Package reconcile decides what to do about a project's two folders, from three snapshots: each side as it is,
// and what they last had in common. It is pure, and knows nothing of how the steps are carried out.
//
// No step loses content that only one side has, and none deletes or renames anything on this computer.
package reconcile

import (
	"iter"
	"slices"

	"nbferry/notebook/tree"
)

// A Record is what both sides had at a path when they were last in step. Its Entry has this computer's Stamp.
type Record struct {
	tree.Entry
	// There is the cluster's Stamp. Gone is set once it has been deleted there.
	There tree.Stamp
	Gone  bool
	// Beside is where this computer has that content, after a FetchBeside.
	Beside string
	// Unsure is set where a side was written so shortly before it was listed that another write could leave its Stamp as it is.
	Unsure bool
}

// Snapshots are in the order of tree.Compare. Here is this computer, and There the cluster.
type Snapshots struct {
	Base        []Record
	Here, There []tree.Entry
}

// An Action is what a Step does.
type Action int

// The Actions.
const (
	// Send and Fetch copy, in the place of what the other side has.
	Send Action = iota
	Fetch
	// Trash moves what the cluster has, with all that is in it, to the trash there.
	Trash
	// SetAside settles a conflict: it gives what the cluster has another name. The next plan copies both.
	SetAside
	// FetchBeside settles a conflict with a file that is never sent: the cluster's comes here under another name.
	FetchBeside
	// Blocked is something new that cannot be copied, as the other side has another kind of thing there that must stay.
	Blocked
	// Agree records that both sides have the same, MarkGone that the cluster's is deleted, and Forget that both are.
	Agree
	MarkGone
	Forget
)

// A Row is what the snapshots have at one path. Each part may be nil.
type Row struct {
	Base        *Record
	Here, There *tree.Entry
}

// Path is the row's.
func (r Row) Path() string {
	switch {
	case r.Here != nil:
		return r.Here.Path
	case r.There != nil:
		return r.There.Path
	}
	return r.Base.Path
}

// A Step is one thing to do.
type Step struct {
	Action Action
	Row
}

// Rows joins the snapshots by path.
func (s Snapshots) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for rest := s; len(rest.Base)+len(rest.Here)+len(rest.There) > 0; {
			var row Row
			first := ""
			consider := func(path string) {
				if first == "" || path != first && tree.Compare(path, first) < 0 {
					first = path
				}
			}
			if len(rest.Base) > 0 {
				consider(rest.Base[0].Path)
			}
			if len(rest.Here) > 0 {
				consider(rest.Here[0].Path)
			}
			if len(rest.There) > 0 {
				consider(rest.There[0].Path)
			}
			if len(rest.Base) > 0 && rest.Base[0].Path == first {
				row.Base, rest.Base = &rest.Base[0], rest.Base[1:]
			}
			if len(rest.Here) > 0 && rest.Here[0].Path == first {
				row.Here, rest.Here = &rest.Here[0], rest.Here[1:]
			}
			if len(rest.There) > 0 && rest.There[0].Path == first {
				row.There, rest.There = &rest.There[0], rest.There[1:]
			}
			if !yield(row) {
				return
			}
		}
	}
}

// Plan returns the steps in the snapshots' order. A file with no Sum counts as unlike any other.
//
// What was deleted on the cluster is sent again only with restore. Otherwise a file that the user has just
// renamed in Jupyter, or a running program's lock file, would come straight back.
func Plan(s Snapshots, restore bool) []Step {
	rows := make([]Row, 0, max(len(s.Base), len(s.Here), len(s.There)))
	p := planner{restore: restore}
	p.visitAll(slices.AppendSeq(rows, s.Rows()))
	return p.steps
}

type planner struct {
	restore bool
	steps   []Step
}

func (p *planner) add(action Action, row Row) { p.steps = append(p.steps, Step{action, row}) }

// visitAll takes the rows of a folder's whole content.
func (p *planner) visitAll(rows []Row) {
	for len(rows) > 0 {
		end, path := 1, rows[0].Path()
		for end < len(rows) && tree.Below(rows[end].Path(), path) {
			end++
		}
		p.visit(rows[:end])
		rows = rows[end:]
	}
}

// visit takes a path's row, followed by all below it.
func (p *planner) visit(rows []Row) {
	switch row := rows[0]; {
	case row.opaque():
	case row.Here == nil && row.There == nil:
		p.add(Forget, row)
		p.visitAll(rows[1:])
	case row.Here == nil:
		p.onlyThere(rows)
	case row.There == nil:
		p.onlyHere(rows)
	case row.Here.Kind != row.There.Kind:
		p.ofTwoKinds(rows)
	default:
		p.onBothSides(row)
		p.visitAll(rows[1:])
	}
}

// opaque holds where one side's content is not known, or is to be left alone.
func (r Row) opaque() bool {
	is := func(e *tree.Entry) bool {
		return e != nil && e.Kind != tree.File && e.Kind != tree.Folder && e.Kind != tree.Link
	}
	return is(r.Here) || is(r.There)
}

// A run bit is compared with that of the same side, as some file systems have none, and on some every file has it.
func (r Row) changedHere() bool {
	return r.Base == nil || !tree.SameContent(r.Here, &r.Base.Entry) || r.Here.Kind == tree.File && r.Here.Runs() != r.Base.Runs()
}

func (r Row) changedThere() bool {
	return r.Base == nil || !tree.SameContent(r.There, &r.Base.Entry) || r.There.Kind == tree.File && r.There.Runs() != r.Base.There.Runs()
}

func (r Row) newHere() bool {
	return r.Here != nil && !r.opaque() && !r.Here.Ignored && r.changedHere()
}
func (r Row) newThere() bool { return r.There != nil && !r.opaque() && r.changedThere() }

// nothingNewThere holds where all of it may go to the trash. What is ignored does not, as its deletion is a change on the way up.
func nothingNewThere(rows []Row) bool {
	return !slices.ContainsFunc(rows, func(r Row) bool { return r.newThere() || r.opaque() || r.There != nil && r.There.Ignored })
}

func (p *planner) onlyThere(rows []Row) {
	switch {
	case nothingNewThere(rows):
		p.add(Trash, rows[0])
		return
	case slices.ContainsFunc(rows, Row.newThere):
		p.add(Fetch, rows[0])
	}
	p.visitAll(rows[1:])
}

func (p *planner) onlyHere(rows []Row) {
	switch row := rows[0]; {
	case !row.Here.Ignored && (p.restore || slices.ContainsFunc(rows, Row.newHere)):
		p.add(Send, row)
	case row.Base != nil && !row.Base.Gone:
		p.add(MarkGone, row)
	}
	p.visitAll(rows[1:])
}

func (p *planner) ofTwoKinds(rows []Row) {
	switch row := rows[0]; {
	case row.Here.Ignored:
		if slices.ContainsFunc(rows, Row.newThere) && row.There.Kind != tree.Link {
			p.add(Blocked, row)
		}
	case nothingNewThere(rows):
		p.add(Trash, row)
	case row.There.Kind == tree.Link:
		// Moving a folder to scratch and leaving a link is how a full quota is cured, and a job may be using that link.
		if slices.ContainsFunc(rows, Row.newHere) {
			p.add(Blocked, row)
		}
	default:
		p.add(SetAside, row)
	}
}

func (p *planner) onBothSides(row Row) {
	here, there, same := row.changedHere(), row.changedThere(), tree.SameContent(row.Here, row.There)
	switch {
	case same && (here == there || row.Here.Runs() == row.There.Runs()):
		if here || there || row.Base.Gone || row.Base.Unsure || row.Here.Kind == tree.File && (row.Here.Stamp != row.Base.Stamp || row.There.Stamp != row.Base.There) {
			p.add(Agree, row)
		}
	case !here:
		p.add(Fetch, row)
	case !there && !row.Here.Ignored:
		p.add(Send, row)
	case there && !row.Here.Ignored:
		p.add(SetAside, row)
	case there:
		p.add(FetchBeside, row)
	}
}
