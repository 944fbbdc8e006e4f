package broker

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestSavingFromAnOpenTab(t *testing.T) {
	t.Parallel()
	d := newRig(t).withoutPanels().newDesk(labRequest(), nil)
	d.run(t, "edits of notebooks and text files are saved unasked", editsAreSavedUnasked)
	d.run(t, "a rename during a save leaves one file and asks nothing", renameDuringASave)
	d.run(t, "closing during a save shows no error", closeDuringASave)
	d.run(t, "a file that another program changed is not overwritten unasked", fileChangedByAnotherProgram)
	d.run(t, "Save As leaves a running cell with the original", saveAsWithARunningCell)
	d.run(t, "a notebook is trusted only once the user says so", trustNeedsTheUser)
	d.run(t, "output alone does not mark a notebook as unsaved", outputIsNoUnsavedChange)
	d.run(t, "a page that was left is no longer asked to save", pageThatWasLeft)
	d.run(t, "nothing is served without the token", savingNeedsTheToken)
}

func editsAreSavedUnasked(d *desk) {
	d.open()
	d.user.WriteFile(d, d.dir+"model.py", "")
	d.tab.Wait("the kernel's facts", `jupyterapp.shell.currentWidget.model.getMetadata("language_info")?.version`)
	testbed.Eval[bool](d.tab, "nbferry.save().then(() => true)")
	require.NotContains(d, d.shell("cat work.ipynb"), `"id"`, "a notebook that was only opened")

	d.tab.SetSource(0, "# never run")
	d.wantFile("work.ipynb", testbed.Cell{Source: "# never run"})
	d.tab.WaitSaved()

	testbed.Eval[bool](d.tab, fmt.Sprintf(`jupyterapp.commands.execute("docmanager:open", {path: %q}).then(editor => editor.revealed).then(() => true)`, d.dir+"model.py"))
	d.tab.Wait("the editor", `document.querySelector(".jp-FileEditor .cm-content") && !document.querySelector(".jp-Spinner")`)
	testbed.Eval[bool](d.tab, `(document.querySelector(".jp-FileEditor .cm-content").focus(), document.execCommand("insertText", false, "layers = 3"))`)
	testbed.Eventually(d, "the file to be saved", func() bool {
		text, _ := os.ReadFile(d.file("model.py"))
		return string(text) == "layers = 3"
	})
}

func renameDuringASave(d *desk) {
	d.open()
	// A save first asks whether the file has changed, and then sends it.
	for _, method := range []string{"GET", "PUT"} {
		name := method + ".ipynb"
		testbed.Eval[bool](d.tab, fmt.Sprintf(`(usual => window.fetch = async (address, how) => {
			if (String(address).includes("nbferry/notebook/") && (how.method ?? "GET") == %q) {
				window.fetch = usual;
				await jupyterapp.shell.currentWidget.context.rename(%q);
			}
			return usual(address, how);
		})(fetch) && true`, method, name))
		d.tab.SetSource(0, "# "+method)
		d.wantFile(name, testbed.Cell{Source: "# " + method})
		d.tab.WaitSaved()
		require.Empty(d, d.tab.Dialog())
		require.Equal(d, name, d.shell("ls *.ipynb"))
	}
}

func closeDuringASave(d *desk) {
	for _, closing := range []string{
		"panel.dispose()",
		`(usual => window.fetch = (address, how) => {
			if (String(address).includes("nbferry/notebook/")) (window.fetch = usual, panel.dispose());
			return usual(address, how);
		})(fetch)`,
	} {
		d.open()
		testbed.Eval[bool](d.tab, fmt.Sprintf(`(async panel => {
			await panel.context.save();
			const saves = [panel.context.save(), panel.context.save()];
			%s;
			await Promise.allSettled(saves);
			await jupyterapp.serviceManager.contents.get("");
			return true;
		})(jupyterapp.shell.currentWidget)`, closing))
		require.Empty(d, d.tab.Dialog())
	}
}

func fileChangedByAnotherProgram(d *desk) {
	d.open("print('mine')")
	d.runAll()
	d.awaitOutput(1, "mine")
	d.tab.WaitSaved()
	d.user.WriteNotebook(d, d.dir+"work.ipynb", "# theirs")
	d.tab.SetSource(1, "print('mine') # too")
	d.tab.WaitText("has changed on disk")
	d.wantFile("work.ipynb", testbed.Cell{Source: "# theirs"})
	d.tab.Choose("Overwrite")
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: "print('mine') # too", Count: 2, Output: "stdout: mine\n"})

	// Each later change is asked about too, and nothing else. This notebook is as a script might make it.
	for _, theirs := range []string{"# second", "# third"} {
		d.tab.WaitSaved()
		d.user.WriteFile(d, d.dir+"work.ipynb", `{"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": [{"cell_type": "code", "metadata": {}, "outputs": [], "source": "`+theirs+`"}]}`)
		d.tab.SetSource(0, "# given up")
		d.tab.WaitText("has changed on disk")
		d.tab.Choose("Revert")
		testbed.WaitCells(d, "the tab", d.tab.Cells, testbed.Cell{Source: theirs})
	}
	d.tab.SetSource(0, "# mine again")
	d.wantFile("work.ipynb", testbed.Cell{Source: "# mine again"})
}

// Lab opens the copy with a kernel of its own.
func saveAsWithARunningCell(d *desk) {
	const cell = "print(1); gate(1); print(2)"
	d.open(cell, "")
	d.runAll()
	d.awaitOutput(1, "1")
	d.tab.WaitSaved()
	d.tab.Command(0, "docmanager:save-as")
	d.tab.Wait("the box for a name", fmt.Sprintf(`(box => box && (box.value = %q))(document.querySelector(".jp-Dialog input"))`, d.dir+"copy.ipynb"))
	d.tab.Choose("Save")
	d.tab.Wait("the copy", `(context => context?.isReady && context.path.endsWith("copy.ipynb"))(jupyterapp.shell.currentWidget?.context)`)
	d.tab.SetSource(2, "# only in the copy")
	d.openGate(1)
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: cell, Count: 2, Output: "stdout: 1\n2\n"}, testbed.Cell{})
	d.wantFile("copy.ipynb", helpersRun, testbed.Cell{Source: cell, Output: "stdout: 1\n"}, testbed.Cell{Source: "# only in the copy"})
}

func trustNeedsTheUser(d *desk) {
	d.open()
	d.user.WriteFile(d, d.dir+"work.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [
		{"cell_type": "code", "metadata": {}, "source": "theirs", "execution_count": 1,
			"outputs": [{"output_type": "display_data", "metadata": {}, "data": {"text/html": "<script>window.ran = true</script>"}}]},
		{"cell_type": "code", "metadata": {}, "source": "print('mine')", "execution_count": null, "outputs": []}]}`)
	trusted := func() bool {
		_, model, err := testbed.Jupyter(d, d.URL).Request(d.Context(), "GET", "api/contents/"+d.dir+"work.ipynb", "")
		d.must(err)
		return !strings.Contains(string(model), `"trusted": false`)
	}
	testbed.Eval[bool](d.tab, "jupyterapp.shell.currentWidget.context.revert().then(() => true)")
	d.tab.Command(1, "notebook:run-cell")
	d.awaitOutput(1, "mine")
	d.tab.SaveAndWait()
	require.False(d, trusted())
	require.False(d, testbed.Eval[bool](d.tab, "Boolean(window.ran)"))

	d.tab.Command(0, "notebook:trust")
	d.tab.Choose("Trust")
	testbed.Eventually(d, "the notebook to be trusted", trusted)
}

func outputIsNoUnsavedChange(d *desk) {
	d.beginCounting()
	d.tab.Wait("the edits to be saved", "!nbferry.unsaved()")
	testbed.Eval[bool](d.tab, `(window.marks = 0, window.marking = setInterval(() => marks += jupyterapp.shell.currentWidget.model.dirty, 20), true)`)
	d.waitForNewLines()
	require.Zero(d, testbed.Eval[int](d.tab, "(clearInterval(marking), marks)"))

	// An edit keeps its mark under the output.
	const toggleAutosave = `jupyterapp.commands.execute("docmanager:toggle-autosave").then(() => true)`
	testbed.Eval[bool](d.tab, toggleAutosave)
	d.tab.SetSource(2, "# not saved")
	d.waitForNewLines()
	require.True(d, testbed.Eval[bool](d.tab, "jupyterapp.shell.currentWidget.model.dirty"))
	testbed.Eval[bool](d.tab, toggleAutosave)
	d.endCounting()
}

func pageThatWasLeft(d *desk) {
	d.open()
	waitedInVain := func() bool {
		status, _, err := testbed.Jupyter(d, d.URL).Request(d.Context(), "POST", "nbferry/save", "")
		d.must(err)
		require.Equal(d, 200, status)
		return strings.Contains(d.jobLog(), "did not answer")
	}
	testbed.Eval[bool](d.tab, `(addEventListener("pagehide", event => localStorage.frozen = event.persisted), true)`)
	d.tab.Load(strings.Split(d.URL, "?")[0] + "api")
	d.tab.Wait("the page to be kept for the Back button", `localStorage.frozen == "true"`)
	require.False(d, waitedInVain())
	d.leave()
}

func savingNeedsTheToken(d *desk) {
	stranger := testbed.Jupyter(d, d.URL)
	stranger.Token = ""
	for _, request := range [][2]string{{"POST", "save"}, {"GET", "notebook/work.ipynb"}, {"PUT", "notebook/work.ipynb"}, {"GET", "tab"}} {
		status, _, err := stranger.Request(d.Context(), request[0], "nbferry/"+request[1], "")
		d.must(err)
		require.Equal(d, 403, status, request)
	}
	_, login, err := stranger.Request(d.Context(), "GET", "login", "")
	d.must(err)
	require.Contains(d, string(login), "password")
	require.NotContains(d, string(login), "window.nbferry")
}
