package broker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// effects are what a random cell does between two gates. Each takes a number that no other has.
var effects = []string{
	`print("line %d")`,
	`print("warning %d", file=sys.stderr, flush=True)`,
	`print("\rstep %d", end="")`,
	`picture(40 + 4 * %d)`,
	`clear_output(); print(%d)`,
	`clear_output(wait=True); print(%d)`,
	`shown = display(%d, display_id=True)`,
	`"shown" in dir() and shown.update(%d)`,
}

// A twin is two tabs with the same notebook, which are given the same edits and runs. The tab of the
// desk comes and goes. The other never leaves, and shows what JupyterLab alone makes of the messages.
type twin struct {
	*desk
	stayed *testbed.Tab
	random *rand.Rand
	// gates have been written into cells, and the first opened of them are open.
	gates, opened, numbers int
	played                 []string
}

func (r *rig) newTwin(request notebook.Request) *twin {
	r.Helper()
	// Two kernels that start at once can break IPython's history file, and one of them then prints that.
	r.user.WriteFile(r, ".ipython/profile_default/ipython_config.py", `c.HistoryManager.hist_file = ":memory:"`)
	w := &twin{desk: r.withoutPanels().newDesk(request, nil)}
	w.open("# first")
	r.Cleanup(func() { r.Log(strings.Join(w.played, "; ")) })

	// It has a link of its own, and takes no notice of the keeper.
	r.user.WriteNotebook(r, "stayed.ipynb", helpers, "# first")
	server := r.server(w.Session.ID)
	_, token, _ := strings.Cut(w.URL, "?")
	w.stayed = w.browser.Open("http://" + r.user.Forward(r.TB, testbed.Host(server.Hosts[0]), fmt.Sprint("127.0.0.1:", server.Port)) + "/lab/workspaces/stayed?" + token)
	w.stayed.WaitText("Launcher")
	testbed.Eval[bool](w.stayed, `(nbferry.Notebook = function () { throw new Error("Lab alone") }, jupyterapp.commands.execute("docmanager:open", {path: "stayed.ipynb"}).then(() => true))`)
	w.stayed.Rejoin()
	w.command(0, "run-cell")
	return w
}

func (w *twin) both(do func(*testbed.Tab)) { do(w.tab); do(w.stayed) }

func (w *twin) program() string {
	var lines []string
	for range 2 + w.random.IntN(4) {
		w.numbers++
		lines = append(lines, fmt.Sprintf(effects[w.random.IntN(len(effects))], w.numbers), "sys.stdout.flush()")
		if w.random.IntN(3) == 0 {
			w.gates++
			lines = append(lines, fmt.Sprintf("gate(%d)", w.gates))
		}
	}
	return strings.Join(lines, "\n")
}

func (w *twin) advance(gates int) {
	for ; gates > 0 && w.opened < w.gates; gates-- {
		w.opened++
		w.openGate(w.opened)
	}
}

// settle waits until the keeper has the tab's edits and has heard of its runs, which nothing could save from a tab that is closed.
func (w *twin) settle() {
	w.tab.SaveAndWait()
	w.tab.Wait("the tab to be in step", `nbferry.connected && !nbferry.unsaved() && jupyterapp.shell.currentWidget.sessionContext.session.kernel.connectionStatus == "connected"`)
}

func (w *twin) command(at int, id string) {
	w.both(func(tab *testbed.Tab) { tab.Command(at, "notebook:"+id) })
}

func (w *twin) setSource(at int, source string) {
	w.both(func(tab *testbed.Tab) { tab.SetSource(at, source) })
}

func (w *twin) runNew(below int, source string) {
	w.command(below, "insert-cell-below")
	w.setSource(below+1, source)
	w.command(below+1, "run-cell")
}

// finish lets all the cells end, and returns those of the tab that has stayed.
func (w *twin) finish() (cells []testbed.Cell) {
	w.advance(w.gates)
	last := len(w.stayed.Cells())
	w.runNew(last-1, "print('the end')")
	testbed.Eventually(w, "the last cell", func() bool {
		cells = w.stayed.Cells()
		return cells[last].Count > 0 && cells[last].Output != ""
	})
	return cells
}

// A move is played on a random cell. A round has each of them that many times, in a random order.
type move struct {
	name  string
	times int
	play  func(w *twin, at int, cells []testbed.Cell)
}

var moves = []move{
	{"run a new cell", 12, func(w *twin, at int, _ []testbed.Cell) { w.runNew(at, w.program()) }},
	{"edit", 3, func(w *twin, at int, cells []testbed.Cell) { w.setSource(at, cells[at].Source+"\n# edited") }},
	{"run again", 3, func(w *twin, at int, _ []testbed.Cell) { w.command(at, "run-cell") }},
	{"move", 4, func(w *twin, at int, cells []testbed.Cell) {
		// Lab alone is no guide for these: a moved cell's display is no longer updated, and one that was cleared gets its count back.
		if source := cells[at].Source; !strings.Contains(source, "display_id") && !strings.Contains(source, "# cleared") {
			w.command(at, "move-cell-down")
		}
	}},
	{"delete", 2, func(w *twin, at int, cells []testbed.Cell) {
		if len(cells) > 2 {
			w.command(at, "delete-cell")
		}
	}},
	{"clear", 1, func(w *twin, at int, _ []testbed.Cell) {
		cells := w.finish()
		w.wantShown(w.tab, cells...)
		w.setSource(at, cells[at].Source+"\n# cleared")
		w.command(at, "clear-cell-output")
	}},
	{"save", 3, func(w *twin, _ int, _ []testbed.Cell) { w.tab.SaveAndWait() }},
	{"go on", 6, func(w *twin, _ int, _ []testbed.Cell) { w.advance(1) }},
	{"lose the link", 3, func(w *twin, at int, cells []testbed.Cell) {
		w.settle()
		w.sshd.Stop()
		w.await(w.Session.ID, session.Reconnecting)
		w.advance(2)
		w.setSource(at, cells[at].Source+"\n# offline")
		w.sshd.Start()
		w.await(w.Session.ID, session.Ready)
		w.tab.Rejoin()
	}},
	{"close the tab", 2, func(w *twin, _ int, _ []testbed.Cell) {
		w.settle()
		w.tab.Close()
		w.advance(2)
		w.tab = w.anotherTab(w.address())
	}},
}

func (w *twin) play() {
	var deck []move
	for _, m := range moves {
		deck = append(deck, slices.Repeat([]move{m}, m.times)...)
	}
	w.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for _, m := range deck {
		cells := w.stayed.Cells()
		at := 1 + w.random.IntN(len(cells)-1)
		w.played = append(w.played, fmt.Sprint(m.name, " at ", at))
		m.play(w, at, cells)
	}
}

func TestTheFileIsThatOfAClientThatNeverLeft(t *testing.T) {
	t.Parallel()
	rounds := 1
	if testbed.All() {
		rounds = 8
	}
	for round := range rounds {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			w := r.newTwin(labRequest())
			w.random = rand.New(rand.NewPCG(testbed.Seed(), uint64(round)))
			w.play()
			want := w.finish()
			if !slices.ContainsFunc(want[1:], func(cell testbed.Cell) bool { return strings.Contains(cell.Source, "gate") && cell.Output != "" }) {
				t.Fatal("no cell that had to wait has any output")
			}
			w.wantFile("work.ipynb", want...)
			w.wantShown(w.tab, want...)
		})
	}
}
