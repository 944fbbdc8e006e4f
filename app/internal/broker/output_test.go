package broker

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// helpers is a first cell. gate(n) waits for rig.openGate(n), and picture(n) shows one of n characters.
const helpers = `import base64, os, sys, time
from IPython.display import clear_output, display
def gate(n):
    sys.stdout.flush()
    while not os.path.exists(os.path.expanduser("~/gate%s" % n)): time.sleep(0.02)
def picture(n): display({"image/png": base64.b64encode(os.urandom(n * 3 // 4)).decode()}, raw=True)`

var helpersRun = testbed.Cell{Source: helpers, Count: 1}

func (r *rig) openGate(n int) { r.user.WriteFile(r, fmt.Sprint("gate", n), "") }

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

func eachNewerJupyter(t *testing.T, test func(*rig, notebook.Request)) {
	t.Parallel()
	for name, request := range map[string]func() notebook.Request{"lab4": labRequest, "lab4.2": lab42Request, "notebook7": notebook7Request} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t), request())
		})
	}
}

// A desk is a session with work.ipynb open in a tab.
type desk struct {
	*rig
	session.Opened
	browser *testbed.Chromium
	tab     *testbed.Tab
	// address is the notebook's own.
	address string
}

// sitDown leaves the saving to nbferry: Lab's own autosave is put off for a day.
func (r *rig) sitDown(request notebook.Request, sources ...string) *desk {
	r.Helper()
	if _, err := os.Stat(r.user.Path(labSettings)); err != nil {
		r.user.WriteFile(r, labSettings, `{"autosaveInterval": 86400}`)
	}
	r.user.WriteNotebook(r, "work.ipynb", append([]string{helpers}, sources...)...)
	d := &desk{rig: r, Opened: r.start(request), browser: testbed.Browser(r)}
	page := map[bool]string{false: "lab/tree/", true: "notebooks/"}[request.Interface == notebook.Notebook] + "work.ipynb"
	d.address = strings.Split(d.URL, "?")[0] + page
	d.tab = d.anotherTab(strings.Replace(d.URL, "?", page+"?", 1))
	d.tab.WaitText("def gate")
	d.tab.Wait("its socket to the job", "nbferry.connected")
	return d
}

const labSettings = ".jupyter/lab/user-settings/@jupyterlab/docmanager-extension/plugin.jupyterlab-settings"

func (d *desk) anotherTab(address string) *testbed.Tab {
	d.Helper()
	tab := d.browser.Open(address)
	tab.Rejoin()
	return tab
}

func (d *desk) runAll() { d.tab.Command(0, "notebook:run-all-cells") }

func (r *rig) wantFile(name string, cells ...testbed.Cell) {
	r.Helper()
	testbed.WaitCells(r, name, func() []testbed.Cell { return r.user.ReadNotebook(r, name) }, cells...)
}

func (r *rig) wantShown(tab *testbed.Tab, cells ...testbed.Cell) {
	r.Helper()
	testbed.WaitCells(r, "the tab", tab.Cells, cells...)
	require.Empty(r, tab.Dialog())
}

func (r *rig) awaitOutput(cell int, text string) {
	r.Helper()
	testbed.Eventually(r, "the file to have "+text, func() bool {
		cells := r.user.ReadNotebook(r, "work.ipynb")
		return len(cells) > cell && strings.Contains(cells[cell].Output, text)
	})
}

func TestRunAllReachesTheFileWithNobodyWatching(t *testing.T) {
	want := []testbed.Cell{
		helpersRun,
		{Source: `shown = display("epoch 0", display_id=True); gate(1)`, Count: 2, Output: "display_data: 'epoch 9'\n"},
		{Source: `picture(4000); print("é ✓"); sys.stdout.flush(); print("careful", file=sys.stderr)`, Count: 3, Output: "image/png: 4000\nstdout: é ✓\nstderr: careful\n"},
		{Source: `for n in range(101): print("\r%d %%" % n, end="", flush=True)` + "\nprint('!!\\b')", Count: 4, Output: "stdout: 100 %!\n"},
		{Source: "for n in range(5): clear_output(wait=True); print(n, flush=True)\nclear_output(wait=True)", Count: 5, Output: "stdout: 4\n"},
		{Source: `shown.update("epoch 9"); 6 * 7`, Count: 6, Output: "execute_result: 42\n"},
		{Source: `open("over", "w").close(); 1 / 0`, Count: 7, Output: "error: ZeroDivisionError\n"},
		{Source: `print("after an error")`},
	}
	eachNewerJupyter(t, func(r *rig, request notebook.Request) {
		var sources []string
		for _, cell := range want[1:] {
			sources = append(sources, cell.Source)
		}
		d := r.sitDown(request, sources...)
		d.runAll()
		d.tab.WaitText("'epoch 0'")
		d.browser.Close()
		r.must(r.closeBroker())
		r.openGate(1)
		r.wantFile("work.ipynb", want...)
		const output = "cat ~/.nbferry/sessions/*/1/output"
		require.NotContains(r, r.user.Run(r, output), "Traceback")
		// From here Jupyter may restart the kernel that Slurm has ended, and its own traceback is no fault.
		r.user.Run(r, "scancel "+d.Session.JobID)
		testbed.Eventually(r, "the job to end", func() bool { return len(r.user.Jobs(r)) == 0 })
		require.Equal(r, want, r.user.ReadNotebook(r, "work.ipynb"))
		require.NoFileExists(r, r.user.Path("work.kept.ipynb"))
		require.NotRegexp(r, `skipped|may not be kept|was not written|write_all|File ".*/(keep|tab_server|sockets)`, r.user.Run(r, output))
	})
}

func TestOutputFollowsItsCellThroughEditsMovesRenamesAndASecondTab(t *testing.T) {
	eachNewerJupyter(t, func(r *rig, request notebook.Request) {
		const running = "for n in range(1, 6): print(n); gate(n)"
		d := r.sitDown(request, running, "# below")
		printed := func(last int) (text string) {
			for n := 1; n <= last; n++ {
				text += fmt.Sprintln(n)
			}
			return "stdout: " + text
		}
		d.tab.Command(0, "notebook:run-cell")
		d.tab.Command(1, "notebook:run-cell")
		r.awaitOutput(1, "1")
		second := d.anotherTab(d.address)
		second.WaitText("[*]")
		second.Shoot("followed-" + path.Base(r.Name()))

		d.tab.SetSource(1, running+" # edited")
		d.tab.Command(1, "notebook:move-cell-down")
		r.openGate(1)
		cells := func(count, last int) []testbed.Cell {
			return []testbed.Cell{helpersRun, {Source: "# below"}, {Source: running + " # edited", Count: count, Output: printed(last)}}
		}
		r.wantFile("work.ipynb", cells(2, 2)...)
		r.wantShown(second, cells(2, 2)...)

		d.tab.Rename("renamed.ipynb")
		r.openGate(2)
		r.wantFile("renamed.ipynb", cells(2, 3)...)
		second.SaveAndWait()
		d.tab.SaveAndWait()
		for n := 3; n <= 5; n++ {
			r.openGate(n)
		}
		r.wantShown(d.tab, cells(2, 5)...)
		r.wantShown(second, cells(2, 5)...)
		r.wantFile("renamed.ipynb", cells(2, 5)...)
		require.Equal(r, "renamed.ipynb", r.user.Run(r, "ls *.ipynb"))

		// What the user clears stays cleared, here and there.
		second.Command(2, "notebook:clear-cell-output")
		cleared := cells(0, 0)
		cleared[2].Output = ""
		r.wantFile("renamed.ipynb", cleared...)
		d.tab.WaitSaved()
		second.WaitSaved()
	})
}

func TestOutputThatHasNoPlaceIsKeptBesideAndTheUserIsTold(t *testing.T) {
	t.Parallel()
	const deleted, replaced = "print('a'); gate(1); print('b')", "print('c'); gate(2); print('d')"
	r := newRig(t)
	d := r.sitDown(labRequest(), deleted, replaced, "# stays")
	d.runAll()
	r.awaitOutput(1, "a")
	d.tab.Command(1, "notebook:delete-cell")
	r.openGate(1)
	r.awaitOutput(1, "c")
	d.tab.SaveAndWait()
	d.browser.Close()

	// As by a checkout of another branch: the cell has its id still, and other code.
	r.user.Run(t, `sed -i 's/gate(2)/other()/' work.ipynb`)
	r.openGate(2)
	r.wantFile("work.kept.ipynb", testbed.Cell{Source: deleted, Count: 2, Output: "stdout: a\nb\n"}, testbed.Cell{Source: replaced, Count: 3, Output: "stdout: c\nd\n"})
	r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: "print('c'); other(); print('d')", Count: 3, Output: "stdout: c\n"}, testbed.Cell{Source: "# stays", Count: 4})
	r.awaitAlert(d.Session.ID, session.AlertKind(notebook.NoteOutputKept))
	tab := testbed.Browser(t).Open(strings.Replace(d.URL, "?", "lab/tree/work.kept.ipynb?", 1))
	tab.WaitText("so it is kept in")
	tab.WaitText("nbferry kept this output of work.ipynb here")
	tab.Shoot("kept")

	// It is still said when nobody has looked before the job's end.
	r.stop(d.Session.ID)
	r.restart()
	require.Contains(t, r.awaitAlert(d.Session.ID, session.AlertKind(notebook.NoteOutputKept)).Alerts[0].Message, "/work.kept.ipynb")
}

func TestAFileThatAnotherProgramChangedIsNotOverwrittenUnasked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.sitDown(labRequest(), "print('mine')")
	d.runAll()
	r.awaitOutput(1, "mine")
	d.tab.WaitSaved()
	r.user.WriteNotebook(t, "work.ipynb", "# theirs")
	d.tab.SetSource(1, "print('mine') # too")
	d.tab.WaitText("has changed on disk")
	r.wantFile("work.ipynb", testbed.Cell{Source: "# theirs"})
	d.tab.Choose("Overwrite")
	r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: "print('mine') # too", Count: 2, Output: "stdout: mine\n"})

	// Each later change is asked about too, and nothing else. This notebook is as a script might make it.
	for _, theirs := range []string{"# second", "# third"} {
		d.tab.WaitSaved()
		r.user.WriteFile(t, "work.ipynb", `{"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": [{"cell_type": "code", "metadata": {}, "outputs": [], "source": "`+theirs+`"}]}`)
		d.tab.SetSource(0, "# given up")
		d.tab.WaitText("has changed on disk")
		d.tab.Choose("Revert")
		testbed.WaitCells(t, "the tab", d.tab.Cells, testbed.Cell{Source: theirs})
	}
	d.tab.SetSource(0, "# mine again")
	r.wantFile("work.ipynb", testbed.Cell{Source: "# mine again"})
}

func TestACellThatIsRunAndThenEditedDuringAnOutageGetsItsOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.sitDown(labRequest(), "print('late')")
	r.sshd.Stop()
	d.tab.Wait("Lab to notice", `jupyterapp.shell.currentWidget.sessionContext.session.kernel.connectionStatus != "connected"`)
	d.runAll()
	d.tab.WaitText("[*]")
	d.tab.SetSource(1, "print('late') # edited")
	r.sshd.Start()
	want := []testbed.Cell{helpersRun, {Source: "print('late') # edited", Count: 2, Output: "stdout: late\n"}}
	r.wantFile("work.ipynb", want...)
	r.wantShown(d.tab, want...)
}

func TestAFollowedCellStillAsksForInput(t *testing.T) {
	t.Parallel()
	const asking = "for n in range(3): print('got', input('question %d ' % n), flush=True)"
	r := newRig(t)
	d := r.sitDown(labRequest(), asking)
	d.runAll()
	for n := range 3 {
		d.tab.Wait("the question", fmt.Sprintf(`document.querySelector(".jp-Stdin-prompt")?.innerText.includes("question %d")`, n))
		if n == 0 {
			r.sshd.Reset()
			testbed.Eventually(t, "a new sign-in", func() bool { return r.signIns() == 2 })
			d.tab.Rejoin()
		} else {
			d.tab.WaitText(fmt.Sprint("got ", n-1))
		}
		d.tab.Answer(fmt.Sprint(n))
	}
	r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: asking, Count: 2, Output: "stdout: got 0\ngot 1\ngot 2\n"})
}

func TestOutputThatOnlyTheTabHasIsSavedInTheNextJob(t *testing.T) {
	t.Parallel()
	const cell = "print('before'); gate(1); print('after', 'x' * 9000); gate(2)"
	r := newRig(t)
	d := r.sitDown(labRequest(), cell)
	d.runAll()
	r.awaitOutput(1, "before")
	d.tab.WaitSaved()
	free := r.user.FillHome(t)
	r.openGate(1)
	d.tab.WaitText("after x")
	r.stop(d.Session.ID)
	require.Equal(t, "stdout: before\n", r.user.ReadNotebook(t, "work.ipynb")[1].Output)
	free()
	r.start(labRequest())
	r.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: cell, Count: 2, Output: "stdout: before\nafter " + strings.Repeat("x", 9000) + "\n"})
}

func TestOlderJupytersKeepWhatTheTabMissedBesideTheNotebook(t *testing.T) {
	t.Parallel()
	lab3 := smallRequest()
	lab3.Modules, lab3.Interface = []string{"python/3.6"}, notebook.Lab
	for name, request := range map[string]notebook.Request{"notebook6": smallRequest(), "lab3": lab3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seen, missed = "print('seen')", "import os, time; print('before', flush=True); [time.sleep(0.02) for _ in iter(lambda: os.path.exists('gate1'), True)]; print('after')"
			r := newRig(t)
			r.user.WriteFile(t, labSettings, `{"autosaveInterval": 86400}`)
			browser := testbed.Browser(t)
			opened := r.start(request)
			tab := browser.Open(opened.BrowserURL)
			r.user.WriteNotebook(t, "work.ipynb", seen, missed)
			if name == "lab3" {
				tab.Load(strings.Replace(opened.URL, "?", "lab/tree/work.ipynb?", 1))
				tab.Rejoin()
				tab.Command(0, "notebook:run-all-cells")
			} else {
				tab.OpenNotebook("work.ipynb")
				testbed.Eval[bool](tab, "(Jupyter.notebook.execute_all_cells(), true)")
			}
			r.awaitOutput(1, "before")
			browser.Close()
			r.openGate(1)
			r.wantFile("work.kept.ipynb", testbed.Cell{Source: missed, Count: 2, Output: "stdout: before\nafter\n"})
			r.awaitAlert(opened.Session.ID, session.AlertKind(notebook.NoteOutputKept))
			require.Equal(t, testbed.Cell{Source: seen, Count: 1, Output: "stdout: seen\n"}, r.user.ReadNotebook(t, "work.ipynb")[0])
		})
	}
}

func TestAFullQuotaNeverTruncatesANotebook(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.sitDown(labRequest(), "print('before'); gate(1); picture(400000)")
	d.runAll()
	r.awaitOutput(1, "before")
	d.tab.WaitSaved()
	before := r.user.ReadNotebook(t, "work.ipynb")
	free := r.user.FillHome(t)
	r.openGate(1)
	d.tab.SetSource(0, helpers+" # edited")
	d.tab.WaitText("No space left on device")
	require.Equal(t, before, r.user.ReadNotebook(t, "work.ipynb"))

	// Nor does a save by any other client.
	status, _, err := testbed.Jupyter(t, d.URL).Request(t.Context(), "PUT", "api/contents/work.ipynb",
		`{"type": "file", "format": "text", "content": "`+strings.Repeat("x", 400000)+`"}`)
	r.must(err)
	require.Equal(t, 500, status)
	require.Equal(t, before, r.user.ReadNotebook(t, "work.ipynb"))

	free()
	before[0].Source, before[1].Output = helpers+" # edited", "stdout: before\nimage/png: 400000\n"
	r.wantFile("work.ipynb", before...)
	testbed.Eventually(t, "nothing to be left beside it", func() bool { return r.user.Run(t, "ls -A | grep -E 'kept|^[.]~' || true") == "" })
}

func TestACellThatPrintsGigabytesKeepsItsEndsAndTheServerSmall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.sitDown(labRequest(), "print('first'); gate(1)\nfor n in range(2000): print(('x' * 999 + '\\n') * 1000, end='', flush=True)\nprint('last')")
	server := testbed.Jupyter(t, d.URL).Kernel().Run("import os; os.getppid()")
	d.runAll()
	r.awaitOutput(1, "first")
	d.browser.Close()
	r.openGate(1)
	// To parse so large a file again and again would take most of the machine.
	testbed.Eventually(t, "the last line", func() bool {
		file, err := os.ReadFile(r.user.Path("work.ipynb"))
		return err == nil && bytes.Contains(file, []byte(`"last\n"`))
	})
	output := r.user.ReadNotebook(t, "work.ipynb")[1].Output
	require.Regexp(t, `^stdout: first\nx`, output[:20])
	require.True(t, strings.HasSuffix(output, "x\nlast\n"), output[len(output)-20:])
	require.Regexp(t, `nbferry: about 1,9\d\d MB of output are left out`, strings.ReplaceAll(output, "x", ""))
	require.Less(t, len(output), 20<<20)
	peak, err := strconv.Atoi(r.user.On(t, testbed.Host(d.Session.Node), "awk '/VmHWM/ { print $2 }' /proc/"+server+"/status"))
	r.must(err)
	t.Logf("the server took %d MB", peak>>10)
	require.Less(t, peak>>10, 700, "MB for 2,000 MB of output")
}

func TestAFloodFromASubprocessLeavesRoomAndAFullDiskIsToldInTheTab(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.sitDown(labRequest(), `os.system("yes | head -c 200000000")`, "# below")
	d.runAll()
	r.awaitOutput(1, "execute_result: 0")
	d.tab.SetSource(2, "# saved after the flood")
	testbed.Eventually(t, "the edit to be saved", func() bool {
		return r.user.ReadNotebook(t, "work.ipynb")[2].Source == "# saved after the flood"
	})
	megabytes, err := strconv.Atoi(r.user.Run(t, "du -scm .nbferry/sessions work.ipynb | tail -n 1 | cut -f 1"))
	r.must(err)
	require.Less(t, megabytes, 15)

	r.user.FillHome(t)
	d.tab.WaitText("is out of disk space or quota")
}

func TestALargeOutputCrossesASlowLinkOnceAndWhole(t *testing.T) {
	t.Parallel()
	const size = 14_000_000
	r := newRig(t)
	wire := testbed.Link{Rate: 4e6 / 8}.Lay(t, &r.sshd.Endpoint)
	host, port, _ := net.SplitHostPort(wire.Address)
	r.cluster.Host = host
	r.cluster.Port, _ = strconv.Atoi(port)
	// The rig's quick polls would count as bytes up, and the more so the slower the machine is.
	r.config.Timing.SlowPoll, r.config.Timing.RunningQuery = time.Minute, time.Minute
	r.restart()
	t.Cleanup(func() { _ = r.broker.Close() })
	d := r.sitDown(labRequest(), fmt.Sprintf("picture(%d)", size), "")
	received, sent := wire.Received.Load(), wire.Sent.Load()
	const output = "cat ~/.nbferry/sessions/*/1/output"
	whileLoading := r.user.Run(t, output)
	d.runAll()
	d.tab.WaitCell(1)
	want := []testbed.Cell{helpersRun, {Source: fmt.Sprintf("picture(%d)", size), Count: 2, Output: fmt.Sprintf("image/png: %d\n", size)}, {Source: "# typed"}}
	d.tab.SetSource(2, "# typed")
	r.wantFile("work.ipynb", want...)
	r.wantShown(d.tab, want...)
	require.NotContains(t, strings.TrimPrefix(r.user.Run(t, output), whileLoading), "ping timeout")
	require.Equal(t, 1, r.signIns())
	t.Logf("%d bytes went up", wire.Sent.Load()-sent)
	require.Less(t, wire.Received.Load()-received, int64(size*1.2), "bytes down")
	require.Less(t, wire.Sent.Load()-sent, int64(size/10), "bytes up")
}
