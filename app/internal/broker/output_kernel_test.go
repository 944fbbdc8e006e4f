package broker

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func TestRestartAndRunAllReachesTheFileWithNobodyWatching(t *testing.T) {
	const first, second = `print("second" if os.path.exists("again") else "first"); gate(1); print("end")`, "6 * 7"
	eachNewerJupyter(t, func(r *rig, request notebook.Request) {
		d := r.sitDown(request, first, second)
		d.runAll()
		r.awaitOutput(1, "first")
		r.user.WriteFile(r, "again", "")
		d.tab.Command(0, "notebook:restart-run-all")
		d.tab.Choose("Restart")
		d.tab.WaitText("second\n")
		d.browser.Close()
		r.openGate(1)
		r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: first, Count: 2, Output: "stdout: second\nend\n"},
			testbed.Cell{Source: second, Count: 3, Output: "execute_result: 42\n"})
		require.NoFileExists(r, r.user.Path("work.kept.ipynb"))
	})
}

func TestAKernelThatDiesUnwatchedLeavesItsOutputAndTheNextOneIsKeptToo(t *testing.T) {
	t.Parallel()
	const dying, later = `print("before"); gate(1); print("last words"); gate(2); os._exit(1)`, "6 * 7"
	r := newRig(t)
	d := r.sitDown(labRequest(), dying, later)
	d.runAll()
	r.awaitOutput(1, "before")
	d.tab.Close()
	r.openGate(1)
	r.awaitOutput(1, "last words")
	r.openGate(2)
	r.user.Run(t, "until grep -q 'restarting kernel' ~/.nbferry/sessions/*/1/output; do sleep 0.1; done")

	want := []testbed.Cell{helpersRun, {Source: dying, Count: 2, Output: "stdout: before\nlast words\n"}, {Source: later}}
	d.tab = d.anotherTab(d.address)
	r.wantShown(d.tab, want...)
	require.NotContains(t, d.tab.Text(), "[*]")
	d.tab.Command(2, "notebook:run-cell")
	want[2].Count, want[2].Output = 1, "execute_result: 42\n"
	r.wantFile("work.ipynb", want...)
}

func TestAThreadsOutputAfterItsCellHasEndedIsKept(t *testing.T) {
	t.Parallel()
	const cell = `import threading; threading.Thread(target=lambda: (gate(1), print("late", flush=True))).start(); print("early")`
	r := newRig(t)
	d := r.sitDown(labRequest(), cell)
	d.runAll()
	r.awaitOutput(1, "early")
	d.browser.Close()
	r.openGate(1)
	r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: cell, Count: 2, Output: "stdout: early\nlate\n"})
}

func TestOutputAloneDoesNotMarkANotebookAsUnsaved(t *testing.T) {
	t.Parallel()
	d := newRig(t).beginCounting()
	d.tab.Wait("the edits to be saved", "!nbferry.unsaved()")
	testbed.Eval[bool](d.tab, `(window.marks = 0, setInterval(() => marks += jupyterapp.shell.currentWidget.model.dirty, 20), true)`)
	d.tab.WaitText(fmt.Sprintf("\n%d\n", d.countAtLeast(0)+5))
	require.Zero(t, testbed.Eval[int](d.tab, "marks"))

	// An edit keeps its mark under the output.
	testbed.Eval[bool](d.tab, `jupyterapp.commands.execute("docmanager:toggle-autosave").then(() => true)`)
	d.tab.SetSource(2, "# not saved")
	d.tab.WaitText(fmt.Sprintf("\n%d\n", d.countAtLeast(0)+5))
	require.True(t, testbed.Eval[bool](d.tab, "jupyterapp.shell.currentWidget.model.dirty"))
}

func TestNotebook6KeepsNothingBesideForARestartOrACorrectedCell(t *testing.T) {
	t.Parallel()
	const missed = "print('before'); gate(2); print('after')"
	r := newRig(t)
	browser := testbed.Browser(t)
	tab := browser.Open(r.start(smallRequest()).BrowserURL)
	r.user.WriteNotebook(t, "work.ipynb", helpers, "")
	tab.OpenNotebook("work.ipynb")
	run := func(source string) {
		testbed.Eval[bool](tab, fmt.Sprintf("(Jupyter.notebook.get_cell(1).set_text(%q), Jupyter.notebook.execute_all_cells(), true)", source))
	}
	run("print('given up'); gate(1)")
	r.awaitOutput(1, "given up")
	testbed.Eval[bool](tab, `new Promise(done => (Jupyter.notebook.events.one("kernel_ready.Kernel", () => done(true)), Jupyter.notebook.restart_kernel({confirm: false})))`)
	run("prnt(1)")
	tab.WaitText("NameError")
	tab.WaitCell(1)
	run(missed)
	r.awaitOutput(1, "before")
	browser.Close()
	r.openGate(2)
	r.wantFile("work.kept.ipynb", testbed.Cell{Source: missed, Count: 4, Output: "stdout: before\nafter\n"})
}
