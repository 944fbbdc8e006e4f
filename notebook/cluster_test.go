package notebook_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
	"nbferry/testdata/testbed"
)

// A version is one of the Jupyters on the test cluster.
type version struct {
	name, module string
	ui           notebook.Interface
	// page is where the token link leads, and app is a word that only this version puts there.
	page, app string
}

var (
	lab4      = version{"lab4", "jupyterlab/4", "", "/lab", `"appVersion": "4.`}
	notebook7 = version{"notebook7", "jupyterlab/4", notebook.Notebook, "/tree", `"appVersion": "7.`}
	// Notebook 6 starts fastest, so it serves where the version does not matter.
	notebook6 = version{"notebook6", "notebook/6", "", "/tree", "notebook_list"}
	lab3      = version{"lab3-python3.6", "python/3.6", notebook.Lab, "/lab", `"appVersion": "3.`}
	notebook3 = version{"notebook6-python3.6", "python/3.6", notebook.Notebook, "/tree", "notebook_list"}
)

// versions returns the quick ones, or all of them under "make test-all".
func versions(quick ...version) []version {
	if testbed.All() {
		return []version{lab4, notebook7, notebook6, lab3, notebook3}
	}
	return quick
}

func (v version) request() notebook.Request {
	return notebook.Request{Modules: []string{v.module}, Interface: v.ui}
}

// with adds set-up lines.
func (v version) with(lines ...string) notebook.Request {
	r := v.request()
	r.Setup = strings.Join(lines, "")
	return r
}

// standInServer is a request for tests of the wrapper and the supervisor. In the place of Jupyter, which takes
// twenty times as long to start, it has a server with no kernels that demands the token.
func standInServer() notebook.Request {
	return notebook6.with(testbed.QuickSupervisor, `cat >"$nbf_job/launcher.py" <<'END'
import http.server, json, os, status
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200 if self.headers["Authorization"] == "token " + status.read_token() else 403)
        self.end_headers()
        self.wfile.write(b"[]")
    do_POST = do_GET
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.verify_request = lambda _, address: address[0] == "127.0.0.1"
with open(os.environ["JUPYTER_RUNTIME_DIR"] + "/nbserver-1.json", "w") as file:
    json.dump({"port": server.server_port}, file)
server.serve_forever()
END`)
}

var submits = []scheduler.Submit{scheduler.SubmitInteractive, scheduler.SubmitBatch}

// An account is a user of the test cluster, with a Site whose shell is a login shell of theirs.
type account struct {
	*testbed.User
	notebook.Site
	t       *testing.T
	cluster *testbed.Site
	jobs    int
	// profile names the one that jobs are launched for.
	profile string
	// longest is the size of the longest answer that the shell has given.
	longest *atomic.Int64
}

// newAccount also makes the test parallel.
func newAccount(t *testing.T) *account {
	t.Helper()
	t.Parallel()
	return anotherAccount(t)
}

func anotherAccount(t *testing.T) *account {
	t.Helper()
	a := &account{t: t, cluster: testbed.Cluster(t), longest: new(atomic.Int64)}
	a.User = a.cluster.NewUser(t, testbed.UserOptions{})
	a.Site = notebook.Site{Scheduler: slurm(), Shell: func(ctx context.Context, script string) (scheduler.Output, error) {
		// The script may hold a token, so it is kept out of the arguments.
		out, err := runScript(ctx, a.Command(testbed.Login, `eval "$(cat)"`), script)
		a.longest.Store(max(a.longest.Load(), int64(len(out.Stdout)+len(out.Stderr))))
		return out, err
	}}
	return a
}

func runScript(ctx context.Context, argv []string, script string) (scheduler.Output, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), &stdout, &stderr
	err := cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		err = nil
	}
	return scheduler.Output{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode()}, err
}

// A run is the first job of a session.
type run struct {
	*account
	job   notebook.Job
	token string
}

func (a *account) launch(r notebook.Request) *run {
	a.t.Helper()
	return a.launchOn(r, notebook.BindAll)
}

func (a *account) launchOn(r notebook.Request, bind notebook.Bind) *run {
	a.t.Helper()
	return a.launchWork(r, nil, bind)
}

func (a *account) launchWork(r notebook.Request, work *notebook.Work, bind notebook.Bind) *run {
	a.t.Helper()
	a.jobs++
	j := &run{account: a, job: notebook.Job{Session: fmt.Sprintf("%ss%d", a.Name, a.jobs), Number: 1}}
	check(a.t, a.Launch(a.t.Context(), notebook.Manifest{ID: j.job.Session, Profile: a.profile, Request: r, Work: work}, 1, bind))
	a.t.Cleanup(func() {
		if a.t.Failed() {
			for _, name := range []string{"submit.log", "status", "output"} {
				a.t.Logf("%s:\n%s", name, a.Run(a.t, "tail -c 2000 "+j.path(name)+" 2>&1 || true"))
			}
		}
	})
	return j
}

// step runs a subtest on the same job, and ends the test if that fails.
func (j *run) step(name string, test func(*testing.T, *run)) {
	j.t.Helper()
	passed := j.t.Run(name, func(t *testing.T) {
		a := *j.account
		a.t = t
		test(t, &run{account: &a, job: j.job, token: j.token})
	})
	if !passed {
		j.t.FailNow()
	}
}

// path names a file of the job's, from the user's home.
func (j *run) path(name string) string {
	return fmt.Sprintf(".nbferry/sessions/%s/%d/%s", j.job.Session, j.job.Number, name)
}

func (j *run) report() notebook.Report {
	j.t.Helper()
	folders, err := j.ReadFolders(j.t.Context(), map[string]bool{j.job.Session: true}, nil, 0)
	check(j.t, err)
	j.token = folders[j.job.Session].Token
	return folders[j.job.Session].Jobs[j.job.Number]
}

// await waits for a report. It watches the job's files, which costs the busy machine less than a full read.
func (j *run) await(what, statusText string, done func(notebook.Report) bool) (r notebook.Report) {
	j.t.Helper()
	deadline, readAt, seen := time.Now().Add(3*testbed.Patience), time.Time{}, ""
	for ; time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		status, _ := os.ReadFile(j.Path(j.path("status")))
		if len(status) > 0 && !bytes.Contains(status, []byte(statusText)) && !bytes.Contains(status, []byte("ending=")) {
			continue
		}
		_, running := os.Stat(j.Path(j.path("submit.exit")))
		now := fmt.Sprint(string(status), running)
		if now == seen && time.Since(readAt) < 500*time.Millisecond {
			continue
		}
		if seen, readAt, r = now, time.Now(), j.report(); done(r) {
			return r
		}
		if r.SubmitDone && r.Submission.Refusal != "" || r.Status != nil && r.Status.Exit != "" {
			break
		}
	}
	j.t.Fatalf("never saw %s; the last status was %+v", what, r.Status)
	return r
}

func (j *run) serving() notebook.Report {
	j.t.Helper()
	return j.await("Jupyter serving", "step=serving", func(r notebook.Report) bool { return r.Server != nil })
}

// connect waits for Jupyter, probes it from the login node and returns a client of it.
func (j *run) connect() *testbed.Server {
	j.t.Helper()
	r := j.serving()
	return j.connectFrom(testbed.Login, r.Server.Hosts[0], r)
}

func (j *run) connectFrom(from testbed.Host, host string, r notebook.Report) *testbed.Server {
	j.t.Helper()
	server := *r.Server
	local := j.ForwardThrough(j.t, from, net.JoinHostPort(host, strconv.Itoa(r.Agent.Port)), func(ctx context.Context, far net.Conn) (net.Conn, error) {
		return agent.Connect(ctx, far, r.Agent, server.Port)
	})
	check(j.t, apps.Jupyter{}.Probe(j.t.Context(), dialer(local), server, j.token))
	_, port, _ := net.SplitHostPort(local)
	number, _ := strconv.Atoi(port)
	return testbed.Jupyter(j.t, apps.Jupyter{}.URL(server, number, j.token))
}

// ended waits until the job has named its ending and Slurm has let go of it, with no help from this side.
func (j *run) ended() notebook.Report {
	j.t.Helper()
	j.await("an ending", "ending=", func(r notebook.Report) bool { return r.Status != nil && r.Status.Exit != "" })
	testbed.Eventually(j.t, "the allocation to be released", func() bool {
		return j.status().Phase == scheduler.Finished && j.report().SubmitDone
	})
	return j.report()
}

func (j *run) status() scheduler.Status {
	j.t.Helper()
	jobs, err := j.Scheduler.Query(j.t.Context(), j.Shell, []string{j.job.Name()})
	check(j.t, err)
	return jobs[j.job.Name()]
}

func (j *run) output() string {
	j.t.Helper()
	out, err := j.Output(j.t.Context(), j.job, 0)
	check(j.t, err)
	return out.Text
}

// shell runs a command in the kernel's environment, and returns all that it prints.
func shell(k testbed.Kernel, command string) string {
	return k.Run(fmt.Sprintf("import subprocess; print(subprocess.getoutput(%+q))", command))
}

func slurm() scheduler.Scheduler {
	kind, _ := kinds.Named("slurm")
	return kind.New(nil)
}
