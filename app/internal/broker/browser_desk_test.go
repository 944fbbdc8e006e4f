package broker

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// helpers is a first cell. gate(n) waits for desk.openGate(n), and picture(n) shows one of n characters.
const helpers = `import base64, os, sys, time
from IPython.display import clear_output, display
def gate(n):
    sys.stdout.flush()
    while not os.path.exists("gate%s" % n): time.sleep(0.05)
def picture(n): display({"image/png": base64.b64encode(os.urandom(n * 3 // 4)).decode()}, raw=True)`

var helpersRun = testbed.Cell{Source: helpers, Count: 1}

func notebook7Request() notebook.Request {
	request := labRequest()
	request.Interface = notebook.Notebook
	return request
}

func lab42Request() notebook.Request {
	request := smallRequest()
	request.Modules, request.Setup = nil, "PATH="+testbed.Software("jupyterlab42")+"/bin:$PATH"
	return request
}

// jobConstants are values for constants of the job's Python, by name.
type jobConstants map[string]float64

// startWith starts a session whose Jupyter has these constants, and checks that it has. So do the user's later jobs.
// The lines are added to Jupyter's config.
func (r *rig) startWith(request notebook.Request, constants jobConstants, lines ...string) session.Opened {
	r.Helper()
	values, err := json.Marshal(constants)
	r.must(err)
	config := fmt.Sprintf(`import os
from __main__ import keep
modules = [vars(module) for module in (keep.keep_files, keep.sockets, keep.tab_server)]
modules += [function.__globals__ for function in (keep.result_of, keep.Run.touch, keep.OlderPages.begin)]
for name, value in %s.items():
    assert [module.update({name: value}) for module in modules if name in module], name
%s
open(os.path.expanduser("~/.jupyter/applied"), "w").close()
`, values, strings.Join(lines, "\n"))
	r.user.WriteFile(r, ".jupyter/jupyter_server_config.py", config)
	r.user.WriteFile(r, ".jupyter/jupyter_notebook_config.py", config)
	opened := r.start(request)
	require.FileExists(r, r.user.Path(".jupyter/applied"))
	return opened
}

// A desk is a session and a browser, with a notebook work.ipynb open in a tab.
// Cases can take turns at one, as a job and a page cost more than most cases do.
type desk struct {
	*rig
	session.Opened
	browser *testbed.Chromium
	// tab is nil before the first notebook, and after leave.
	tab *testbed.Tab
	// notebooks counts those that were opened. The first is in the home folder, and each later one in a dir of its own.
	notebooks int
	// dir is empty, or ends with a slash. A notebook's address is pages, dir and its name.
	dir, pages string
}

const labSettings = ".jupyter/lab/user-settings/@jupyterlab/docmanager-extension/plugin.jupyterlab-settings"

// withoutPanels takes from Lab the panels and tools that no case uses, which are a quarter of a page's work.
// The tests of each Jupyter and of the status item keep them.
func (r *rig) withoutPanels() *rig {
	r.Helper()
	var disabled []string
	for name := range strings.FieldsSeq(`cell-toolbar celltags completer debugger documentsearch extensionmanager help inspector
		logconsole lsp metadataform pluginmanager running settingeditor toc`) {
		disabled = append(disabled, fmt.Sprintf(`"@jupyterlab/%s-extension": true`, name))
	}
	r.user.WriteFile(r, ".jupyter/labconfig/page_config.json", `{"buildCheck": false, "disabledExtensions": {`+strings.Join(disabled, ", ")+"}}")
	return r
}

// newDesk leaves the saving to nbferry, which is made to save sooner. Lab's own autosave is put off for a day.
func (r *rig) newDesk(request notebook.Request, constants jobConstants, config ...string) *desk {
	r.Helper()
	if _, err := os.Stat(r.user.Path(labSettings)); err != nil {
		r.user.WriteFile(r, labSettings, `{"autosaveInterval": 86400}`)
	}
	all := jobConstants{"AFTER_END_SECONDS": 0.1, "WHILE_RUNNING_SECONDS": 0.5}
	maps.Copy(all, constants)
	return &desk{rig: r, browser: testbed.Browser(r), Opened: r.startWith(request, all, config...)}
}

// run gives a case its turn, as a subtest. One that fails ends the test, as it leaves the desk in no known state.
// It changes d.TB, so no other goroutine may use the rig.
func (d *desk) run(t *testing.T, name string, play func(*desk)) {
	t.Helper()
	passed := t.Run(name, func(own *testing.T) {
		d.TB = own
		defer func() { d.TB = t }()
		play(d)
	})
	if !passed {
		t.FailNow()
	}
}

// open makes a new work.ipynb of helpers and these cells, and leaves it the only document in the tab.
func (d *desk) open(sources ...string) {
	d.Helper()
	if d.notebooks++; d.notebooks > 1 {
		d.dir = fmt.Sprintf("case%d/", d.notebooks)
	}
	d.user.WriteNotebook(d, d.dir+"work.ipynb", append([]string{helpers}, sources...)...)
	if d.tab == nil {
		d.loadPage()
	} else {
		d.await(d.Session.ID, session.Ready)
		// A page that has restored a notebook opens it once more, for its address.
		d.tab.Wait("Lab to have opened its address", `document.querySelector("#filebrowser:not(.jp-mod-restoring)")`)
		testbed.Eval[bool](d.tab, fmt.Sprintf(`(async earlier => {
			const panel = await jupyterapp.commands.execute("docmanager:open", {path: %q});
			earlier.forEach(widget => widget.dispose());
			await panel.revealed;
			jupyterapp.shell.activateById(panel.id);
			return true;
		})([...jupyterapp.shell.widgets("main")])`, d.dir+"work.ipynb"))
		d.tab.Rejoin()
	}
	d.tab.WaitText("def gate")
	d.tab.Wait("its socket to the job", "nbferry.connected && jupyterapp.shell.currentWidget.sessionContext.isReady")
}

func (d *desk) loadPage() {
	d.Helper()
	base, token, _ := strings.Cut(d.URL, "?")
	switch {
	case d.Session.Request.Interface == notebook.Notebook:
		d.pages = base + "notebooks/"
	case d.dir == "":
		d.pages = base + "lab/tree/"
	default:
		// Lab would open the earlier cases' notebooks again.
		d.pages = base + "lab/workspaces/" + d.dir + "tree/"
	}
	d.tab = d.anotherTab(d.address() + "?" + token)
}

func (d *desk) address() string { return d.pages + d.dir + "work.ipynb" }

func (d *desk) anotherTab(address string) *testbed.Tab {
	d.Helper()
	tab := d.browser.Open(address)
	tab.Rejoin()
	testbed.Eval[bool](tab, "(nbferry.Autosave.PAUSE_MS = 300, nbferry.Autosave.LATEST_MS = 1000, true)")
	return tab
}

// leave closes the tab, and waits until Jupyter knows that nobody is watching.
func (d *desk) leave() {
	d.Helper()
	d.tab.Close()
	d.tab = nil
	testbed.Eventually(d, "the tab's sockets to close", func() bool {
		return !slices.ContainsFunc(testbed.Jupyter(d, d.URL).Kernels(), func(k testbed.Kernel) bool { return k.Connections > 0 })
	})
}

func (d *desk) runAll() { d.tab.Command(0, "notebook:run-all-cells") }

func (d *desk) openGate(n int) { d.user.WriteFile(d, fmt.Sprint(d.dir, "gate", n), "") }

// file, cells and shell go by the notebook's folder.
func (d *desk) file(name string) string { return d.user.Path(d.dir + name) }

func (d *desk) cells(name string) []testbed.Cell { return d.user.ReadNotebook(d, d.dir+name) }

func (d *desk) shell(script string) string { return d.user.Run(d, "cd ./"+d.dir+" && "+script) }

// jobLog is the output of the first job.
func (d *desk) jobLog() string {
	d.Helper()
	log, err := os.ReadFile(d.user.Path(".nbferry/sessions/" + string(d.Session.ID) + "/1/output"))
	d.must(err)
	return string(log)
}

func (d *desk) wantFile(name string, cells ...testbed.Cell) {
	d.Helper()
	testbed.WaitCells(d, name, func() []testbed.Cell { return d.cells(name) }, cells...)
}

func (d *desk) wantShown(tab *testbed.Tab, cells ...testbed.Cell) {
	d.Helper()
	testbed.WaitCells(d, "the tab", tab.Cells, cells...)
	require.Empty(d, tab.Dialog())
}

func (d *desk) awaitOutput(cell int, text string) {
	d.Helper()
	testbed.Eventually(d, "the file to have "+text, func() bool {
		cells := d.cells("work.ipynb")
		return len(cells) > cell && strings.Contains(cells[cell].Output, text)
	})
}

// counting prints a line five times a second, and adds a dot to the file count, until the file enough is there.
const counting = `n = 0
while not os.path.exists("enough"): n += 1; print(n, flush=True); open("count", "a").write("."); time.sleep(0.2)`

func (d *desk) beginCounting() {
	d.Helper()
	d.open(counting, "")
	d.runAll()
	d.tab.WaitText("1\n2\n3")
}

func (d *desk) count() int {
	dots, _ := os.ReadFile(d.file("count"))
	return len(dots)
}

// waitForNewLines waits until the tab shows lines that the counting cell has yet to print.
func (d *desk) waitForNewLines() {
	d.Helper()
	d.tab.WaitText(fmt.Sprintf("\n%d\n", d.count()+5))
}

// endCounting returns the last number.
func (d *desk) endCounting() int {
	d.Helper()
	d.user.WriteFile(d, d.dir+"enough", "")
	for _, kernel := range testbed.Jupyter(d, d.URL).Kernels() {
		if kernel.ID == d.kernelID() {
			last, err := strconv.Atoi(kernel.Run("n"))
			d.must(err)
			return last
		}
	}
	d.Fatal("the tab's kernel is gone")
	return 0
}

func (d *desk) kernelID() string {
	d.Helper()
	return testbed.Eval[string](d.tab, "jupyterapp.shell.currentWidget.sessionContext.session.kernel.id")
}
