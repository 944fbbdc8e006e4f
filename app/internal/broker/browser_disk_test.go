package broker

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestSavingWithLittleRoom(t *testing.T) {
	t.Parallel()
	constants := smallerOutput(20)
	constants["UNPLACED_SECONDS"] = 1
	// Jupyter's own limit on what it sends to a tab is lowered as far.
	d := newRig(t).withoutPanels().newDesk(labRequest(), constants, "c.ZMQChannelsWebsocketConnection.iopub_data_rate_limit = 50000")
	d.run(t, "a flood from a subprocess leaves room, and a full disk is told in the tab", floodFromASubprocess)
	d.run(t, "a full quota never truncates a notebook", fullQuota)
	d.run(t, "output that only the tab has is saved in the next job", outputThatOnlyTheTabHas)
}

func floodFromASubprocess(d *desk) {
	// What is still in the pipe comes after the result. As short lines, that would push it out of so small a tail.
	d.open(`os.system("yes | head -c 20000000; yes %0100d | head -c 200000" % 0)`, "# below")
	d.runAll()
	d.awaitOutput(1, "execute_result: 0")
	d.tab.SetSource(2, "# saved after the flood")
	testbed.Eventually(d, "the edit to be saved", func() bool {
		return d.cells("work.ipynb")[2].Source == "# saved after the flood"
	})
	megabytes, err := strconv.Atoi(d.shell("du -scm ~/.nbferry/sessions work.ipynb | tail -n 1 | cut -f 1"))
	d.must(err)
	require.Less(d, megabytes, 8)

	free := d.user.FillHome(d)
	d.tab.WaitText("is out of disk space or quota")
	free()
}

func fullQuota(d *desk) {
	d.open("print('before'); gate(1); picture(400000)")
	d.runAll()
	d.awaitOutput(1, "before")
	d.tab.WaitSaved()
	before := d.cells("work.ipynb")
	free := d.user.FillHome(d)
	d.openGate(1)
	d.tab.SetSource(0, helpers+" # edited")
	d.tab.WaitText("No space left on device")
	require.Equal(d, before, d.cells("work.ipynb"))

	// Nor does a save by any other client.
	status, _, err := testbed.Jupyter(d, d.URL).Request(d.Context(), "PUT", "api/contents/"+d.dir+"work.ipynb",
		`{"type": "file", "format": "text", "content": "`+strings.Repeat("x", 400000)+`"}`)
	d.must(err)
	require.Equal(d, 500, status)
	require.Equal(d, before, d.cells("work.ipynb"))

	free()
	before[0].Source, before[1].Output = helpers+" # edited", "stdout: before\nimage/png: 400000\n"
	d.wantFile("work.ipynb", before...)
	d.tab.Choose("Close")
	testbed.Eventually(d, "nothing to be left beside it", func() bool { return d.shell("ls -A . ~ | grep -E 'kept|^[.]~' || true") == "" })
}

// It ends the job.
func outputThatOnlyTheTabHas(d *desk) {
	// It must not fit into the room that the kernels of all the cases give back as they end.
	const cell = "print('before'); gate(1); print('after', 'x' * 120000); gate(2)"
	d.open(cell)
	d.runAll()
	d.awaitOutput(1, "before")
	d.tab.WaitSaved()
	free := d.user.FillHome(d)
	d.openGate(1)
	d.tab.WaitText("after x")
	d.stop(d.Session.ID)
	require.Equal(d, "stdout: before\n", d.cells("work.ipynb")[1].Output)
	free()
	d.start(labRequest())
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: cell, Count: 2, Output: "stdout: before\nafter " + strings.Repeat("x", 120000) + "\n"})
}
