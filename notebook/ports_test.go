package notebook_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// awaitPorts waits until the job lists just these, each as NUMBER=NAME.
func (j *run) awaitPorts(want ...string) {
	j.t.Helper()
	var got []string
	slices.Sort(want)
	defer func() { equal(j.t, "the ports", got, want) }()
	testbed.Eventually(j.t, "the job's ports", func() bool {
		text := j.Run(j.t, "cat "+j.path("ports")+" 2>/dev/null; sleep 0.2")
		got = slices.Sorted(slices.Values(strings.Fields(text)))
		return slices.Equal(got, want)
	})
	var reported []string
	for _, port := range j.report().Ports {
		reported = append(reported, fmt.Sprintf("%d=%s", port.Number, port.Name))
	}
	equal(j.t, "the reported ports", slices.Sorted(slices.Values(reported)), want)
}

// printed waits for a log in home to have a port after these words.
func (a *account) printed(log, before string) string {
	a.t.Helper()
	var port string
	testbed.Eventually(a.t, "a port in "+log, func() bool {
		port = a.Run(a.t, fmt.Sprintf(`grep -m1 -soP '%s\K\d+' %s || true`, before, log))
		return port != ""
	})
	return port
}

// onlyListens takes no connection, so one that was made would still be waiting. Its first argument is its port.
const onlyListens = `import select, socket, sys
s = socket.socket(); s.bind(("127.0.0.1", int(sys.argv[1]))); s.listen()
print("port", s.getsockname()[1], flush=True)
select.select([s], [], []); open("connected", "w")`

func TestTheJobsOwnProgramsAreListedByName(t *testing.T) {
	a := newAccount(t)
	bin := testbed.Software("dashboards") + "/bin/"
	a.WriteFile(t, "listen.py", onlyListens)
	a.WriteFile(t, ".vscode-server/bin/server.py", onlyListens)
	a.WriteFile(t, "odd\x1b<b>.py", onlyListens)
	a.WriteFile(t, ".local/share/jupyter/kernels/python3/kernel.json",
		`{"argv": ["`+bin+`python", "-m", "ipykernel_launcher", "-f", "{connection_file}"], "display_name": "mine"}`)
	// The user's other job is on the same node, and so are a program of theirs outside any job and another user's.
	other := a.launchWork(notebook.Request{}, &notebook.Work{Kind: notebook.WorkCommand, Text: "python3 listen.py 0 >other.log"}, notebook.BindAll)
	j := a.launch(notebook6.with(testbed.QuickSupervisor))
	for _, user := range []*testbed.User{a.User, a.cluster.NewUser(t, testbed.UserOptions{})} {
		user.On(t, testbed.C1, "setsid python3 -m http.server 0 &>/dev/null </dev/null &")
	}
	server := j.connect()
	kernel := server.Kernel()
	daemon := func(log, command string) {
		kernel.Run(fmt.Sprintf("import os; os.system(%q)", "(setsid "+command+" >"+log+" 2>&1 & echo $! >>pids)"))
	}
	other.awaitPorts(a.printed("other.log", "port ") + "=listen.py")
	equal(t, "the other job's node", other.report().Status.Node, j.report().Status.Node)

	j.step("unknown programs", func(t *testing.T, j *run) {
		daemon("editor.log", "python3 .vscode-server/bin/server.py 0")
		daemon("odd.log", "python3 -u -X dev odd*.py 0 --password hunter2")
		daemon("code.log", `python3 -c "$(cat listen.py)" 0 hunter2`)
		daemon("http.log", "python3 -um http.server 8787")
		j.printed("editor.log", "port ")
		daemon("kernel.log", "env -u JPY_PARENT_PID "+bin+"python -m ipykernel_launcher -f ~/k.json --shell=19000 --iopub=19001 --stdin=19002 --control=19003 --hb=19004")
		j.printed("k.json", `"hb_port": `)
		inCell := kernel.Run("import socket; s = socket.socket(); s.bind(('', 0)); s.listen(); print(s.getsockname()[1])")
		j.awaitPorts(j.printed("odd.log", "port ")+"=odd__b_.py", j.printed("code.log", "port ")+"=Python", "8787=http.server", inCell+"=Python")
		equal(t, "connections to them", j.Run(t, "ls connected 2>/dev/null; grep -c GET http.log; true"), "0")
		// Neither listening nor being listed is work.
		j.idleFor(2 * time.Second)
		kernel.Run("s.close(); os.system('kill $(sed 4d pids); sed -i -n 4p pids')")
		j.awaitPorts("8787=http.server")
	})
	j.step("TensorBoard and Dask, away from their usual ports", func(t *testing.T, j *run) {
		daemon("board.log", bin+"tensorboard --logdir runs --port 0")
		daemon("scheduler.log", bin+"dask scheduler --port 18786 --dashboard-address :0")
		kernel.Run("from distributed import LocalCluster; clusters = [LocalCluster(n_workers=1, processes=p) for p in (False, True)]")
		threaded, dashboard, _ := strings.Cut(kernel.Run("print(*(c.scheduler.http_server.port for c in clusters))"), " ")
		board := j.printed("board.log", "http://localhost:")
		j.awaitPorts("8787=http.server", threaded+"=Dask", dashboard+"=Dask", board+"=TensorBoard", j.printed("scheduler.log", `dashboard at: +http://[\d.]+:`)+"=Dask")
		equal(t, "the last, after the known ones", j.report().Ports[4], notebook.Port{Number: 8787, Name: "http.server"})
		contains(t, j.On(t, testbed.C1, "curl -sL localhost:"+dashboard), "Dask")
		contains(t, j.On(t, testbed.C1, "curl -sL localhost:"+board), "TensorBoard")

		status, _, err := server.Request(t.Context(), http.MethodDelete, "api/kernels/"+kernel.ID, "")
		check(t, err)
		equal(t, "ending the kernel", status, http.StatusNoContent)
		j.On(t, testbed.C1, "kill $(cat pids) || true")
		j.awaitPorts()
	})
}

func TestAPortInAContainerIsListed(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "listen.py", onlyListens)
	request := notebook.Request{Modules: []string{"apptainer"}, Container: a.cluster.Image(t)}
	j := a.launchWork(request, &notebook.Work{Kind: notebook.WorkCommand, Text: "python3 listen.py 0 >log"}, notebook.BindAll)
	j.awaitPorts(a.printed("log", "port ") + "=listen.py")
}
