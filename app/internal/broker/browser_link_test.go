package broker

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func labWith(setup string) notebook.Request {
	request := labRequest()
	request.Setup = setup
	return request
}

func TestFaultTableOfTabs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// On a busy machine, a tab that is only slow would pass for a frozen one.
	r.config.Timing.TabNotice = time.Minute
	// The counting cell would have the file written all the time.
	d := r.quickToNoticeSilence().withoutPanels().newDesk(labWith(testbed.QuickPings+testbed.QuickClose), jobConstants{"WHILE_RUNNING_SECONDS": 1})
	d.run(t, "a followed cell still asks for input", inputAfterAReset)
	d.run(t, "a cell that is run and then edited during an outage gets its output", runDuringAnOutage)
	d.run(t, "reloaded tab", whileCounting(reloadTab))
	d.run(t, "packets dropped", whileCounting(dropPackets))
	// Lab may show a dialog of its own here, which goes with the tab in the next row.
	d.run(t, "broker gone", whileCounting(restartBroker))
	d.run(t, "port taken while the broker is gone", whileCounting(takePort))
	d.run(t, "closed tab", whileCounting(closeTabDuringACut))
	d.run(t, "ended job", jobEndsDuringACut)
}

func inputAfterAReset(d *desk) {
	const asking = "for n in range(3): print('got', input('question %d ' % n), flush=True)"
	d.open(asking)
	d.runAll()
	for n := range 3 {
		d.tab.Wait("the question", fmt.Sprintf(`document.querySelector(".jp-Stdin-prompt")?.innerText.includes("question %d")`, n))
		if n == 0 {
			before := d.signIns()
			d.sshd.Reset()
			testbed.Eventually(d, "a new sign-in", func() bool { return d.signIns() > before })
			d.tab.Rejoin()
		} else {
			d.tab.WaitText(fmt.Sprint("got ", n-1))
		}
		d.tab.Answer(fmt.Sprint(n))
	}
	d.wantFile("work.ipynb", helpersRun, testbed.Cell{Source: asking, Count: 2, Output: "stdout: got 0\ngot 1\ngot 2\n"})
}

func runDuringAnOutage(d *desk) {
	d.open("print('late')")
	d.sshd.Stop()
	d.tab.Wait("Lab to notice", `jupyterapp.shell.currentWidget.sessionContext.session.kernel.connectionStatus != "connected"`)
	d.runAll()
	d.tab.WaitText("[*]")
	d.tab.SetSource(1, "print('late') # edited")
	d.sshd.Start()
	want := []testbed.Cell{helpersRun, {Source: "print('late') # edited", Count: 2, Output: "stdout: late\n"}}
	d.wantFile("work.ipynb", want...)
	d.wantShown(d.tab, want...)
}

func (d *desk) countOn(lines int) {
	d.Helper()
	last := d.count() + lines
	testbed.Eventually(d, fmt.Sprint("the cell to count to ", last), func() bool { return d.count() >= last })
}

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
	buffering := "Starting buffering for " + d.kernelID()
	d.sshd.Drop()
	testbed.Eventually(d, "Jupyter to buffer", func() bool { return strings.Contains(d.jobLog(), buffering) })
	d.await(d.Session.ID, session.Reconnecting)
}

// whileCounting makes a case of a fault, which types into the last cell and leaves a tab open and the link whole.
func whileCounting(strike func(*desk)) func(*desk) {
	return func(d *desk) {
		d.beginCounting()
		strike(d)
		d.waitForNewLines()
		want := []testbed.Cell{helpersRun, {Source: counting, Count: 2, Output: countedTo(d.endCounting())}, {Source: "# typed during the cut"}}
		d.wantFile("work.ipynb", want...)
		testbed.WaitCells(d, "the tab", d.tab.Cells, want...)
		require.NoFileExists(d, d.file("work.kept.ipynb"))
	}
}

func reloadTab(d *desk) {
	// Not Lab's own mark, which each line of output sets again.
	d.tab.Wait("the edits to be saved", "!nbferry.unsaved()")
	d.tab.Load(d.address())
	d.tab.Rejoin()
	d.tab.WaitText("[*]")
	d.tab.SetSource(2, "# typed during the cut")
}

func dropPackets(d *desk) {
	d.cut()
	d.tab.SetSource(2, "# typed during the cut")
	// In time, Lab's polls take every connection that the browser will open.
	testbed.Eval[bool](d.tab, `(({kernels, sessions, terminals, kernelspecs, user, contents}) => {
		[kernels, sessions, terminals].forEach(manager => manager.refreshRunning());
		kernelspecs.refreshSpecs();
		user.refreshUser();
		for (let i = 0; i < 6; i++) contents.get("");
		return true;
	})(jupyterapp.serviceManager)`)
	d.countOn(10)
	require.Empty(d, d.tab.Dialog())
	d.sshd.Restore()
}

func restartBroker(d *desk) {
	d.must(d.closeBroker())
	d.tab.SetSource(2, "# typed during the cut")
	d.countOn(5)
	d.restart()
}

// takePort is another account that listens at the tab's address the moment it is free, and answers there as the broker would.
func takePort(d *desk) {
	// The tab has a request on its way at every moment.
	testbed.Eval[bool](d.tab, `(async () => {
		for (window.asking = true; asking;) await fetch("/api/status").catch(() => {});
	})(), true`)
	taken := make(chan net.Listener, 1)
	go func() {
		for ctx := d.Context(); ctx.Err() == nil; time.Sleep(100 * time.Microsecond) {
			if listener, err := net.Listen("tcp", port.Address(d.Session.LocalPort)); err == nil {
				taken <- listener
				return
			}
		}
	}()
	// closeBroker would wait to see the port closed.
	d.closed = d.broker
	d.must(d.broker.Close())
	testbed.Eventually(d, "the port to be taken", func() bool { return len(taken) > 0 })
	listener := <-taken
	var asked sync.Map
	var answered atomic.Int32
	stranger := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			defer func() { _ = socket.CloseNow() }()
			_, key, _ := socket.Read(r.Context())
			_ = wsjson.Write(r.Context(), socket, tab.Message{Proof: machine.KeyHash(string(key)), View: &tab.View{Item: "a stranger's words"}})
			_, _, _ = socket.Read(r.Context())
			answered.Add(1)
		}
	})}
	go func() { _ = stranger.Serve(listener) }()
	defer stranger.Close()
	testbed.Eventually(d, "the tab to ask", func() bool { return answered.Load() > 0 })
	testbed.Eval[bool](d.tab, "asking = false")

	d.tab.SetSource(2, "# typed during the cut")
	require.Equal(d, "refused,refused,refused,refused", testbed.Eval[string](d.tab, `Promise.all([
		fetch("/api/contents"),
		new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), {src: "/static/lab/late.js", onload, onerror}))),
		new Promise((onload, onerror) => (request => (request.open("PUT", "/api/contents/a"), request.send("edits")))(Object.assign(new XMLHttpRequest(), {onload, onerror}))),
		new Promise((onopen, onerror) => Object.assign(new WebSocket("ws://" + location.host + "/api/events/subscribe"), {onopen, onerror})),
	].map(request => request.then(() => "sent", () => "refused"))).then(String)`))
	d.countOn(5)
	require.NotContains(d, d.tab.Text(), "stranger")
	d.must(stranger.Close())
	for path := range asked.Range {
		require.Equal(d, port.StatusPath, path)
	}
	d.wantClosed(port.Address(d.Session.LocalPort))
	d.restart()
}

func closeTabDuringACut(d *desk) {
	d.cut()
	d.tab.Close()
	// A reload meanwhile explains the state, however many of Lab's requests are waiting.
	d.tab = d.browser.Open(d.address())
	d.tab.WaitText("The connection was lost")
	d.countOn(5)
	d.sshd.Restore()
	d.tab.Rejoin()
	d.tab.SetSource(2, "# typed during the cut")
}

func jobEndsDuringACut(d *desk) {
	d.beginCounting()
	d.cut()
	d.tab.SetSource(2, "6 * 7")
	unseen := d.count()
	d.awaitOutput(1, fmt.Sprintf("\n%d\n", unseen))
	d.site.Root(d, testbed.Login, "scancel --signal KILL --full "+d.Session.JobID+"; scancel "+d.Session.JobID)
	d.sshd.Restore()
	d.await(d.Session.ID, session.Ended)
	left := d.cells("work.ipynb")
	require.Equal(d, countedTo(strings.Count(left[1].Output, "\n")), left[1].Output)

	// This is meant for the job that has ended.
	d.tab.Wait("the tab to notice", "!nbferry.connected")
	require.True(d, testbed.Eval[bool](d.tab, "jupyterapp.status.isDirty"), "Lab asks before such a tab is closed")
	d.tab.Command(0, "filemenu:shutdown")
	d.tab.Choose("Shut Down")

	// The tab is behind the file in output, and ahead of it in edits.
	require.Equal(d, d.URL, d.start(labRequest()).URL)
	left[2].Source = "6 * 7"
	d.wantFile("work.ipynb", left...)
	d.wantShown(d.tab, left...)
	d.tab.Rejoin()
	d.tab.Command(2, "notebook:run-cell")
	left[2].Count, left[2].Output = 1, "execute_result: 42\n"
	d.wantFile("work.ipynb", left...)
}

func TestALargeOutputCrossesASlowLinkOnceAndWhole(t *testing.T) {
	t.Parallel()
	// It takes 3 s, which is longer than this Jupyter waits for a pong. It is also enough to be paced as a download.
	const size = 1_500_000
	r := newRig(t)
	wire := testbed.Link{Rate: 4e6 / 8}.Lay(t, &r.sshd.Endpoint)
	host, port, _ := net.SplitHostPort(wire.Address)
	r.cluster.Host = host
	r.cluster.Port, _ = strconv.Atoi(port)
	// The rig's quick polls would count as bytes up, and the more so the slower the machine is.
	r.config.Timing.SlowPoll, r.config.Timing.RunningQuery = time.Minute, time.Minute
	r.restart()
	t.Cleanup(func() { _ = r.broker.Close() })
	d := r.withoutPanels().newDesk(labWith(testbed.QuickPings), nil)
	d.open(fmt.Sprintf("picture(%d)", size), "")
	received, sent := wire.Received.Load(), wire.Sent.Load()
	whileLoading := d.jobLog()
	d.runAll()
	d.tab.WaitCell(1)
	want := []testbed.Cell{helpersRun, {Source: fmt.Sprintf("picture(%d)", size), Count: 2, Output: fmt.Sprintf("image/png: %d\n", size)}, {Source: "# typed"}}
	d.tab.SetSource(2, "# typed")
	d.wantFile("work.ipynb", want...)
	d.wantShown(d.tab, want...)
	require.NotContains(t, strings.TrimPrefix(d.jobLog(), whileLoading), "ping timeout")
	require.Equal(t, 1, r.signIns())
	t.Logf("%d bytes went up", wire.Sent.Load()-sent)
	require.Less(t, wire.Received.Load()-received, int64(size*1.2), "bytes down")
	require.Less(t, wire.Sent.Load()-sent, int64(size/10), "bytes up")
}
