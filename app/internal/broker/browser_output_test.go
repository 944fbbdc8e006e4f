package broker

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// Each case runs on one Jupyter and each Jupyter has one case, unless the whole matrix is wanted.
func TestOutputInEachNewerJupyter(t *testing.T) {
	t.Parallel()
	jupyters := []struct {
		name    string
		request notebook.Request
	}{{"lab4", labRequest()}, {"lab4.2", lab42Request()}, {"notebook7", notebook7Request()}}
	for i, c := range []struct {
		name string
		play func(*desk)
	}{
		{"Run All reaches the file with nobody watching", runAllUnwatched},
		{"output follows its cell through edits, moves, renames and a second tab", outputFollowsItsCell},
		{"Restart and Run All reaches the file with nobody watching", restartAndRunAllUnwatched},
	} {
		for j, jupyter := range jupyters {
			if testbed.All() || (uint64(i)+testbed.Seed())%uint64(len(jupyters)) == uint64(j) {
				t.Run(c.name+"/"+jupyter.name, func(t *testing.T) {
					t.Parallel()
					c.play(newRig(t).newDesk(jupyter.request, nil))
				})
			}
		}
	}
}

func runAllUnwatched(d *desk) {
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
	var sources []string
	for _, cell := range want[1:] {
		sources = append(sources, cell.Source)
	}
	d.open(sources...)
	d.runAll()
	d.tab.WaitText("'epoch 0'")
	d.leave()
	d.must(d.closeBroker())
	d.openGate(1)
	d.wantFile("work.ipynb", want...)
	require.NotContains(d, d.jobLog(), "Traceback")
	// From here Jupyter may restart the kernel that Slurm has ended, and its own traceback is no fault.
	d.user.Run(d, "scancel "+d.Session.JobID)
	testbed.Eventually(d, "the job to end", func() bool { return len(d.user.Jobs(d)) == 0 })
	require.Equal(d, want, d.cells("work.ipynb"))
	require.NoFileExists(d, d.file("work.kept.ipynb"))
	require.NotRegexp(d, `skipped|may not be kept|was not written|write_all|File ".*/(keep|tab_server|sockets)`, d.jobLog())
}

func outputFollowsItsCell(d *desk) {
	const running = "for n in range(1, 6): print(n); gate(n)"
	d.open(running, "# below")
	printed := func(last int) (text string) {
		for n := 1; n <= last; n++ {
			text += fmt.Sprintln(n)
		}
		return "stdout: " + text
	}
	d.tab.Command(0, "notebook:run-cell")
	d.tab.Command(1, "notebook:run-cell")
	d.awaitOutput(1, "1")
	second := d.anotherTab(d.address())
	second.WaitText("[*]")
	second.Shoot("followed-" + path.Base(d.Name()))

	d.tab.SetSource(1, running+" # edited")
	d.tab.Command(1, "notebook:move-cell-down")
	d.openGate(1)
	cells := func(count, last int) []testbed.Cell {
		return []testbed.Cell{helpersRun, {Source: "# below"}, {Source: running + " # edited", Count: count, Output: printed(last)}}
	}
	d.wantFile("work.ipynb", cells(2, 2)...)
	d.wantShown(second, cells(2, 2)...)

	d.tab.Rename("renamed.ipynb")
	d.openGate(2)
	d.wantFile("renamed.ipynb", cells(2, 3)...)
	second.SaveAndWait()
	d.tab.SaveAndWait()
	for n := 3; n <= 5; n++ {
		d.openGate(n)
	}
	d.wantShown(d.tab, cells(2, 5)...)
	d.wantShown(second, cells(2, 5)...)
	d.wantFile("renamed.ipynb", cells(2, 5)...)
	require.Equal(d, "renamed.ipynb", d.shell("ls *.ipynb"))

	// What the user clears stays cleared, here and there.
	second.Command(2, "notebook:clear-cell-output")
	cleared := cells(0, 0)
	cleared[2].Output = ""
	d.wantFile("renamed.ipynb", cleared...)
	d.tab.WaitSaved()
	second.WaitSaved()
}

func restartAndRunAllUnwatched(d *desk) {
	const first, second = `print("second" if os.path.exists("again") else "first"); gate(1); print("end")`, "6 * 7"
	d.open(first, second)
	d.runAll()
	d.awaitOutput(1, "first")
	d.user.WriteFile(d, d.dir+"again", "")
	d.tab.Command(0, "notebook:restart-run-all")
	d.tab.Choose("Restart")
	d.tab.WaitText("second\n")
	d.leave()
	d.openGate(1)
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: first, Count: 2, Output: "stdout: second\nend\n"},
		testbed.Cell{Source: second, Count: 3, Output: "execute_result: 42\n"})
	require.NoFileExists(d, d.file("work.kept.ipynb"))
}

// smallerOutput divides the job's limits on a cell's output, so that as much less of it is a flood.
func smallerOutput(by int) jobConstants {
	part := func(megabytes int) float64 { return float64(megabytes << 20 / by) }
	return jobConstants{"MOST_WEIGHT": part(64), "HEAD_WEIGHT": part(8), "TAIL_WEIGHT": part(32), "MOST_BUFFERED": part(32)}
}

func TestOutputWithNobodyWatching(t *testing.T) {
	t.Parallel()
	constants := smallerOutput(5)
	constants["UNPLACED_SECONDS"] = 1
	d := newRig(t).withoutPanels().newDesk(labRequest(), constants)
	d.run(t, "a cell that prints 400 MB keeps its ends and the server small", hugeOutput)
	d.run(t, "a kernel that dies leaves its output, and the next one is kept too", kernelDiesUnwatched)
	d.run(t, "a thread's output after its cell has ended is kept", outputOfAThread)
	d.run(t, "output that has no place is kept beside, and the user is told", outputWithNoPlace)
}

func hugeOutput(d *desk) {
	d.open("print('first'); gate(1)\nfor n in range(2000): print(('x' * 999 + '\\n') * 200, end='', flush=True)\nprint('last')")
	server := testbed.Jupyter(d, d.URL).Kernel().Run("import os; os.getppid()")
	peakMegabytes := func() int {
		peak, err := strconv.Atoi(d.user.On(d, testbed.Host(d.Session.Node), "awk '/VmHWM/ { print $2 }' /proc/"+server+"/status"))
		d.must(err)
		return peak >> 10
	}
	before := peakMegabytes()
	d.runAll()
	d.awaitOutput(1, "first")
	d.leave()
	d.openGate(1)
	// To parse so large a file again and again would take most of the machine.
	testbed.Eventually(d, "the last line", func() bool {
		file, err := os.ReadFile(d.file("work.ipynb"))
		return err == nil && bytes.Contains(file, []byte(`"last\n"`))
	})
	output := d.cells("work.ipynb")[1].Output
	require.Regexp(d, `^stdout: first\nx`, output[:20])
	require.True(d, strings.HasSuffix(output, "x\nlast\n"), output[len(output)-20:])
	require.Regexp(d, `nbferry: about 39\d MB of output are left out`, strings.ReplaceAll(output, "x", ""))
	require.Less(d, len(output), 4<<20)
	grown := peakMegabytes() - before
	d.Logf("the server grew by %d MB", grown)
	require.Less(d, grown, 140, "MB for 400 MB of output")
}

func kernelDiesUnwatched(d *desk) {
	const dying, later = `print("before"); gate(1); print("last words"); gate(2); os._exit(1)`, "6 * 7"
	d.open(dying, later)
	d.runAll()
	d.awaitOutput(1, "before")
	d.leave()
	d.openGate(1)
	d.awaitOutput(1, "last words")
	d.openGate(2)
	testbed.Eventually(d, "a new kernel", func() bool { return strings.Contains(d.jobLog(), "restarting kernel") })

	want := []testbed.Cell{helpersRun, {Source: dying, Count: 2, Output: "stdout: before\nlast words\n"}, {Source: later}}
	d.tab = d.anotherTab(d.address())
	d.wantShown(d.tab, want...)
	require.NotContains(d, d.tab.Text(), "[*]")
	d.tab.Command(2, "notebook:run-cell")
	want[2].Count, want[2].Output = 1, "execute_result: 42\n"
	d.wantFile("work.ipynb", want...)
}

func outputOfAThread(d *desk) {
	const cell = `import threading; threading.Thread(target=lambda: (gate(1), print("late", flush=True))).start(); print("early")`
	d.open(cell)
	d.runAll()
	d.awaitOutput(1, "early")
	d.leave()
	d.openGate(1)
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: cell, Count: 2, Output: "stdout: early\nlate\n"})
}

// It ends the job.
func outputWithNoPlace(d *desk) {
	const deleted, replaced = "print('a'); gate(1); print('b')", "print('c'); gate(2); print('d')"
	d.open(deleted, replaced, "# stays")
	d.runAll()
	d.awaitOutput(1, "a")
	d.tab.Command(1, "notebook:delete-cell")
	d.openGate(1)
	d.awaitOutput(1, "c")
	d.tab.SaveAndWait()
	d.leave()

	// As by a checkout of another branch: the cell has its id still, and other code.
	d.shell(`sed -i 's/gate(2)/other()/' work.ipynb`)
	d.openGate(2)
	d.wantFile("work.kept.ipynb", testbed.Cell{Source: deleted, Count: 2, Output: "stdout: a\nb\n"}, testbed.Cell{Source: replaced, Count: 3, Output: "stdout: c\nd\n"})
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: "print('c'); other(); print('d')", Count: 3, Output: "stdout: c\n"}, testbed.Cell{Source: "# stays", Count: 4})
	d.awaitAlert(d.Session.ID, session.AlertKind(notebook.NoteOutputKept))
	tab := d.browser.Open(strings.Replace(d.URL, "?", "lab/workspaces/kept/tree/"+d.dir+"work.kept.ipynb?", 1))
	tab.WaitText("so it is kept in")
	tab.WaitText("nbferry kept this output of work.ipynb here")
	tab.Shoot("kept")

	// It is still said when nobody has looked before the job's end.
	d.stop(d.Session.ID)
	d.restart()
	require.Contains(d, d.awaitAlert(d.Session.ID, session.AlertKind(notebook.NoteOutputKept)).Alerts[0].Message, "/work.kept.ipynb")
}
