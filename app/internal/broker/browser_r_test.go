package broker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestAnRNotebookKeepsItsOutputWithNobodyWatching(t *testing.T) {
	t.Parallel()
	request := labRequest()
	request.Setup += "\nPATH=$PATH:" + testbed.Software("r") + "/bin"
	d := newRig(t).withoutPanels().newDesk(request, nil)
	want := []testbed.Cell{
		{Source: `cat("beg", "un\n", sep = ""); flush.console(); while (!file.exists("gate1")) Sys.sleep(0.05)`, Count: 1, Output: "stdout: begun\n"},
		{Source: `6 * 7`, Count: 2, Output: "display_data: [1] 42\n"},
		{Source: `stop("no fit")`, Count: 3, Output: "error: ERROR\n"},
		{Source: `cat("after an error")`},
	}
	d.user.WriteNotebook(d, "work.ipynb", want[0].Source, want[1].Source, want[2].Source, want[3].Source)
	d.shell(`sed -i 's/"python3"/"ir"/; s/"python"/"R"/' work.ipynb`)
	d.loadPage()
	d.tab.Wait("its socket to the job", "nbferry.connected && jupyterapp.shell.currentWidget.sessionContext.isReady")
	d.runAll()
	d.tab.WaitText("begun")
	d.leave()
	d.openGate(1)
	d.wantFile("work.ipynb", want...)

	// R says nothing of the cell that it has dropped.
	d.loadPage()
	d.wantShown(d.tab, want...)
	d.tab.Wait("no cell to look as if it waited", `nbferry.connected && !document.body.innerText.includes("[*]")`)
	d.tab.Shoot("r-notebook")
	testbed.Eval[bool](d.tab, `jupyterapp.commands.execute("launcher:create").then(() => true)`)
	d.tab.Wait("R in the launcher, with its logo", `document.querySelector('.jp-LauncherCard[title^="R "] img')?.naturalWidth > 0`)
	d.tab.Shoot("r-launcher")
	require.NotRegexp(d, `Traceback|skipped|may not be kept`, d.jobLog())
}
