package notebook_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func answer(t *testing.T, server *testbed.Server, method, path string) (status int, reply string) {
	t.Helper()
	status, body, err := server.Request(t.Context(), method, path, "")
	check(t, err)
	return status, string(body)
}

// listening returns the TCP ports on c1 that Python programs of the user listen on, as one address a line.
func (a *account) listening() []string {
	return strings.Fields(a.cluster.Root(a.t, testbed.C1, fmt.Sprintf(`ss -Hltnep | grep -w uid:%d | grep '"python' | awk '{print $4}'`, a.UID)))
}

func TestACellRunsInAHomeThatHasBeenLivedIn(t *testing.T) {
	t.Parallel()
	requests := map[string]notebook.Request{}
	for _, v := range versions(lab4, notebook6) {
		requests[v.name] = v.request()
	}
	if testbed.All() {
		requests["a Jupyter that has to be built"] = notebook.Request{Modules: []string{"python"}}
	}
	for name, r := range requests {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.LiveIn(t)
			a.Run(t, "cp -r .local/lib/python3.{11,6}")
			r.Setup = "source ~/.bashrc"
			if name == lab4.name {
				r.Modules, r.Setup = nil, r.Setup+"\nPATH="+testbed.Software("jupyterlab42")+"/bin:$PATH"
			}
			j := a.launch(r)
			server := j.connect()
			kernel := server.Kernel()
			equal(t, "the user's own", kernel.Run("import os, thesis; print(thesis.answer, greeting, os.environ['EDITOR'])"), "42 hello vi")
			if name == lab4.name || name == notebook6.name {
				equal(t, "a package in ~/.local", kernel.Run("import handy; handy.answer"), "42")
			}
			equal(t, "notes", j.report().Notes, []notebook.Note{{Kind: notebook.NoteOwnLast}})
			_, kernels := answer(t, server, http.MethodGet, "api/kernelspecs")
			lacks(t, kernels, "/gone")

			response, err := http.Get(server.Base + "api/status")
			check(t, err)
			check(t, response.Body.Close())
			equal(t, "without the token", response.StatusCode, http.StatusForbidden)
			equal(t, "the user's header", response.Header.Get("X-Mine"), "kept")
			if name == lab4.name {
				_, page := visit(t, server)
				contains(t, page, `"appVersion": "4.2`)
				status, _, err := server.Request(t.Context(), http.MethodPut, "lab/api/workspaces/default", `{"data": {}, "metadata": {"id": "default"}}`)
				check(t, err)
				equal(t, "saving the workspace", status, http.StatusNoContent)
			}
		})
	}
}

func TestJupyterStartsPlainWhereTheUsersSettingsStopIt(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".jupyter/jupyter_notebook_config.py", `c.NotebookApp.iopub_data_rate_limit = "plenty"`)
	j := a.launch(notebook6.request())
	equal(t, "a cell", j.connect().Kernel().Run("6 * 7"), "42")
	equal(t, "notes", j.report().Notes, []notebook.Note{{Kind: notebook.NotePlainJupyter}})
	contains(t, j.output(), "plenty")
}

func TestAJupyterInTheUsersOwnFoldersIsUsedOnlyIfItWorks(t *testing.T) {
	t.Parallel()
	t.Run("the only one", func(t *testing.T) {
		a := newAccount(t)
		a.Run(t, "mkdir -p .local/lib/python3.11; cp -rs /usr/lib/notebook6/dist-packages .local/lib/python3.11/site-packages")
		j := a.launch(notebook.Request{Setup: "PATH=/usr/bin:$PATH"})
		contains(t, j.connect().Kernel().Run("import ipykernel; ipykernel.__file__"), "/.local/")
		lacks(t, j.output(), "pip install")
	})
	t.Run("broken, beside the site's", func(t *testing.T) {
		a := newAccount(t)
		a.WriteFile(t, ".local/lib/python3.11/site-packages/jupyterlab/__init__.py", "import gone")
		a.WriteFile(t, ".local/lib/python3.11/site-packages/jupyterlab/labapp.py", "")
		path, _ := visit(t, a.launch(notebook6.request()).connect())
		equal(t, "page", path, notebook6.page)
	})
}

func TestLabFindsItsPagesFromAVirtualenvOverIt(t *testing.T) {
	a := newAccount(t)
	a.Run(t, testbed.Software("jupyterlab42")+"/bin/python3 -m venv --without-pip --system-site-packages mine")
	project := a.AddProject(t)
	a.Run(t, "cd "+project+"; mkdir results; touch old.txt results/1.csv")
	server := a.launch(notebook.Request{Venv: "mine", Dir: project}).connect()
	tab := testbed.Browser(t).Open(server.Base + "?token=" + server.Token)
	tab.WaitText("Python 3 (ipykernel)")
	// This one comes from an extension that is installed beside Lab.
	status, _ := answer(t, server, http.MethodGet, "api/terminals")
	equal(t, "terminals", status, http.StatusOK)

	for _, name := range []string{"old.txt", "results"} {
		status, reply := answer(t, server, http.MethodDelete, "api/contents/"+name)
		equal(t, "deleting "+name+" on project storage: "+reply, status, http.StatusNoContent)
	}
	equal(t, "what is left", a.Run(t, "ls -A -I .ipynb_checkpoints "+project), "")
}

// In this Jupyter nothing is where the launcher's patches look for it.
const changedJupyter = `import importlib, os, sys
find = importlib.import_module
def import_module(name, *args):
    caller = sys._getframe(1).f_code
    patches = ("tuning.py", "kernel_state.py", "user_config.py", "pages.py", "kernels.py", "preload.py")
    if os.path.basename(caller.co_filename) in patches and caller.co_name not in ("import_app", "use_private_sockets", "tune_lab"):
        return type(sys)(name) if name != "jsonschema" else find("moved")
    return find(name, *args)
importlib.import_module = import_module
`

func TestNoPatchForComfortStopsAJupyterThatHasChanged(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "changed/sitecustomize.py", changedJupyter)
	r := lab4.request()
	r.Setup = "export PYTHONPATH=~/changed"
	j := a.launch(r)
	server := j.connect()
	equal(t, "a cell", server.Kernel().Run("6 * 7"), "42")
	_, page := visit(t, server)
	contains(t, page, lab4.app)
	equal(t, "notes", j.report().Notes, nil)
	for _, patch := range []string{"defer_iri_import", "announce_scripts", "limit_compression", "fix_busy_state", "filter_files", "hide_missing"} {
		contains(t, j.output(), "nbferry: skipped "+patch)
	}
}

func TestAHomeThatIgnoresChmod(t *testing.T) {
	a := newAccount(t)
	a.IgnoreChmod(t)
	err := a.Launch(t.Context(), notebook.Manifest{ID: "refused", Request: notebook6.request()}, 1, notebook.BindAll)
	if refusal, ok := errors.AsType[*notebook.FolderError](err); !ok || !refusal.NotPrivate() {
		t.Fatalf("with no other place, the launch gave %v", err)
	}
	equal(t, "what was written", a.Run(t, "find .nbferry -type f"), "")

	scratch := a.AddScratch(t)
	j := a.launch(notebook6.request())
	equal(t, "a cell", j.connect().Kernel().Run("import os; print(os.getcwd())"), a.Home)
	seen, _ := a.cluster.NewUser(t, testbed.UserOptions{}).Try(testbed.Login, "grep -Rs '' "+a.Home+" "+scratch)
	contains(t, seen, "authorized_keys")
	lacks(t, seen, j.token)
}

// eavesdrop subscribes to every port that it is given, until it has heard the word that a cell keeps printing or a second one.
const eavesdrop = `import sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.subscribe("")
for address in sys.argv[1:]: socket.connect(address)
while socket.poll(1500):
    if b"secret" in b"".join(socket.recv_multipart()): print("heard"); break
`

func TestAnotherUserCannotListenToAKernelOrReadTheToken(t *testing.T) {
	t.Parallel()
	const cell = "import time\nwhile True: print('secret', flush=True); time.sleep(0.1)"
	overhears := func(a *account, from *testbed.User) string {
		addresses := strings.Fields(a.cluster.Root(a.t, testbed.C1, testbed.Find("/tmp -user "+a.Name+` -type s -printf 'ipc://%p\n'`)))
		for _, address := range a.listening() {
			addresses = append(addresses, "tcp://"+strings.Replace(address, "0.0.0.0", "127.0.0.1", 1))
		}
		heard, err := from.Try(testbed.C1, "module load notebook/6; python3 -c "+testbed.Quote(eavesdrop)+" "+strings.Join(addresses, " "))
		check(a.t, err)
		return heard
	}
	private := func(a *account) {
		testbed.Eventually(a.t, "the user themselves to hear it", func() bool { return overhears(a, a.User) == "heard" })
		equal(a.t, "what a neighbour hears", overhears(a, a.cluster.NewUser(a.t, testbed.UserOptions{})), "")
	}
	for i, v := range versions(lab4, notebook6) {
		t.Run(v.name, func(t *testing.T) {
			a := newAccount(t)
			// The most open that a user can be by accident.
			a.WriteFile(t, ".bash_profile", "umask 000")
			a.Run(t, "mkdir -m 777 .nbferry")
			a.WriteFile(t, ".jupyter/jupyter_config.py", "c.KernelManager.transport = 'tcp'")
			a.WriteFile(t, ".local/share/jupyter/kernels/mine/kernel.json", `{"argv": ["python", "-m", "ipykernel", "-f", "{connection_file}"], "display_name": "mine"}`)
			request := v.request()
			request.Submit = submits[i%2]
			j := a.launch(request)
			server := j.connect()
			status, _, err := server.Request(t.Context(), http.MethodPost, "api/kernels", `{"name": "mine"}`)
			check(t, err)
			equal(t, "starting the user's own kernel", status, http.StatusCreated)
			server.Kernel().Start(cell)
			server.NewKernel().Start(cell)
			private(a)
			j.step("the token", anotherUserCannotReadTheToken)
			j.stop()
			equal(t, "what is left on the node", a.cluster.Root(t, testbed.C1, testbed.Find("/tmp -type s -user "+a.Name)), "")
		})
	}
	t.Run("unless the user opens one", func(t *testing.T) {
		a := newAccount(t)
		r := notebook6.request()
		r.Setup = "export NBFERRY_OPEN_KERNELS='java python3'"
		a.launch(r).connect().Kernel().Start(cell)
		neighbour := a.cluster.NewUser(t, testbed.UserOptions{})
		testbed.Eventually(t, "a neighbour to hear it", func() bool { return overhears(a, neighbour) == "heard" })
	})
	t.Run("a batch job", func(t *testing.T) {
		a := newAccount(t)
		a.launchWork(notebook6.request(), &notebook.Work{Kind: notebook.WorkNotebook, File: "n.ipynb", Text: fmt.Sprintf(
			`{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [{"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": null, "source": %q}]}`, cell)}, notebook.BindAll)
		private(a)
	})
}

func TestApptainerFollowsLinksInHome(t *testing.T) {
	a := newAccount(t)
	project := a.AddProject(t)
	a.Run(t, fmt.Sprintf("mkdir -p links %[1]s/{thesis,state}; ln -s %[1]s links/project; ln -s links/project scratch; ln -s %[1]s/state .nbferry", project))
	j := a.launch(notebook.Request{Modules: []string{"apptainer"}, Container: a.cluster.Image(t), Dir: "~/scratch/thesis"})
	kernel := j.connect().Kernel()
	equal(t, "the folder", kernel.Run("import os; open(os.path.expanduser('~/scratch/thesis/made'), 'w').close(); print(os.listdir())"), "['made']")
	equal(t, "the kernel's transport", kernel.Run("import ipykernel; print(ipykernel.get_connection_info(unpack=True)['transport'])"), "ipc")
}
