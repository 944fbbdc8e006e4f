package files

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/files/move"
	"nbferry/notebook"
	"nbferry/notebook/tree"
)

const (
	// MostFiles is how many files, folders and links one Copy takes.
	MostFiles = 1_000_000
	// tries is how often a file is begun before it counts as changing too fast.
	tries = 3
)

// OnExisting is what becomes of a file that is at the destination already, with other content.
type OnExisting int

// The choices. With Ask, Run copies nothing if there is such a file.
const (
	Ask OnExisting = iota
	Replace
	Keep
	KeepBoth
)

// A Copy remembers what it has done, so it can be run again after an error. A new one finds that out by the files' content.
type Copy struct {
	Groups   []Group
	Existing OnExisting
	Meter    move.Meter
	// Planned, if set, is called just before files are copied.
	Planned func()
	// Partials are what earlier tries may have left at the destination. Run keeps that up to date, and discards those that it does not need.
	Partials []move.Partial

	// copied has each source's stamp by the place of its copy, and renamed the names that KeepBoth has given.
	copied  map[place]tree.Stamp
	renamed map[place]string
	result  Result
}

type place struct{ root, path string }

// A Result is what a Copy has done. Its paths are those at the destination, from the folder that was copied into.
type Result struct {
	// Files leaves folders out.
	Files int
	Bytes int64
	// Existing were there with other content, and have not been copied.
	Existing []string
	Skipped  []Skipped
}

// Skipped is what could not be copied.
type Skipped struct {
	Path    string
	Failure *tree.Failure
}

// Run's errors are a *RequestError, a *move.FullError, and those of a Tree.
func (c *Copy) Run(ctx context.Context, from, to tree.Tree) (Result, error) {
	if c.copied == nil {
		c.copied, c.renamed = map[place]tree.Stamp{}, map[place]string{}
	}
	for range tries {
		c.result.Existing, c.result.Skipped = nil, nil
		items, err := c.plan(ctx, from, to)
		if err != nil || c.Existing == Ask && len(c.result.Existing) > 0 {
			return c.result, err
		}
		if err := c.move(ctx, from, to, items); err != nil {
			return c.result, err
		}
		if !slices.ContainsFunc(c.result.Skipped, func(s Skipped) bool { return s.Failure.Has(tree.Changed) }) {
			break
		}
	}
	slices.SortFunc(c.result.Skipped, func(a, b Skipped) int { return tree.Compare(a.Path, b.Path) })
	return c.result, nil
}

func (c *Copy) move(ctx context.Context, from, to tree.Tree, items []move.Item) error {
	needed := move.PartialsOf(items)
	if err := move.Discard(ctx, to, move.Without(c.Partials, needed)); err != nil {
		return err
	}
	c.Partials = needed
	c.Meter.Reset(c.result.Files, c.result.Bytes)
	if c.Meter.Expect(items); c.Planned != nil {
		c.Planned()
	}
	mover := move.Mover{From: from, To: to, Meter: &c.Meter, Done: func(item *move.Item, outcome move.Outcome) {
		if outcome.Failure != nil {
			c.skip(item.To, outcome.Failure)
		} else if item.From.Kind != tree.Folder {
			c.copied[place{item.Roots.To, item.To}] = item.From.Stamp
			c.result.Files, c.result.Bytes = c.result.Files+1, c.result.Bytes+item.From.Size
		}
	}}
	err := mover.Move(ctx, items)
	if err == nil {
		c.Partials = nil
	}
	return err
}

func (c *Copy) skip(path string, why *tree.Failure) {
	c.result.Skipped = append(c.result.Skipped, Skipped{path, why})
}

func (c *Copy) plan(ctx context.Context, from, to tree.Tree) (items []move.Item, _ error) {
	room := MostFiles
	for _, g := range c.Groups {
		sources, there, err := g.list(ctx, from, to, room, c.Existing == KeepBoth)
		if err != nil {
			return nil, err
		}
		room -= len(sources)
		found := c.pair(g, sources, there)
		if err := fillSums(ctx, from, to, found); err != nil {
			return nil, err
		}
		for _, item := range found {
			if c.settle(&item, sources, there) {
				items = append(items, item)
			}
		}
	}
	return items, nil
}

func (g Group) destinationOf(source string) string {
	name, _, _ := strings.Cut(source, "/")
	return string(g.Names[notebook.Path(name)]) + source[len(name):]
}

// list looks at the destination only in the folders that the source has, and at its top only for the sources' own names, unless it needs all.
func (g Group) list(ctx context.Context, from, to tree.Tree, limit int, allNames bool) (sources, there []tree.Entry, _ error) {
	asked, wanted := tree.ScanRequest{Root: string(g.From), Limit: limit}, tree.ScanRequest{Root: string(g.To), Only: []string{}, Limit: 2 * MostFiles}
	for name, toName := range g.Names {
		if asked.Names = append(asked.Names, string(name)); !allNames {
			wanted.Names = append(wanted.Names, string(toName))
		}
	}
	source, err := from.Scan(ctx, asked)
	switch {
	case err != nil:
		return nil, nil, err
	case source.Cut:
		return nil, nil, &RequestError{TooMany, asked.Root}
	}
	if i := slices.IndexFunc(asked.Names, func(name string) bool { return tree.Find(source.Entries, name) == nil }); i >= 0 {
		return nil, nil, &RequestError{SourceMissing, asked.Root + asked.Names[i]}
	}
	for i := range source.Entries {
		if e := &source.Entries[i]; e.Kind == tree.Folder {
			wanted.Only = append(wanted.Only, g.destinationOf(e.Path))
		}
	}
	destination, err := to.Scan(ctx, wanted)
	switch {
	case err != nil:
		return nil, nil, err
	case destination.Cut:
		return nil, nil, &RequestError{TooMany, wanted.Root}
	case destination.Failure != nil:
		return nil, nil, &RequestError{NoFolder, wanted.Root}
	}
	return source.Entries, destination.Entries, nil
}

// pair finds what each source would replace, and leaves out what is done or cannot be.
func (c *Copy) pair(g Group, sources, there []tree.Entry) (items []move.Item) {
	roots, blocked := &move.Roots{From: string(g.From), To: string(g.To)}, ""
	for i := range sources {
		e := &sources[i]
		item := move.Item{Roots: roots, From: e, To: g.destinationOf(e.Path), Mode: e.Mode}
		if name, renamed := c.renamed[place{roots.To, item.To}]; renamed {
			item.To = name
		}
		item.Over = tree.Find(there, item.To)
		stamp, copied := c.copied[place{roots.To, item.To}]
		switch cause := obstacle(e, item.Over); {
		case tree.Below(e.Path, blocked):
		case cause != "":
			blocked = e.Path
			c.skip(item.To, &tree.Failure{Cause: cause})
		case item.Over == nil || e.Kind != tree.Folder && (!copied || stamp != e.Stamp):
			items = append(items, item)
		}
	}
	return items
}

func obstacle(source, over *tree.Entry) tree.Cause {
	switch {
	case source.Kind == tree.Unreadable || over != nil && over.Kind == tree.Unreadable:
		return tree.Denied
	case source.Kind == tree.Special || source.Kind == tree.Excluded:
		return tree.NotAFile
	case over != nil && (over.Kind == tree.Special || (over.Kind == tree.Folder) != (source.Kind == tree.Folder)):
		return tree.InTheWay
	}
	return ""
}

// fillSums is for files of the same size. Their times cannot tell: many file systems keep only whole seconds.
func fillSums(ctx context.Context, from, to tree.Tree, items []move.Item) error {
	var sources, overs []*tree.Entry
	for _, item := range items {
		if item.Over != nil && item.Over.Kind == tree.File && item.From.Kind == tree.File && item.Over.Size == item.From.Size {
			sources, overs = append(sources, item.From), append(overs, item.Over)
		}
	}
	if len(sources) == 0 {
		return nil
	}
	_, err := move.FillSums(ctx, from, items[0].Roots.From, sources)
	if err == nil {
		_, err = move.FillSums(ctx, to, items[0].Roots.To, overs)
	}
	return err
}

// settle decides about an item whose name is taken, and reports whether it is to be copied.
func (c *Copy) settle(item *move.Item, sources, there []tree.Entry) bool {
	e, over, at := item.From, item.Over, place{item.Roots.To, item.To}
	if over == nil {
		return true
	}
	same := tree.SameContent(e, over)
	_, ours := c.copied[at]
	// It need not be read again, and a run bit is never taken away, since Windows has none to give.
	if over.Sum = (tree.Sum{}); over.Kind == tree.File {
		item.Mode = move.Replacing(over.Mode, e.Runs() || over.Runs())
	}
	switch {
	case same:
		return e.Kind == tree.File && e.Runs() && !over.Runs()
	case ours || c.Existing == Replace:
		return true
	case c.Existing != KeepBoth:
		c.result.Existing = append(c.result.Existing, item.To)
		return false
	}
	for n := 2; ; n++ {
		item.To, item.Over, item.Mode = Tagged(at.path, strconv.Itoa(n)), nil, e.Mode
		if tree.Find(there, item.To) == nil && tree.Find(sources, Tagged(e.Path, strconv.Itoa(n))) == nil {
			c.renamed[at] = item.To
			return true
		}
	}
}
