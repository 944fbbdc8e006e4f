package reconcile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/tree"
)

// A folder has each path's entry.
type folder map[string]tree.Entry

func (f folder) sorted() []tree.Entry {
	return slices.SortedFunc(maps.Values(f), func(a, b tree.Entry) int { return tree.Compare(a.Path, b.Path) })
}

// take removes a path with all that is below it.
func (f folder) take(at string) (taken []tree.Entry) {
	for name, e := range f {
		if name == at || tree.Below(name, at) {
			taken = append(taken, e)
			delete(f, name)
		}
	}
	return taken
}

// put makes the folders above, in the place of whatever is there.
func (f folder) put(e tree.Entry) {
	if above := tree.Parent(e.Path); above != "" && f[above].Kind != tree.Folder {
		f.put(tree.Entry{Path: above, Kind: tree.Folder})
	}
	f.take(e.Path)
	f[e.Path] = e
}

func file(at, content string) tree.Entry {
	return tree.Entry{Path: at, Kind: tree.File, Sum: tree.SumOf([]byte(content)), Stamp: tree.Stamp{Mode: 0o644}}
}

// A world is two folders that are changed by hand, and by steps.
type world struct {
	t           *testing.T
	here, there folder
	base        map[string]Record
	trash       []tree.Entry
	conflicts   int
}

func isIgnored(at string) bool { return strings.Contains(at, "ignored") }

func (w *world) plan(restore bool) []Step {
	s := Snapshots{Here: w.here.sorted(), There: w.there.sorted()}
	s.Base = slices.SortedFunc(maps.Values(w.base), func(a, b Record) int { return tree.Compare(a.Path, b.Path) })
	for i := range s.Here {
		s.Here[i].Ignored = isIgnored(s.Here[i].Path)
	}
	for i := range s.There {
		s.There[i].Ignored = isIgnored(s.There[i].Path)
	}
	return Plan(s, restore)
}

func (w *world) copy(e tree.Entry, to folder) {
	require.True(w.t, tree.Parent(e.Path) == "" || to[tree.Parent(e.Path)].Kind == tree.Folder, "%s has no folder to go into", e.Path)
	require.True(w.t, to[e.Path].Kind == tree.Absent || to[e.Path].Kind == e.Kind, "%s replaces another kind of thing", e.Path)
	to[e.Path] = e
}

func (w *world) apply(step Step) {
	at := step.Path()
	switch step.Action {
	case Send:
		require.False(w.t, isIgnored(at), "%s is sent", at)
		w.copy(*step.Here, w.there)
		w.base[at] = Record{Entry: *step.Here, There: step.Here.Stamp}
	case Fetch:
		w.copy(*step.There, w.here)
		w.base[at] = Record{Entry: *step.There, There: step.There.Stamp}
	case FetchBeside:
		beside := *step.There
		w.conflicts++
		beside.Path = fmt.Sprint(at, " ", w.conflicts)
		w.copy(beside, w.here)
		w.base[at] = Record{Entry: *step.There, There: step.There.Stamp}
	case Agree:
		w.base[at] = Record{Entry: *step.Here, There: step.There.Stamp}
	case MarkGone:
		w.base[at] = Record{Entry: step.Base.Entry, There: step.Base.There, Gone: true}
	case Forget:
		delete(w.base, at)
	case Trash, SetAside:
		maps.DeleteFunc(w.base, func(name string, _ Record) bool { return name == at || tree.Below(name, at) })
		if step.Action == Trash {
			w.trash = append(w.trash, w.there.take(at)...)
			return
		}
		w.conflicts++
		for _, e := range w.there.take(at) {
			e.Path = fmt.Sprint(at, " ", w.conflicts, e.Path[len(at):])
			w.there[e.Path] = e
		}
	}
}

func (w *world) settle(restore bool) {
	for range 4 {
		for _, step := range w.plan(restore) {
			w.apply(step)
		}
	}
	require.Empty(w.t, slices.DeleteFunc(w.plan(restore), func(s Step) bool { return s.Action == Blocked }), "it does not come to rest")
}

func holds(entries []tree.Entry, e tree.Entry) bool {
	return slices.ContainsFunc(entries, func(other tree.Entry) bool { return tree.SameContent(&e, &other) })
}

// changeByHand does one thing that a user or a job might.
func changeByHand(random *rand.Rand, f folder, serial int) {
	at := ""
	for range 1 + random.IntN(3) {
		at = path.Join(at, []string{"a", "a.b", "b", "ignored"}[random.IntN(4)])
	}
	switch random.IntN(10) {
	case 0:
		f.put(tree.Entry{Path: at, Kind: tree.Folder})
	case 1:
		f.put(tree.Entry{Path: at, Kind: tree.Link, Target: fmt.Sprint(serial)})
	case 2, 3:
		f.take(at)
	case 4:
		f.put(file(at, "what both sides may write"))
	case 5:
		if e := f[at]; e.Kind == tree.File {
			e.Mode ^= 0o111
			f[at] = e
		}
	default:
		f.put(file(at, fmt.Sprint(serial)))
	}
}

func TestNoContentThatOneSideAloneHasIsEverLost(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 18))
		w := &world{t: t, here: folder{}, there: folder{}, base: map[string]Record{}}
		for round := range 12 {
			for n := range random.IntN(6) {
				changeByHand(random, []folder{w.here, w.there}[random.IntN(2)], 10*round+n)
			}
			if random.IntN(15) == 0 {
				clear(w.base)
			}
			here, there, base := maps.Clone(w.here), maps.Clone(w.there), maps.Clone(w.base)
			steps := w.plan(random.IntN(2) == 0)
			// One round in three is cut short.
			for _, step := range steps[:min(len(steps), random.IntN(3*len(steps)+1))] {
				w.apply(step)
			}

			left := slices.Concat(w.here.sorted(), w.there.sorted())
			for _, e := range slices.Concat(here.sorted(), there.sorted()) {
				if was := base[e.Path].Entry; e.Kind != tree.Folder && !tree.SameContent(&e, &was) {
					require.True(t, holds(left, e), "seed %d: what was new at %s is lost, or only in the trash", seed, e.Path)
				}
			}
			for at, e := range here {
				require.Equal(t, e.Kind, w.here[at].Kind, "seed %d: %s is gone from this computer", seed, at)
			}
			for at, e := range there {
				if here[at].Kind != e.Kind && e.Kind != tree.Folder {
					require.True(t, holds(slices.Concat(left, w.trash), e), "seed %d: %s was deleted outright", seed, at)
				}
			}
		}
		w.settle(true)
		// A link on the cluster is left in the place of a file or a folder.
		var linked func(at string) bool
		linked = func(at string) bool {
			return at != "" && (w.there[at].Kind == tree.Link && w.here[at].Kind != tree.Link || linked(tree.Parent(at)))
		}
		for at, e := range w.here {
			other := w.there[at]
			require.True(t, isIgnored(at) || linked(at) || tree.SameContent(&e, &other), "seed %d: %s is not on the cluster", seed, at)
		}
		for at, e := range w.there {
			// A folder that was deleted here stays for what is ignored in it.
			require.True(t, isIgnored(at) || e.Kind == tree.Folder && w.base[at].Kind == tree.Folder || w.here[at].Kind != tree.Absent, "seed %d: %s is not here", seed, at)
		}
	}
}

func TestEachKindOfChange(t *testing.T) {
	names := map[Action]string{Send: "send", Fetch: "fetch", Trash: "trash", SetAside: "aside", FetchBeside: "beside", Blocked: "blocked", Agree: "agree", MarkGone: "gone", Forget: "forget"}
	runs := func(f folder) { e := f["d/x"]; e.Mode = 0o755; f["d/x"] = e }
	for want, change := range map[string]func(here, there folder){
		"":                              func(_, _ folder) {},
		"send d/x":                      func(here, _ folder) { runs(here) },
		"fetch d/x":                     func(_, there folder) { there.put(file("d/x", "new")) },
		"aside d/x":                     func(here, there folder) { here.put(file("d/x", "mine")); there.put(file("d/x", "theirs")) },
		"agree d/x":                     func(here, there folder) { here.put(file("d/x", "same")); there.put(file("d/x", "same")) },
		"trash d":                       func(here, _ folder) { here.take("d") },
		"gone d, gone d/x, gone d/y":    func(_, there folder) { there.take("d") },
		"forget d/x":                    func(here, there folder) { here.take("d/x"); there.take("d/x") },
		"fetch d, fetch d/x, trash d/y": func(here, there folder) { here.take("d"); there.put(file("d/x", "new")) },
		"send d, send d/x, gone d/y":    func(here, there folder) { there.take("d"); here.put(file("d/x", "new")) },
		"aside d":                       func(_, there folder) { there.put(file("d", "a file now")) },
		"fetch ignored":                 func(_, there folder) { there.put(file("ignored", "a result")) },
		"beside ignored":                func(here, there folder) { here.put(file("ignored", "old")); there.put(file("ignored", "new")) },
		"blocked ignored": func(here, there folder) {
			here.put(tree.Entry{Path: "ignored", Kind: tree.Link, Target: "/Volumes/data"})
			there.put(file("ignored/out", "a result"))
			there.put(tree.Entry{Path: "d", Kind: tree.Link, Target: "/scratch/d"})
		},
		"send z": func(here, _ folder) {
			here.put(file("z", "new"))
			here.put(tree.Entry{Path: "d", Kind: tree.Unreadable})
			here.put(file("ignored", "secret"))
		},
		"trash d/x, trash d/y": func(here, there folder) { here.take("d"); there.put(tree.Entry{Path: "d/z", Kind: tree.Excluded}) },
	} {
		w := &world{t: t, here: folder{}, there: folder{}, base: map[string]Record{}}
		w.here.put(file("d/x", "x"))
		w.here.put(file("d/y", "y"))
		w.settle(false)
		change(w.here, w.there)
		var got []string
		for _, step := range w.plan(false) {
			got = append(got, names[step.Action]+" "+step.Path())
		}
		require.Equal(t, want, strings.Join(got, ", "))
	}
}

func TestAFileSystemWithNoRunBitsChangesNone(t *testing.T) {
	w := &world{t: t, here: folder{}, there: folder{}, base: map[string]Record{}}
	script := file("run.sh", "x")
	w.here.put(script)
	script.Mode = 0o755
	w.there.put(script)
	w.settle(true)
	require.True(t, w.there["run.sh"].Runs())
	require.Zero(t, w.conflicts)
}
