package broker

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

// counting prints a line five times a second, and keeps the last number in a file, until ~/enough is there.
const counting = `n = 0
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

func (r *rig) countOn(lines int) { r.countAtLeast(r.countAtLeast(0) + lines) }

// countedTo is what a cell shows that has printed the numbers up to last.
func countedTo(last int) string {
	text := "stdout: "
	for n := 1; n <= last; n++ {
		text += fmt.Sprintln(n)
	}
	return text
}

// cut loses the link in silence, until Jupyter has given the tab up.
func (d *desk) cut() {
	d.Helper()
	d.sshd.Drop()
	testbed.Eventually(d, "Jupyter to buffer", func() bool {
		return strings.Contains(d.user.Run(d, "cat ~/.nbferry/sessions/*/1/output"), "Starting buffering")
	})
	d.await(d.Session.ID, session.Reconnecting)
}

// tabFaults are the fault table's rows for a tab whose cell is counting. Each leaves a tab open, and the link whole.
var tabFaults = map[string]func(*desk){
	"packets dropped": func(d *desk) {
		d.cut()
		d.tab.SetSource(2, "# typed during the cut")
		// Long enough for Lab's polls to take every connection that the browser will open.
		d.countOn(75)
		require.Empty(d, d.tab.Dialog())
		d.sshd.Restore()
	},
	"broker gone": func(d *desk) {
		d.must(d.closeBroker())
		d.tab.SetSource(2, "# typed during the cut")
		d.countOn(5)
		d.restart()
	},
	"closed tab": func(d *desk) {
		d.cut()
		d.tab.Close()
		// A reload meanwhile explains the state, however many of Lab's requests are waiting.
		d.tab = d.browser.Open(d.address)
		d.tab.WaitText("The connection was lost")
		d.countOn(5)
		d.sshd.Restore()
		d.tab.Rejoin()
		d.tab.SetSource(2, "# typed during the cut")
	},
	"reloaded tab": func(d *desk) {
		// Not Lab's own mark, which each line of output sets again.
		d.tab.Wait("the edits to be saved", "!nbferry.unsaved()")
		d.tab.Load(d.address)
		d.tab.Rejoin()
		d.tab.WaitText("[*]")
		d.tab.SetSource(2, "# typed during the cut")
	},
}

func (r *rig) beginCounting() *desk {
	r.Helper()
	d := r.sitDown(labRequest(), counting, "")
	d.runAll()
	d.tab.WaitText("1\n2\n3")
	return d
}

func TestFaultTableOfTabs(t *testing.T) {
	t.Parallel()
	for name, strike := range tabFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newRig(t).beginCounting()
			strike(d)
			d.tab.WaitText(fmt.Sprintf("\n%d\n", d.countAtLeast(0)+5))
			d.user.WriteFile(t, "enough", "")
			last, err := strconv.Atoi(testbed.Jupyter(t, d.URL).Kernel().Run("n"))
			d.must(err)
			want := []testbed.Cell{helpersRun, {Source: counting, Count: 2, Output: countedTo(last)}, {Source: "# typed during the cut"}}
			d.wantFile("work.ipynb", want...)
			testbed.WaitCells(t, "the tab", d.tab.Cells, want...)
			require.NoFileExists(t, d.user.Path("work.kept.ipynb"))
		})
	}
	t.Run("ended job", func(t *testing.T) {
		t.Parallel()
		d := newRig(t).beginCounting()
		d.cut()
		d.tab.SetSource(2, "6 * 7")
		unseen := d.countAtLeast(0)
		d.awaitOutput(1, fmt.Sprintf("\n%d\n", unseen))
		d.site.Root(t, testbed.Login, "scancel --signal KILL --full "+d.Session.JobID+"; scancel "+d.Session.JobID)
		d.sshd.Restore()
		d.await(d.Session.ID, session.Ended)
		left := d.user.ReadNotebook(t, "work.ipynb")
		require.Equal(t, countedTo(strings.Count(left[1].Output, "\n")), left[1].Output)

		// This is meant for the job that has ended.
		d.tab.Wait("the tab to notice", "!nbferry.connected")
		require.True(t, testbed.Eval[bool](d.tab, "jupyterapp.status.isDirty"), "Lab asks before such a tab is closed")
		d.tab.Command(0, "filemenu:shutdown")
		d.tab.Choose("Shut Down")

		// The tab is behind the file in output, and ahead of it in edits.
		require.Equal(t, d.URL, d.start(labRequest()).URL)
		left[2].Source = "6 * 7"
		d.wantFile("work.ipynb", left...)
		d.wantShown(d.tab, left...)
		d.tab.Rejoin()
		d.tab.Command(2, "notebook:run-cell")
		left[2].Count, left[2].Output = 1, "execute_result: 42\n"
		d.wantFile("work.ipynb", left...)
	})
}

func TestAStopOutlastsALaptopThatGoesWhileTabsSave(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(labRequest())
	// A page that is asked to save, and never answers.
	page := testbed.Browser(t).Open(opened.BrowserURL)
	page.WaitText("Launcher")
	require.True(t, testbed.Eval[bool](page, `new Promise(done => {
		window.silent = new WebSocket("ws://" + location.host + "/nbferry/tab");
		silent.onmessage = message => { window.asked ||= JSON.parse(message.data).type == "save"; done(true) }})`))
	run, err := r.broker.runner(opened.Session.ID)
	r.must(err)
	wished := time.Now()
	run.Send(machine.StopRequested{})
	testbed.Eventually(t, "the page to be asked", func() bool { return testbed.Eval[bool](page, "Boolean(window.asked)") })
	stopFile := ".nbferry/sessions/" + string(opened.Session.ID) + "/1/stop"
	r.sshd.Drop()
	r.must(r.closeBroker())

	testbed.Eventually(t, "the job to end", func() bool { return len(r.user.Jobs(t)) == 0 })
	require.Equal(t, string(session.Stopped), r.user.Run(t, "cat ~/"+stopFile))
	stop, err := os.Stat(r.user.Path(stopFile))
	r.must(err)
	require.Greater(t, stop.ModTime().Sub(wished), 9*time.Second, "the page's time to save")
	r.sshd.Restore()
	r.restart()
	require.Equal(t, session.Stopped, r.await(opened.Session.ID, session.Ended).Ending)
}
