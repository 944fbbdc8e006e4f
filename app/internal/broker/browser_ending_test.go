package broker

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// With Lab's autosave switched off, nothing but the job's coming end has the tab save. One tab goes from job to job.
func TestOpenTabsSaveBeforeTheirJobEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.WriteFile(t, labSettings, `{"autosave": false}`)
	// Slurm keeps a limit only to the minute, and the test need not wait for it.
	r.config.Timing.SaveAhead = 15 * time.Minute
	// A page that is still loading on a busy machine can take longer to save than a job waits.
	r.config.Timing.Save = testbed.Patience
	r.restart()
	request := labRequest()
	request.IdleStop = scheduler.Duration(2 * time.Second)
	// This keeps the job until the page is there: an srun counts as work, however little CPU it gets.
	request.Setup = "ln -s /bin/bash ~/srun; ~/srun -c 'until [ -e ~/enough ]; do sleep 0.2; done' &"
	d := r.withoutPanels().newDesk(request, jobConstants{"SAVE_SECONDS": 300})
	d.open()

	saved, server := helpers, ""
	savesBefore := func(ending string, end func(edit testbed.Cell)) {
		edit := testbed.Cell{Source: "# the last edit before the " + ending}
		d.tab.SetSource(0, edit.Source)
		require.Equal(t, saved, d.cells("work.ipynb")[0].Source, ending)
		server = testbed.Eval[string](d.tab, "nbferry.server")
		end(edit)
		require.Equal(t, []testbed.Cell{edit}, d.cells("work.ipynb"), ending)
		saved = edit.Source
	}
	joinNextJob := func() {
		d.tab.Wait("the next job", fmt.Sprintf("nbferry.connected && nbferry.server != %q", server))
		statusTab{d.tab}.hasKernel()
	}

	savesBefore("idle stop", func(testbed.Cell) {
		d.user.WriteFile(t, "enough", "")
		d.awaitEnding(d.Session.ID, session.IdleStopped)
	})
	d.Opened = d.start(labRequest())
	joinNextJob()
	savesBefore("time limit", func(edit testbed.Cell) {
		d.site.EndJobIn(t, d.Session.JobID, 10*time.Minute)
		d.wantFile("work.ipynb", edit)
	})
	savesBefore("switch", func(testbed.Cell) {
		_, err := d.broker.Renew(d.patience(), d.caller(), d.Session.ID, session.RenewRequest{Switch: true})
		d.must(err)
	})
	joinNextJob()
	savesBefore("stop", func(testbed.Cell) { d.stop(d.Session.ID) })
}

// silentTab connects to the job as a page does, and never answers. Its function waits until it has been asked to save.
func (r *rig) silentTab(opened session.Opened) (awaitAsked func()) {
	r.Helper()
	ctx, server := r.patience(), testbed.Jupyter(r, opened.URL)
	//nolint:bodyclose // the library closes it
	conn, _, err := websocket.Dial(ctx, server.Base+"nbferry/tab?token="+server.Token, nil)
	r.must(err)
	r.Cleanup(func() { _ = conn.CloseNow() })
	next := func(want string) {
		var message map[string]string
		r.must(wsjson.Read(ctx, conn, &message))
		require.Equal(r, want, message["type"])
	}
	next("hello")
	return func() { next("save") }
}

func TestAStopOutlastsALaptopThatGoesWhileTabsSave(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.startWith(labRequest(), jobConstants{"SAVE_SECONDS": 4})
	awaitAsked := r.silentTab(opened)
	run, err := r.broker.runner(opened.Session.ID)
	r.must(err)
	requested := time.Now()
	run.Send(machine.StopRequested{})
	awaitAsked()
	stopFile := ".nbferry/sessions/" + string(opened.Session.ID) + "/1/stop"
	r.sshd.Drop()
	r.must(r.closeBroker())

	testbed.Eventually(t, "the job to end", func() bool { return len(r.user.Jobs(t)) == 0 })
	require.Equal(t, string(session.Stopped), r.user.Run(t, "cat ~/"+stopFile))
	stop, err := os.Stat(r.user.Path(stopFile))
	r.must(err)
	require.Greater(t, stop.ModTime().Sub(requested), 3*time.Second, "the page's time to save")
	r.sshd.Restore()
	r.restart()
	require.Equal(t, session.Stopped, r.await(opened.Session.ID, session.Ended).Ending)
}
