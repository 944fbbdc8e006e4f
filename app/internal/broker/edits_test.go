package broker

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func TestEditsOfNotebooksAndTextFilesAreSavedUnasked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.WriteFile(t, "model.py", "")
	d := r.sitDown(labRequest())
	d.tab.Wait("the kernel's facts", `jupyterapp.shell.currentWidget.model.getMetadata("language_info")?.version`)
	testbed.Eval[bool](d.tab, "nbferry.save().then(() => true)")
	require.NotContains(t, r.user.Run(t, "cat work.ipynb"), `"id"`, "a notebook that was only opened")

	d.tab.SetSource(0, "# never run")
	r.wantFile("work.ipynb", testbed.Cell{Source: "# never run"})
	d.tab.WaitSaved()

	testbed.Eval[bool](d.tab, `jupyterapp.commands.execute("docmanager:open", {path: "model.py"}).then(editor => editor.revealed).then(() => true)`)
	d.tab.Wait("the editor", `document.querySelector(".jp-FileEditor .cm-content") && !document.querySelector(".jp-Spinner")`)
	testbed.Eval[bool](d.tab, `(document.querySelector(".jp-FileEditor .cm-content").focus(), document.execCommand("insertText", false, "layers = 3"))`)
	testbed.Eventually(t, "the file to be saved", func() bool {
		text, _ := os.ReadFile(r.user.Path("model.py"))
		return string(text) == "layers = 3"
	})
}

func TestARenameDuringASaveLeavesOneFileAndAsksNothing(t *testing.T) {
	t.Parallel()
	d := newRig(t).sitDown(labRequest())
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
		require.Empty(t, d.tab.Dialog())
		require.Equal(t, name, d.user.Run(t, "ls *.ipynb"))
	}
}

func TestAPageThatWasLeftIsNoLongerAskedToSave(t *testing.T) {
	t.Parallel()
	d := newRig(t).sitDown(labRequest())
	waitedInVain := func() bool {
		status, _, err := testbed.Jupyter(t, d.URL).Request(t.Context(), "POST", "nbferry/save", "")
		d.must(err)
		require.Equal(t, 200, status)
		return strings.Contains(d.user.Run(t, "cat ~/.nbferry/sessions/*/1/output"), "did not answer")
	}
	d.tab.Load(strings.Split(d.URL, "?")[0] + "api")
	require.False(t, waitedInVain())

	// Nobody without the token gets at any of it.
	stranger := testbed.Jupyter(t, d.URL)
	stranger.Token = ""
	for _, request := range [][2]string{{"POST", "save"}, {"GET", "notebook/work.ipynb"}, {"PUT", "notebook/work.ipynb"}, {"GET", "tab"}} {
		status, _, err := stranger.Request(t.Context(), request[0], "nbferry/"+request[1], "")
		d.must(err)
		require.Equal(t, 403, status, request)
	}
	_, login, err := stranger.Request(t.Context(), "GET", "login", "")
	d.must(err)
	require.Contains(t, string(login), "password")
	require.NotContains(t, string(login), "window.nbferry")
}

// With Lab's autosave switched off, nothing but the job's coming end has the tab save.
func TestOpenTabsSaveBeforeTheirJobEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*desk){
		"stop": func(d *desk) { d.stop(d.Session.ID) },
		"idle stop": func(d *desk) {
			d.user.WriteFile(d, "enough", "")
			d.awaitEnding(d.Session.ID, session.IdleStopped)
		},
		"switch": func(d *desk) {
			_, err := d.broker.Renew(d.patience(), d.caller(), d.Session.ID, session.RenewRequest{Switch: true})
			d.must(err)
		},
		"time limit": func(d *desk) {
			d.site.EndJobIn(d, d.Session.JobID, 10*time.Minute)
			d.wantFile("work.ipynb", testbed.Cell{Source: "# the last edit"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.user.WriteFile(t, labSettings, `{"autosave": false}`)
			// Slurm keeps a limit only to the minute, and the test need not wait for it.
			r.config.Timing.SaveAhead = 15 * time.Minute
			// A page that is still loading on a busy machine can take longer to save than a job waits.
			r.config.Timing.Save = testbed.Patience
			r.user.WriteFile(t, ".jupyter/jupyter_server_config.py", "import __main__; __main__.keep.tab_server.SAVE_SECONDS = 300")
			r.restart()
			request := labRequest()
			if name == "idle stop" {
				request.IdleStop = scheduler.Duration(5 * time.Second)
				// This keeps the job until the page is there: an srun counts as work, however little CPU it gets.
				request.Setup = "ln -s /bin/bash ~/srun; ~/srun -c 'until [ -e ~/enough ]; do sleep 0.2; done' &"
			}
			d := r.sitDown(request)
			d.tab.SetSource(0, "# the last edit")
			require.Equal(t, helpers, r.user.ReadNotebook(t, "work.ipynb")[0].Source)
			end(d)
			require.Equal(t, []testbed.Cell{{Source: "# the last edit"}}, r.user.ReadNotebook(t, "work.ipynb"))
		})
	}
}
