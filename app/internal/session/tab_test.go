package session

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// counting prints a line five times a second, and keeps the last number in a file, until ~/enough is there.
const counting = `import os, time; n = 0
while not os.path.exists("enough"): n += 1; print(n, flush=True); open("count", "a").write("."); time.sleep(0.2)`

// countAtLeast waits until the counting cell has got to n, and returns where it is.
func (r *rig) countAtLeast(n int) (count int) {
	r.Helper()
	testbed.Eventually(r, "the cell to count to "+strconv.Itoa(n), func() bool {
		dots, _ := r.user.Try(testbed.Login, "cat ~/count")
		count = len(dots)
		return count >= n
	})
	return count
}

// cutWhileCounting loses the link in silence while a cell prints, until Jupyter has given the tab up.
// It returns the tab, the cell, and how far that had counted at the cut and when Jupyter noticed.
func (r *rig) cutWhileCounting() (opened Opened, tab *testbed.Tab, cell, cut, noticed int) {
	r.Helper()
	opened = r.start(labRequest())
	tab = testbed.Browser(r).Open(opened.BrowserURL)
	tab.OpenNotebook("long.ipynb")
	cell = tab.StartCell(counting)
	tab.WaitText("1\n2\n3")
	r.sshd.Drop()
	cut = r.countAtLeast(0)
	testbed.Eventually(r, "Jupyter to buffer", func() bool {
		return strings.Contains(r.user.Run(r, "cat ~/.nbferry/sessions/*/1/output"), "Starting buffering")
	})
	noticed = r.countAtLeast(0)
	r.await(opened.Session.ID, Reconnecting)
	return opened, tab, cell, cut, noticed
}

func TestOpenTabCarriesOnAcrossACutAndGetsWhatJupyterBuffered(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, tab, cell, cut, noticed := r.cutWhileCounting()
	// Long enough for Lab's polls to take every connection that the browser will open.
	r.countAtLeast(noticed + 75)
	if dialog := tab.Dialog(); dialog != "" {
		t.Errorf("during the cut Lab says: %s", dialog)
	}
	r.sshd.Restore()
	back := r.countAtLeast(0)
	tab.WaitText(fmt.Sprintf("\n%d\n", back+5))
	r.user.WriteFile(t, "enough", "")
	tab.WaitCell(cell)

	last, shown := r.countAtLeast(0), strings.Fields(tab.Output(cell))
	var lost []int
	for n := 1; n <= last; n++ {
		if !slices.Contains(shown, strconv.Itoa(n)) {
			lost = append(lost, n)
		}
	}
	t.Logf("cut at line %d, noticed at %d, back at %d; lost %v", cut, noticed, back, lost)
	if len(lost) > 0 && lost[len(lost)-1] > noticed+1 {
		t.Errorf("Jupyter buffered from line %d, but these are missing: %v", noticed, lost)
	}
	if got := tab.RunCell("n"); got != strconv.Itoa(last) || tab.Dialog() != "" {
		t.Errorf("n is %q, want %d; Lab says %q", got, last, tab.Dialog())
	}
}

func TestClosedTabLosesOutputButNotTheCellsWork(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened, tab, cell, _, noticed := r.cutWhileCounting()
	// A reload meanwhile explains the state, however many of Lab's requests are waiting.
	tab.Close()
	tab = testbed.Browser(t).Open(opened.URL)
	tab.WaitText("The connection was lost")
	r.countAtLeast(noticed + 5)
	r.user.WriteFile(t, "enough", "")
	r.sshd.Restore()

	tab.OpenNotebook("long.ipynb")
	if got, last := tab.RunCell("n"), r.countAtLeast(0); got != strconv.Itoa(last) {
		t.Errorf("n is %q, want %d", got, last)
	}
	if shown := tab.Output(cell); slices.Contains(strings.Fields(shown), strconv.Itoa(noticed+4)) {
		t.Errorf("the manual says that this output is lost, but the new tab shows it:\n%s", shown)
	}
}
