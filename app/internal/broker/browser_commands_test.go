package broker

import (
	"fmt"
	"testing"

	"nbferry/testdata/testbed"
)

func (w *twin) evaluate(promise string) {
	w.both(func(tab *testbed.Tab) {
		testbed.Eval[bool](tab, fmt.Sprintf("(panel => %s)(jupyterapp.shell.currentWidget).then(() => true)", promise))
	})
}

// restartBy is for a command that asks, and then restarts the kernel.
func restartBy(command string) func(*twin, int) {
	return func(w *twin, at int) {
		w.both(func(tab *testbed.Tab) {
			testbed.Eval[bool](tab, `(window.restarted = false, jupyterapp.shell.currentWidget.sessionContext.kernelChanged.connect(() => restarted = true), true)`)
			tab.Command(at, "notebook:"+command)
			tab.Choose("Restart")
			tab.Wait("the restart", "restarted")
		})
		w.command(0, "run-cell")
	}
}

func commands(ids ...string) func(*twin, int) {
	return func(w *twin, at int) {
		for _, id := range ids {
			w.command(at, id)
		}
	}
}

// A cellFate is what becomes of a running cell under an everyday action.
type cellFate int

const (
	asInLab cellFate = iota
	// outlasts is for a cell that Lab alone gives up, and that nbferry follows to its end.
	outlasts
	// dies is for one that ends with its kernel, at a point that differs from run to run.
	dies
)

// An everyday action is done to the last cell: once when that has ended, and once while it runs, unless it then dies.
type everyday struct {
	name    string
	running cellFate
	do      func(w *twin, at int)
}

var everydayActions = []everyday{
	// The kernel.
	{"interrupt", asInLab, func(w *twin, at int) {
		w.evaluate("panel.sessionContext.session.kernel.interrupt()")
		// The kernel drops the cells that come before it has dealt with the error.
		w.both(func(tab *testbed.Tab) { tab.WaitCell(at) })
	}},
	{"restart", dies, restartBy("restart-kernel")},
	{"restart and clear", dies, restartBy("restart-clear-output")},
	{"another kernel", dies, func(w *twin, _ int) {
		w.evaluate("panel.sessionContext.shutdown()")
		// Lab drops a kernel that starts while it is asking which ones there are.
		w.evaluate("Promise.all([jupyterapp.serviceManager.kernels.refreshRunning(), jupyterapp.serviceManager.sessions.refreshRunning()])")
		w.evaluate(`panel.sessionContext.changeKernel({name: "python3"})`)
		w.both((*testbed.Tab).Rejoin)
		w.command(0, "run-cell")
	}},
	{"reconnect", asInLab, func(w *twin, _ int) { w.evaluate("panel.sessionContext.session.kernel.reconnect()") }},
	{"help", asInLab, func(w *twin, at int) { w.runNew(at, "len?") }},
	{"a cell that rewrites itself", asInLab, func(w *twin, at int) {
		w.runNew(at, `get_ipython().set_next_input("6 * 7", replace=True); print("loaded")`)
	}},
	{"run twice at once", asInLab, commands("run-cell", "run-cell")},

	// Cells.
	{"clear all", asInLab, commands("clear-all-cell-outputs")},
	{"duplicate", asInLab, commands("duplicate-below")},
	{"copy and paste", asInLab, commands("copy-cell", "paste-cell-above")},
	{"cut and paste", outlasts, func(w *twin, at int) { w.command(at, "cut-cell"); w.command(at-1, "paste-cell-below") }},
	{"cut, undo and paste", asInLab, func(w *twin, at int) {
		w.command(at, "cut-cell")
		w.command(at-1, "undo-cell-action")
		w.command(at, "paste-cell-below")
		w.setSource(at+1, "print('the copy')")
		w.command(at+1, "run-cell")
	}},
	{"delete and undo", asInLab, func(w *twin, at int) { w.command(at, "delete-cell"); w.command(at-1, "undo-cell-action") }},
	{"move and undo", asInLab, commands("move-cell-up", "undo-cell-action")},
	{"merge", asInLab, commands("merge-cell-above")},
	{"split", asInLab, func(w *twin, at int) {
		w.evaluate(fmt.Sprintf("panel.content.widgets[%d].ready.then(() => panel.content.widgets[%[1]d].editor.setCursorPosition({line: 1, column: 0}))", at))
		w.command(at, "split-cell-at-cursor")
	}},
	{"to Markdown and back", outlasts, commands("change-cell-to-markdown", "change-cell-to-code")},
	{"collapse", asInLab, commands("hide-cell-outputs", "show-cell-outputs", "enable-output-scrolling")},

	// The file.
	{"reload from disk", outlasts, func(w *twin, _ int) {
		w.both((*testbed.Tab).SaveAndWait)
		w.evaluate("panel.context.revert()")
	}},
	{"revert to a checkpoint", outlasts, func(w *twin, at int) {
		w.evaluate("panel.context.save().then(() => panel.context.createCheckpoint())")
		w.setSource(at, "# given up")
		w.both((*testbed.Tab).SaveAndWait)
		w.evaluate("panel.context.restoreCheckpoint().then(() => panel.context.revert())")
	}},
	{"close and open", outlasts, func(w *twin, _ int) {
		w.evaluate(`panel.context.save().then(() => (panel.dispose(), jupyterapp.commands.execute("docmanager:open", {path: panel.context.path}))).then(next => next.revealed)`)
		w.both((*testbed.Tab).Rejoin)
	}},
	{"a second view", outlasts, func(w *twin, _ int) {
		w.evaluate(`jupyterapp.commands.execute("docmanager:clone", {widget: panel, options: {}}).then(() => panel.dispose())`)
		w.both((*testbed.Tab).Rejoin)
	}},
}

// try does an action to a new cell, and compares the two notebooks once all their cells have ended.
func (w *twin) try(action everyday, running bool) {
	w.played = append(w.played, fmt.Sprint(action.name, ", running: ", running))
	const at, whole = 2, "stdout: a\nb\n"
	w.evaluate("Promise.resolve(panel.model.sharedModel.deleteCellRange(1, panel.model.cells.length))")
	w.runNew(0, "# above")
	w.gates++
	w.runNew(at-1, fmt.Sprintf("print('a')\ngate(%d)\nprint('b')", w.gates))
	if !running {
		w.advance(1)
	}
	w.both(func(tab *testbed.Tab) {
		testbed.Eventually(w, "the cell to print", func() bool {
			cell := tab.Cells()[at]
			return running && cell.Output != "" || cell.Output == whole && cell.Count > 0
		})
	})
	// Undo takes back at once all that was done within half a second.
	w.evaluate("Promise.resolve(panel.model.sharedModel.clearUndoHistory())")
	action.do(w, at)
	want := w.finish()
	if running && action.running == outlasts {
		want[at].Count, want[at].Output = want[at+1].Count-1, whole
	}
	w.wantShown(w.tab, want...)
	w.wantFile("work.ipynb", want...)
}

func TestLabsEverydayCommandsWorkAsTheyDoWithoutNbferry(t *testing.T) {
	t.Parallel()
	w := newRig(t).newTwin(labRequest())
	for _, action := range everydayActions {
		w.run(t, action.name, func(*desk) {
			w.try(action, false)
			if action.running != dies {
				w.try(action, true)
			}
		})
	}
}
