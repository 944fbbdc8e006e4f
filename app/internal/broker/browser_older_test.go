package broker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func TestOlderJupytersKeepWhatTheTabMissedBesideTheNotebook(t *testing.T) {
	t.Parallel()
	lab3 := smallRequest()
	lab3.Modules, lab3.Interface = []string{"python/3.6"}, notebook.Lab
	for name, request := range map[string]notebook.Request{"notebook6": smallRequest(), "lab3": lab3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seen, missed = "print('seen')", "import os, time; print('before', flush=True); [time.sleep(0.02) for _ in iter(lambda: os.path.exists('gate1'), True)]; print('after')"
			r := newRig(t)
			d := r.newDesk(request, jobConstants{"UNPLACED_SECONDS": 1})
			r.user.WriteNotebook(t, "work.ipynb", seen, missed)
			if name == "lab3" {
				d.tab = d.anotherTab(strings.Replace(d.URL, "?", "lab/tree/work.ipynb?", 1))
				d.runAll()
			} else {
				d.tab = d.browser.Open(d.BrowserURL)
				d.tab.OpenNotebook("work.ipynb")
				testbed.Eval[bool](d.tab, "(Jupyter.notebook.execute_all_cells(), true)")
			}
			d.awaitOutput(1, "before")
			d.leave()
			d.openGate(1)
			d.wantFile("work.kept.ipynb", testbed.Cell{Source: missed, Count: 2, Output: "stdout: before\nafter\n"})
			r.awaitAlert(d.Session.ID, session.AlertKind(notebook.NoteOutputKept))
			require.Equal(t, testbed.Cell{Source: seen, Count: 1, Output: "stdout: seen\n"}, r.user.ReadNotebook(t, "work.ipynb")[0])
		})
	}
}

// UNPLACED_SECONDS stays as it is: a restart on a busy machine must come within it.
func TestNotebook6KeepsNothingBesideForARestartOrACorrectedCell(t *testing.T) {
	t.Parallel()
	const missed = "print('before'); gate(2); print('after')"
	r := newRig(t)
	d := r.newDesk(smallRequest(), nil)
	tab := d.browser.Open(d.BrowserURL)
	r.user.WriteNotebook(t, "work.ipynb", helpers, "")
	tab.OpenNotebook("work.ipynb")
	run := func(source string) {
		testbed.Eval[bool](tab, fmt.Sprintf("(Jupyter.notebook.get_cell(1).set_text(%q), Jupyter.notebook.execute_all_cells(), true)", source))
	}
	run("print('given up'); gate(1)")
	d.awaitOutput(1, "given up")
	testbed.Eval[bool](tab, `new Promise(done => (Jupyter.notebook.events.one("kernel_ready.Kernel", () => done(true)), Jupyter.notebook.restart_kernel({confirm: false})))`)
	run("prnt(1)")
	tab.WaitText("NameError")
	tab.WaitCell(1)
	run(missed)
	d.awaitOutput(1, "before")
	d.browser.Close()
	d.openGate(2)
	d.wantFile("work.kept.ipynb", testbed.Cell{Source: missed, Count: 4, Output: "stdout: before\nafter\n"})
}
